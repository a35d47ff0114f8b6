// Moving through a session of which only a stretch is on the page.

import { $, $$, fragment, on, onClick, session } from "./page.js";

// Absent while search results are shown.
export const list = $("#turns");
const outline = $("#outline");
const filters = session.dataset.filters;
const sought = new URLSearchParams(location.search).get("mark")?.split("\n").filter(Boolean);
export const END = 999_999_999;

export const placeOf = (element) => Number(element.dataset.at);
export const idOf = (turn) => turn.id.replace("turn-", "");
export const turnsPart = (side, at) => fragment(`turns/?side=${side}&at=${at}&${filters}`);
const topEdge = () => Math.max($("#finder").getBoundingClientRect().bottom, 0);

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > topEdge() && top < innerHeight;
}

export const shownTurns = () => $$(".turn", list).filter((turn) => !turn.closest(".fold:not([open])"));

/** The turn that was chosen, while it is in view; else the first that is. */
export function currentTurn() {
  const chosen = $(".turn.current");
  if (chosen && isInView(chosen)) return chosen;
  return list && shownTurns().find((turn) => turn.getBoundingClientRect().bottom > topEdge() + 8);
}

function markCurrent(turn) {
  $(".turn.current")?.classList.remove("current");
  turn.classList.add("current");
  showPlace();
}

export function choose(turn) {
  turn.closest(".fold")?.setAttribute("open", "");
  turn.focus({ preventScroll: true });
  turn.scrollIntoView({ block: "start" });
  markCurrent(turn);
  if (!filters) history.replaceState(null, "", `${session.dataset.url}turns/${idOf(turn)}/`);
}

async function showWhole(turn) {
  const whole = $(".turn", await turnsPart("whole", placeOf(turn)));
  $(".tall", whole)?.classList.remove("tall");
  whole.append(...$$(".composer", turn));
  turn.replaceWith(whole);
  whole.focus({ preventScroll: true });
  settle();
  return whole;
}

/** `element` is a turn, or a result inside one. The words that a link quotes may be anywhere in it. */
export async function reveal(element) {
  let turn = element.closest(".turn");
  if ($("[data-do=whole]", turn)) turn = await showWhole(turn);
  for (const box of $$("details", turn)) box.open = true;
  $(".tall", turn)?.classList.remove("tall");
  choose(turn);
}

/** Kept in the history, since Back loads the page afresh and without the turns that were fetched. */
function rememberPlace() {
  const turn = scrollY > 0 && currentTurn();
  const place = turn && { at: placeOf(turn), top: turn.getBoundingClientRect().top };
  history.replaceState({ place }, "");
}

export async function returnTo({ at, top }) {
  await goTo(at);
  const turn = $(".turn.current");
  if (!turn) return;
  if (turn.getBoundingClientRect().height + top < topEdge()) await reveal(turn);
  scrollBy(0, $(".turn.current").getBoundingClientRect().top - top);
}

export async function goTo(at) {
  if (!$(`.turn[data-at="${at}"]`, list)) {
    const arrived = await turnsPart("around", at);
    list.replaceChildren(arrived);
    settle();
  }
  const turns = $$(".turn", list);
  const turn = turns.findLast((each) => placeOf(each) <= at) ?? turns[0];
  if (turn) choose(turn);
}

const loading = new WeakMap();

/** Replaces a "more" link with what it stands for, keeping the reader's place. */
export function loadMore(link) {
  if (!loading.has(link)) {
    loading.set(link, load(link).finally(() => loading.delete(link)));
  }
  return loading.get(link);
}

async function load(link) {
  const arrived = await fragment(link.dataset.part);
  if (!link.isConnected) return;
  const anchor = link.nextElementSibling;
  const before = anchor?.getBoundingClientRect().top;
  if ("replacesAll" in link.dataset) link.parentElement.replaceChildren(arrived);
  else link.replaceWith(arrived);
  settle();
  if (anchor && list?.contains(anchor)) scrollBy(0, anchor.getBoundingClientRect().top - before);
}

