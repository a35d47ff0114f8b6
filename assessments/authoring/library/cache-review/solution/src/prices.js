import { Cache } from "./cache.js";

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
      // Any character can occur in a SKU or an account, so none can separate them.
      const key = JSON.stringify([sku, currency, account]);
      let lookup = cache.get(key);
      if (!lookup) {
        // Stored before it is answered, so that it is shared, and so that invalidate can reach it.
        lookup = { sku, price: fetchPrice({ sku, currency, account }) };
        cache.set(key, lookup);
        lookup.price.catch(() => cache.discard(key, lookup));
      }
      // Callers change what they are given.
      return structuredClone(await lookup.price);
    },

    invalidate(sku) {
      cache.deleteWhere((lookup) => lookup.sku === sku);
    },
  };
}
