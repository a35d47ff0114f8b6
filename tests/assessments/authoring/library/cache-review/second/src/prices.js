// Another design: a list in order of use, holding replies as text. Invalidating marks them as dead.
export function createPriceClient({ transport, ttlSeconds = 60, maxEntries = 5000, now = Date.now }) {
  let rows = [];

  async function ask(row) {
    try {
      const { status, body } = await transport(row.request);
      if (status === 200 || status === 404) return JSON.stringify(status === 200 ? body : null);
      throw new Error(`The pricing service answered ${status}`);
    } catch (error) {
      row.until = -Infinity;
      throw error;
    }
  }

  return {
    async getPrice(sku, { currency = "GBP", account } = {}) {
      const request = { sku, currency, account };
      const same = (row) => Object.keys(request).every((key) => row.request[key] === request[key]);
      rows = rows.filter((row) => now() < row.until);
      const row = rows.find(same) ?? { request, until: now() + ttlSeconds * 1000 };
      rows = [row, ...rows.filter((other) => other !== row)].slice(0, maxEntries);
      row.text ??= ask(row);
      return JSON.parse(await row.text);
    },

    invalidate(sku) {
      for (const row of rows) if (row.request.sku === sku) row.until = -Infinity;
    },
  };
}
