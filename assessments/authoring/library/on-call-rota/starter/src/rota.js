import { readFileSync } from "node:fs";

function plan(request) {
  return {};
}

let request;
try {
  request = JSON.parse(readFileSync(process.argv[2], "utf8"));
} catch (error) {
  console.error(`Usage: node src/rota.js FILE\n${error.message}`);
  process.exitCode = 2;
}
if (request !== undefined) console.log(JSON.stringify(plan(request), null, 2));