const nearing = new IntersectionObserver((entries) => {
  for (const entry of entries) if (entry.isIntersecting) loadMore(entry.target);
}, { rootMargin: "600px" });

/** Call after turns or outline entries have been added. */
export function settle() {
  nearing.disconnect();
  for (const link of $$(".more.later")) nearing.observe(link);
  for (const words of $$(".words.tall:not(:has(+ .unclamp))")) {
    const button = Object.assign(document.createElement("button"), {
      type: "button", className: "link rest unclamp", textContent: "Show more",
    });
    words.after(button);
  }
  if (sought && list && window.CSS.highlights) highlight(sought);
}

function highlight(terms) {
  const escaped = terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(escaped.join("|") || "$^", "gi");
  const found = new Highlight();
  const texts = document.createTreeWalker(list, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    for (const { index, 0: text } of node.data.matchAll(pattern)) {
      found.add(new StaticRange({
        startContainer: node, startOffset: index, endContainer: node, endOffset: index + text.length,
      }));
    }
  }
  CSS.highlights.set("found", found);
}

let fetchingOutline = false;

/** Shows on the outline and the timeline where the reader is. */
export async function showPlace() {
  const turn = currentTurn();
  if (!turn) return;
  const at = placeOf(turn);
  showOnTimeline(shownTurns().filter(isInView).map(placeOf));
  let entries = $$(".entry", outline);
  const isBefore = $(".earlier", outline) && at < placeOf(entries[0]);
  const isAfter = $(".later", outline) && at > placeOf(entries.at(-1));
  if ((isBefore || isAfter) && !fetchingOutline) {
    fetchingOutline = true;
    const arrived = await fragment(`outline/?around=${at}`).finally(() => { fetchingOutline = false; });
    outline.replaceChildren(arrived);
    settle();
    entries = $$(".entry", outline);
  }
  const entry = entries.findLast((each) => placeOf(each) <= at) ?? entries[0];
  if (!entry || entry.ariaCurrent) return;
  $("[aria-current]", outline)?.removeAttribute("aria-current");
  entry.ariaCurrent = "true";
  const pane = outline.parentElement;
  const offset = entry.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (offset < 0 || offset + entry.offsetHeight > pane.clientHeight) {
    pane.scrollTop += offset - pane.clientHeight / 3;
  }
}

function showOnTimeline(places) {
  const marks = $$(".timeline [data-at]").sort((a, b) => placeOf(a) - placeOf(b));
  if (!marks.length || !places.length) return;
  const [from, to] = [places[0], places.at(-1)].map((at) =>
    Number((marks.findLast((mark) => placeOf(mark) <= at) ?? marks[0]).dataset.x));
  const band = $(".timeline .here");
  band.setAttribute("x", `${Math.min(from, to)}%`);
  band.setAttribute("width", Math.abs(to - from) / 100 * band.parentElement.clientWidth + 18);
}

/** Only the Session tab calls this. Other tabs load the file with the scorecard. */
export function listen() {
  let frame;
  let pause;
  history.scrollRestoration = "manual";
  addEventListener("click", rememberPlace, true);
  addEventListener("scroll", () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(showPlace);
    clearTimeout(pause);
    pause = setTimeout(rememberPlace, 200);
  }, { passive: true });

  onClick(".more", loadMore);
  onClick(".unclamp", (button) => button.previousElementSibling.classList.remove("tall"));
  onClick("[data-do=whole]", (button) => showWhole(button.closest(".turn")));
  on("focusin", ".turn", markCurrent);

  // Under a filter or a search, these links lead back to the whole session.
  if (list && !filters) {
    onClick("a[data-at]", (link) => goTo(placeOf(link)));
    onClick("a[data-turn]", (link) => {
      const element = document.getElementById(`turn-${link.dataset.turn}`);
      if (element) reveal(element);
      else location.assign(link.href);
    });
  }
}
