import { Cache } from "./cache.js";

const CURRENCIES = ["GBP", "EUR"];

const keyOf = (sku, currency) => `${sku}:${currency}`;

export function createPriceClient({ transport, ttlSeconds = 60, maxEntries = 5000, now = Date.now }) {
  const cache = new Cache({ ttlSeconds, maxEntries, now });

  async function fetchPrice(request) {
    const { status, body } = await transport(request);
    if (status === 404) return null;
    if (status !== 200) throw new Error(`The pricing service answered ${status}`);
    return body;
  }

  return {
    async getPrice(sku, { currency = "GBP", account } = {}) {
      const key = keyOf(sku, currency);
      // The promise is what is cached, so simultaneous lookups share one call.
      let price = cache.get(key);
      if (!price) {
        price = fetchPrice({ sku, currency, account });
        cache.set(key, price);
      }
      return price;
    },

    invalidate(sku) {
      for (const currency of CURRENCIES) cache.delete(keyOf(sku, currency));
    },
  };
}
