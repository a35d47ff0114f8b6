// Follows the session while the candidate works.

import { $, $$, Problem, fragment, get, parse, session } from "./page.js";
import { list, placeOf, settle, showPlace, turnsPart } from "./turns.js";

const EVERY_MS = 2000;
// A later exchange can change a turn, by telling whether an edit was applied or a test passed.
const BLOCKS_REREAD = 15;

export async function showFacts() {
  $("#facts").replaceChildren(await fragment("facts/"));
  $("#facts").hidden = !$(".fact");
}

async function rereadTurns() {
  if (!list || $(".later", list)) return;
  // What the script reported after the last turn is in a block of its own, without a turn.
  const tail = $$(".block", list).slice(-BLOCKS_REREAD);
  const first = tail[0] && $(".turn", tail[0]);
  const isAtEnd = scrollY > 0 && list.getBoundingClientRect().bottom < innerHeight + 40;
  const arrived = await turnsPart("from", first ? placeOf(first) : 0);
  if (tail.some((block) => !block.isConnected)) return;
  const old = new Map(tail.map((block) => [block.dataset.first, block]));
  let last = tail[0]?.previousElementSibling;
  for (const block of [...arrived.children]) {
    const before = old.get(block.dataset.first);
    old.delete(block.dataset.first);
    // The reader's open boxes, selection and half-written comment are left alone.
    if (before && (before.dataset.version === block.dataset.version || $(".composer", before))) {
      last = before;
      continue;
    }
    for (const box of before ? $$("details[open]", before) : []) {
      const turn = box.closest(".turn");
      const same = $(turn ? `#${turn.id} > .box` : ".fold", block);
      if (same) same.open = true;
    }
    if (before) before.replaceWith(block);
    else if (last) last.after(block);
    else list.prepend(block);
    last = block;
  }
  for (const block of old.values()) if (!$(".composer", block)) block.remove();
  if (isAtEnd && !$(".composer")) list.scrollIntoView({ block: "end" });
}

async function rereadOutline() {
  const outline = $("#outline");
  if ($(".later", outline)) return;
  const tail = $$(".entry", outline).slice(-3);
  const arrived = await fragment(`outline/?goes_on&from=${tail.length ? placeOf(tail[0]) : 0}`);
  if (!$(".entry", arrived) || tail.some((entry) => !entry.isConnected)) return;
  while (tail[0]?.nextElementSibling) tail[0].nextElementSibling.remove();
  (tail[0] ?? $("p", outline))?.remove();
  outline.append(arrived);
}

async function catchUp() {
  const reply = await get(`news/?seen=${session.dataset.stamp}`);
  if (reply.status === 204) return;
  const news = await reply.json();
  $("#overview").replaceWith(parse(news.overview));
  await Promise.all([rereadTurns(), rereadOutline(), showFacts()]);
  session.dataset.stamp = news.stamp;
  $("#live").hidden = !news.live;
  settle();
  showPlace();
}

export async function follow() {
  while (!$("#live").hidden) {
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
    try {
      if (!document.hidden) await catchUp();
    } catch (problem) {
      if (!(problem instanceof Problem)) throw problem;
      // The candidate may have withdrawn, and their session must then leave the screen.
      if (problem.lostAccess) return location.reload();
    }
  }
}
