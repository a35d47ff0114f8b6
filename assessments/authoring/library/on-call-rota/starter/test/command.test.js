import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, it } from "node:test";

const run = (file) => spawnSync(process.execPath, ["src/rota.js", file], { encoding: "utf8" });

describe("command", () => {
  it("prints JSON for the example", () => {
    const { status, stdout } = run("example.json");
    assert.deepEqual([status, typeof JSON.parse(stdout)], [0, "object"]);
  });

  it("refuses a file that is not there", () => {
    const { status, stdout } = run("missing.json");
    assert.deepEqual([status, stdout], [2, ""]);
  });
});
