import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setImmediate as settle } from "node:timers/promises";

import { quote } from "../src/checkout.js";
import { createPriceClient } from "../src/prices.js";

const priced = (unitPence) => ({
  status: 200,
  body: { unitPence, breaks: [{ from: 10, unitPence: 80 }] },
});

/** The nth call to the service is priced at n pounds, unless a reply was queued for it. */
function setUp(options = {}) {
  const shop = { calls: 0, ms: 1_000_000, replies: [] };
  const transport = async () => {
    shop.calls += 1;
    return shop.replies.shift()?.() ?? priced(shop.calls * 100);
  };
  shop.prices = createPriceClient({ transport, now: () => shop.ms, ...options });
  shop.pence = async (...lookup) => (await shop.prices.getPrice(...lookup)).unitPence;
  /** Starts a lookup that the service has not answered, and gives a function that answers it. */
  shop.slowly = async (sku) => {
    let resolve;
    const reply = new Promise((given) => (resolve = given));
    shop.replies.push(() => reply);
    shop.prices.getPrice(sku).catch(() => {});
    await settle();
    return (answer) => (resolve(answer), settle());
  };
  return shop;
}

/** Answers the slow call only after the second lookup has begun, whether or not it waits on it. */
async function alongside(answer, reply, lookup) {
  const result = lookup();
  await settle();
  await answer(reply);
  return result;
}

describe("own price", () => {
  it("differs by account", async () => {
    const shop = setUp();
    const seen = [];
    for (const account of ["acme", "bolt", undefined, "acme"]) {
      seen.push(await shop.pence("nail", { account }));
    }
    assert.deepEqual(seen, [100, 200, 300, 100]);
  });

  it("differs for lookups at the same moment", async () => {
    const shop = setUp();
    const buyers = [{ account: "acme" }, { account: "bolt" }, { account: "acme", currency: "EUR" }];
    const seen = await Promise.all(buyers.map((buyer) => shop.pence("nail", buyer)));
    assert.equal(new Set(seen).size, 3);
  });

  it("holds whatever characters the ids have", async () => {
    for (const mark of [":", "|", "/", " ", "-", ","]) {
      const shop = setUp();
      await shop.pence(`a${mark}GBP${mark}b`, { account: "c" });
      await shop.pence("a", { account: `b${mark}GBP${mark}c` });
      await shop.pence(`a${mark}b`, { account: "c" });
      await shop.pence("a", { account: `b${mark}c` });
      assert.equal(shop.calls, 4);
    }
  });
});

describe("failures", () => {
  it("asks again after an error status", async () => {
    const shop = setUp();
    shop.replies.push(() => ({ status: 503 }));
    await assert.rejects(shop.pence("nail"));
    assert.equal(await shop.pence("nail"), 200);
  });

  it("fails all who shared a broken call, then asks again", async () => {
    const shop = setUp();
    shop.replies.push(() => Promise.reject(new Error("reset")));
    const results = await Promise.allSettled([shop.pence("nail"), shop.pence("nail")]);
    assert.deepEqual(results.map((result) => result.status), ["rejected", "rejected"]);
    assert.equal(await shop.pence("nail"), 200);
  });

  it("does not let an old call's failure remove a newer price", async () => {
    const shop = setUp();
    const answer = await shop.slowly("nail");
    shop.prices.invalidate("nail");
    await alongside(answer, { status: 503 }, () => shop.pence("nail").catch(() => {}));
    assert.equal(await shop.pence("nail"), 200);
  });
});

describe("freshness", () => {
  it("expires a price that is in constant use", async () => {
    const shop = setUp({ ttlSeconds: 30 });
    const seen = [];
    for (const wait of [0, 15_000, 14_999, 1]) {
      shop.ms += wait;
      seen.push(await shop.pence("nail"));
    }
    assert.deepEqual(seen, [100, 100, 100, 200]);
  });

  it("counts from when the service was asked", async () => {
    const shop = setUp();
    const answer = await shop.slowly("nail");
    shop.ms += 50_000;
    await answer(priced(100));
    shop.ms += 20_000;
    assert.equal(await shop.pence("nail"), 200);
  });

  it("gives an error and not an expired price", async () => {
    const shop = setUp();
    await shop.pence("nail");
    shop.ms += 61_000;
    shop.replies.push(() => ({ status: 503 }));
    await assert.rejects(shop.pence("nail"));
  });
});

describe("invalidation", () => {
  it("reaches every currency and account", async () => {
    const shop = setUp();
    const buyers = [{}, { currency: "CHF" }, { currency: "EUR", account: "acme" }];
    for (const buyer of buyers) await shop.pence("nail", buyer);
    shop.prices.invalidate("nail");
    for (const buyer of buyers) await shop.pence("nail", buyer);
    assert.equal(shop.calls, 6);
  });

  it("spares products with a similar SKU", async () => {
    const shop = setUp();
    const others = ["nails", "nail:50mm", "Nail"];
    for (const sku of others) await shop.pence(sku);
    shop.prices.invalidate("nail");
    for (const sku of others) await shop.pence(sku);
    assert.equal(shop.calls, 3);
  });

  it("does not keep an answer that was already on its way", async () => {
    const shop = setUp();
    const answer = await shop.slowly("nail");
    shop.prices.invalidate("nail");
    await answer(priced(100));
    assert.equal(await shop.pence("nail"), 200);
  });

  it("does not share an old call with a later lookup", async () => {
    const shop = setUp();
    const answer = await shop.slowly("nail");
    shop.prices.invalidate("nail");
    assert.equal(await alongside(answer, priced(100), () => shop.pence("nail")), 200);
    assert.equal(await shop.pence("nail"), 200);
  });
});

describe("isolation", () => {
  it("keeps one buyer's voucher from the next", async () => {
    const shop = setUp();
    const basket = [{ sku: "nail", quantity: 1 }];
    await quote(shop.prices, basket, {}, 50);
    assert.equal((await quote(shop.prices, basket)).pence, 100);
  });

  it("gives each caller a whole price that it may change", async () => {
    const shop = setUp();
    const lookup = () => shop.prices.getPrice("nail");
    const [first, second] = await Promise.all([lookup(), lookup()]);
    first.breaks[0].unitPence = 1;
    (await lookup()).breaks.pop();
    assert.deepEqual([second, await lookup()], [priced(100).body, priced(100).body]);
  });
});

describe("savings", () => {
  it("evicts the least recently used", async () => {
    const shop = setUp({ maxEntries: 2 });
    for (const sku of ["nail", "screw", "nail", "bolt"]) await shop.pence(sku);
    assert.deepEqual([await shop.pence("nail"), await shop.pence("screw")], [100, 400]);
  });

  it("counts each account's price against the limit", async () => {
    const shop = setUp({ maxEntries: 2 });
    for (const account of ["a", "b", "c", "a"]) await shop.pence("nail", { account });
    assert.equal(shop.calls, 4);
  });

  it("remembers an unknown product until it is announced", async () => {
    const shop = setUp();
    shop.replies.push(() => ({ status: 404 }));
    await shop.prices.getPrice("nail");
    assert.equal(await shop.prices.getPrice("nail"), null);
    shop.prices.invalidate("nail");
    assert.equal(await shop.pence("nail"), 200);
  });

  it("shares a price between visitors", async () => {
    const shop = setUp();
    await shop.pence("nail");
    assert.equal(await shop.pence("nail", { currency: "GBP" }), 100);
  });
});
