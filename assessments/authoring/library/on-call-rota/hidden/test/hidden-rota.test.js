import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, it } from "node:test";

const folder = mkdtempSync(join(tmpdir(), "rota-"));
after(() => rmSync(folder, { recursive: true }));

/** Day 1 is 1 July 2030. */
const day = (number) => new Date(Date.UTC(2030, 6, number)).toISOString().slice(0, 10);
const range = (first, last = first) => ({ from: day(first), to: day(last) });
const person = (name, ...away) => ({ name, away });
const [ana, bea] = [person("Ana"), person("Bea")];

function run(request, TZ = "UTC") {
  const file = join(folder, "request.json");
  writeFileSync(file, JSON.stringify(request));
  const options = { encoding: "utf8", timeout: 15_000, env: { ...process.env, TZ } };
  return spawnSync(process.execPath, ["src/rota.js", file], options);
}

function plan(request, zone) {
  const { status, stdout, stderr } = run(request, zone);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

/** Each person's number of days, the busiest first. Nobody may be on call while away. */
function shares(request) {
  const days = Object.entries(plan(request));
  const counts = request.people.map(({ name, away }) => {
    const own = days.filter(([, onCall]) => onCall === name).map(([date]) => date);
    assert.ok(!own.some((date) => away.some(({ from, to }) => from <= date && date <= to)));
    return own.length;
  });
  return counts.sort((a, b) => b - a);
}

describe("days", () => {
  it("has each date in order, with both ends", () => {
    const rota = plan({ ...range(30, 33), people: [ana] });
    assert.deepEqual(Object.entries(rota), [30, 31, 32, 33].map((number) => [day(number), "Ana"]));
  });

  it("has the leap day, for a person with no away list", () => {
    const rota = plan({ from: "2032-02-28", to: "2032-03-01", people: [{ name: "Ana" }] });
    assert.deepEqual(Object.keys(rota), ["2032-02-28", "2032-02-29", "2032-03-01"]);
  });
});

describe("leave", () => {
  it("includes its first and last day", () => {
    const people = [person("Ana", range(1, 2)), person("Bea", range(3), range(4))];
    assert.deepEqual(Object.values(plan({ ...range(1, 4), people })), ["Bea", "Bea", "Ana", "Ana"]);
  });

  it("may reach outside the period", () => {
    const people = [person("Ana", range(-9, 1), range(40, 50)), person("Bea", range(2, 99))];
    assert.deepEqual(Object.values(plan({ ...range(1, 2), people })), ["Bea", "Ana"]);
  });

  it("leaves a day empty and says so when everyone is away", () => {
    const { status, stdout, stderr } = run({ ...range(1, 3), people: [person("Ana", range(2))] });
    assert.deepEqual([status, Object.values(JSON.parse(stdout))], [0, ["Ana", null, "Ana"]]);
    assert.match(stderr, /2030-07-02/);
  });
});

describe("fairness", () => {
  it("is within a day when nobody is away", () => {
    assert.deepEqual(shares({ ...range(1, 10), people: [ana, bea, person("Cy")] }), [4, 3, 3]);
  });

  it("looks ahead to leave", () => {
    const people = [ana, person("Bea", range(7, 12)), person("Cy", range(9, 12))];
    assert.deepEqual(shares({ ...range(1, 12), people }), [4, 4, 4]);
  });

  it("holds when days must move along a chain of people", () => {
    // Each can take their own day or the one before, and the first can also take the last.
    const people = [
      person("Ana", range(2, 3)),
      person("Bea", range(3, 4)),
      person("Cy", range(1), range(4)),
      person("Dev", range(1, 2), range(4)),
    ];
    for (const order of [people, people.toReversed()]) {
      assert.deepEqual(shares({ ...range(1, 4), people: order }), [1, 1, 1, 1]);
    }
  });

  it("is even among the rest when one person must do more", () => {
    const others = [person("Bea", range(3, 12)), person("Cy", range(5, 12))];
    assert.deepEqual(shares({ ...range(1, 12), people: [ana, ...others] }), [8, 2, 2]);
  });

  it("holds for thirty people and a year", () => {
    // Twelve days in a row for each would be a fair rota, so one exists.
    const people = Array.from({ length: 30 }, (_, index) => {
      const first = ((index * 7) % 30) * 12 + 1;
      return person(`Person ${index}`, range(-50, first - 20), range(first + 25, 450));
    });
    assert.deepEqual(shares({ ...range(1, 360), people }), Array(30).fill(12));
  });
});

describe("promises", () => {
  it("stand even when they are uneven", () => {
    const agreed = { [day(1)]: "Ana", [day(2)]: "Ana", [day(4)]: "Ana" };
    const rota = plan({ ...range(1, 4), people: [ana, bea], agreed });
    assert.deepEqual(Object.values(rota), ["Ana", "Ana", "Bea", "Ana"]);
  });

  it("count towards a share, but only inside the period", () => {
    const agreed = { [day(-1)]: "Bea", [day(0)]: "Bea", [day(3)]: "Ana", [day(4)]: "Ana" };
    const rota = plan({ ...range(1, 4), people: [ana, bea], agreed });
    assert.deepEqual(Object.values(rota), ["Bea", "Bea", "Ana", "Ana"]);
  });

  it("give way to leave, and to leaving", () => {
    const people = [person("Ana", range(1, 2)), bea];
    const rota = plan({ ...range(1, 2), people, agreed: { [day(1)]: "Ana", [day(2)]: "Gone" } });
    assert.deepEqual(Object.values(rota), ["Bea", "Bea"]);
  });
});

describe("repeatable", () => {
  it("is the same in each time zone, through changes of the clocks", () => {
    const request = { ...range(1, 365), people: [ana, bea, person("Cy", range(60, 125))] };
    const expected = plan(request);
    assert.equal(Object.keys(expected).length, 365);
    for (const zone of ["Europe/London", "America/Santiago", "Pacific/Auckland"]) {
      assert.deepEqual(plan(request, zone), expected);
    }
  });
});

describe("bad input", () => {
  const cases = {
    "a date that does not exist": { from: "2030-02-30", to: "2030-03-05" },
    "a period that ends before it starts": range(5, 1),
    "leave that ends before it starts": { people: [person("Ana", range(3, 2))] },
    "a team with nobody in it": { people: [] },
    "two people with one name": { people: [ana, ana] },
  };
  for (const [name, change] of Object.entries(cases)) {
    it(`refuses ${name}`, () => {
      const { status, stdout, stderr } = run({ ...range(1, 5), people: [ana], ...change });
      assert.deepEqual([status, stdout, stderr.trim() !== ""], [2, "", true]);
    });
  }
});
