/** What a basket costs. `buyer` is `{ currency, account }`, and `voucher` a percentage off. */
export async function quote(prices, basket, buyer = {}, voucher = 0) {
  const lines = await Promise.all(
    basket.map(async ({ sku, quantity }) => {
      const price = await prices.getPrice(sku, buyer);
      if (!price) throw new Error(`We no longer sell ${sku}`);
      for (const tier of [price, ...price.breaks]) {
        tier.unitPence = Math.round((tier.unitPence * (100 - voucher)) / 100);
      }
      const reached = price.breaks.filter((tier) => quantity >= tier.from);
      const unitPence = Math.min(...[price, ...reached].map((tier) => tier.unitPence));
      return { sku, quantity, pence: unitPence * quantity };
    }),
  );
  return { lines, pence: lines.reduce((sum, line) => sum + line.pence, 0) };
}
