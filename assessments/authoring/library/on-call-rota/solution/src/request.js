const DAY_MS = 24 * 60 * 60 * 1000;

const dateAt = (ms) => new Date(ms).toISOString().slice(0, 10);

function checkDate(text) {
  // Date.parse rolls 30 February over, so the date must survive a round trip.
  const ms = Date.parse(text);
  if (Number.isNaN(ms) || dateAt(ms) !== text) throw new Error(`${text} is not a date.`);
}

function checkRange({ from, to }) {
  [from, to].forEach(checkDate);
  if (to < from) throw new Error(`${from} to ${to} ends before it starts.`);
}

/** The team's names, and for each day those who may take it. */
export function readRequest({ from, to, people, agreed = {} }) {
  checkRange({ from, to });
  Object.keys(agreed).forEach(checkDate);
  if (!people?.length) throw new Error("The team has nobody in it.");
  const names = people.map((person) => person.name);
  if (!names.every((name) => name && typeof name === "string")) throw new Error("A name is missing.");
  if (new Set(names).size < names.length) throw new Error("Two people have the same name.");
  for (const { away = [] } of people) away.forEach(checkRange);

  const choices = new Map();
  // In UTC, where every day has 24 hours.
  for (let ms = Date.parse(from); ms <= Date.parse(to); ms += DAY_MS) {
    const day = dateAt(ms);
    const here = people
      .filter(({ away = [] }) => !away.some((leave) => leave.from <= day && day <= leave.to))
      .map((person) => person.name);
    choices.set(day, here.includes(agreed[day]) ? [agreed[day]] : here);
  }
  return { names, choices };
}
