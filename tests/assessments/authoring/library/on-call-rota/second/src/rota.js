// Another design: start from any valid rota, and pass days down from the busy until nothing helps.
import { readFileSync } from "node:fs";

function span({ from, to }) {
  const [first, last] = [from, to].map((text) => {
    const date = new Date(`${text}T00:00:00Z`);
    if (!date.toISOString().startsWith(text)) throw new Error(`No such date: ${text}`);
    return date;
  });
  if (first > last) throw new Error("A range is backwards.");
  const dates = [];
  for (; first <= last; first.setUTCDate(first.getUTCDate() + 1)) dates.push(first.toJSON().slice(0, 10));
  return dates;
}

try {
  const request = JSON.parse(readFileSync(process.argv[2], "utf8"));
  const away = new Map(request.people.map((p) => [p.name, new Set((p.away ?? []).flatMap(span))]));
  if (!away.size || away.size !== request.people.length) throw new Error("Check the team.");
  const slots = span(request).map((date) => {
    const free = [...away.keys()].filter((name) => !away.get(name).has(date));
    const agreed = free.filter((name) => name === request.agreed?.[date]);
    if (!free.length) console.warn(`No cover on ${date}`);
    return { date, who: agreed[0] ?? free.at(-1) ?? null, free: agreed.length ? agreed : free };
  });
  const of = (name) => slots.filter((slot) => slot.who === name);

  const relieve = (name, limit, seen) =>
    of(name).some((slot) =>
      slot.free.some((other) => {
        if (seen.has(other)) return false;
        seen.add(other);
        if (of(other).length >= limit && !relieve(other, limit, seen)) return false;
        slot.who = other;
        return true;
      }),
    );

  while ([...away.keys()].some((name) => relieve(name, of(name).length - 1, new Set([name]))));
  console.log(JSON.stringify(Object.fromEntries(slots.map(({ date, who }) => [date, who]))));
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
