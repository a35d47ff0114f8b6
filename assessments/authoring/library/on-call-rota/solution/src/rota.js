import { readFileSync } from "node:fs";

import { plan } from "./plan.js";
import { readRequest } from "./request.js";

let request;
try {
  request = readRequest(JSON.parse(readFileSync(process.argv[2], "utf8")));
} catch (error) {
  console.error(`Usage: node src/rota.js FILE\n${error.message}`);
  process.exitCode = 2;
}
if (request) {
  const rota = plan(request);
  for (const [day, name] of rota) if (name === null) console.error(`Everyone is away on ${day}.`);
  console.log(JSON.stringify(Object.fromEntries(rota), null, 2));
}
