/**
 * Gives out the days one at a time. Each adds to the least busy person that it can reach: someone who
 * can take it, or who can take a day from someone who can, and so on. That keeps the counts as even
 * as they can be at every step.
 */
export function plan({ names, choices }) {
  const rota = new Map();
  const daysOf = new Map(names.map((name) => [name, new Set()]));

  for (const [day, available] of choices) {
    rota.set(day, null);
    // For each person reached, the day that they would take. A Map's loop also visits what it adds.
    const takes = new Map(available.map((name) => [name, day]));
    for (const name of takes.keys()) {
      for (const held of daysOf.get(name)) {
        for (const other of choices.get(held)) if (!takes.has(other)) takes.set(other, held);
      }
    }
    let [taker = null] = [...takes.keys()].sort((a, b) => daysOf.get(a).size - daysOf.get(b).size);
    while (taker !== null) {
      const taken = takes.get(taker);
      const giver = rota.get(taken);
      daysOf.get(giver)?.delete(taken);
      daysOf.get(taker).add(taken);
      rota.set(taken, taker);
      taker = giver;
    }
  }
  return rota;
}
