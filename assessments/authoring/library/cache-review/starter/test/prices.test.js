import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { quote } from "../src/checkout.js";
import { createPriceClient } from "../src/prices.js";

function setUp({ status = 200, ...options } = {}) {
  const calls = [];
  const clock = { ms: 0 };
  const transport = async (request) => {
    calls.push(request);
    return { status, body: { unitPence: 500, breaks: [{ from: 10, unitPence: 400 }] } };
  };
  return { calls, clock, prices: createPriceClient({ transport, now: () => clock.ms, ...options }) };
}

describe("price client", () => {
  it("asks for the buyer's price", async () => {
    const { prices, calls } = setUp();
    await prices.getPrice("nail", { currency: "EUR", account: "acme" });
    assert.deepEqual(calls, [{ sku: "nail", currency: "EUR", account: "acme" }]);
  });

  it("gives null for an unknown product", async () => {
    assert.equal(await setUp({ status: 404 }).prices.getPrice("nail"), null);
  });

  it("rejects when the service fails", async () => {
    await assert.rejects(setUp({ status: 503 }).prices.getPrice("nail"), /503/);
  });

  it("quotes a basket with a break and a voucher", async () => {
    const { pence } = await quote(setUp().prices, [{ sku: "nail", quantity: 10 }], {}, 25);
    assert.equal(pence, 3000);
  });

  it("shares one call between lookups", async () => {
    const { prices, calls } = setUp();
    await Promise.all([prices.getPrice("nail"), prices.getPrice("nail")]);
    await prices.getPrice("nail");
    assert.equal(calls.length, 1);
  });

  it("asks again after the time to live", async () => {
    const { prices, calls, clock } = setUp();
    await prices.getPrice("nail");
    clock.ms += 61_000;
    await prices.getPrice("nail");
    assert.equal(calls.length, 2);
  });

  it("asks again after invalidate", async () => {
    const { prices, calls } = setUp();
    await prices.getPrice("nail");
    prices.invalidate("nail");
    await prices.getPrice("nail");
    assert.equal(calls.length, 2);
  });

  it("evicts when it is full", async () => {
    const { prices, calls } = setUp({ maxEntries: 2 });
    for (const sku of ["nail", "screw", "bolt", "nail"]) await prices.getPrice(sku);
    assert.equal(calls.length, 4);
  });
});
