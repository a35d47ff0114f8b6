// Keyboard shortcuts, which act on the current turn.

import { startCitation, startComment } from "./opinions.js";
import { $, $$, onClick, say } from "./page.js";
import { END, choose, currentTurn, goTo, list, loadMore, placeOf, shownTurns } from "./turns.js";

const TYPED = ".prompt, .local_command";

async function step(selector, forwards) {
  const current = currentTurn();
  if (!current) return;
  // The first key press lands on the turn in view rather than passing it.
  const from = placeOf(current) - (forwards && !current.matches(".current") ? 1 : 0);
  for (;;) {
    const turns = (selector === TYPED ? $$(".turn", list) : shownTurns())
      .filter((turn) => turn.matches(selector));
    const next = forwards
      ? turns.find((turn) => placeOf(turn) > from)
      : turns.findLast((turn) => placeOf(turn) < from);
    if (next) return choose(next);
    const more = $(forwards ? ".later" : ".earlier", list);
    if (!more) return;
    await loadMore(more);
  }
}

async function copyLink(turn) {
  const link = $("[data-do=link]", turn).href;
  if (!navigator.clipboard) return location.assign(link);
  await navigator.clipboard.writeText(link).then(() => say("Link copied."), () => location.assign(link));
}

const withTurn = (act) => () => currentTurn() && act(currentTurn());

const KEYS = {
  j: () => step(TYPED, true),
  k: () => step(TYPED, false),
  n: () => step(".turn", true),
  p: () => step(".turn", false),
  g: withTurn(() => goTo(1)),
  G: withTurn(() => goTo(END)),
  o: withTurn((turn) => ($(".tall + .unclamp", turn) ?? $(".box > summary", turn))?.click()),
  c: withTurn(startCitation),
  m: withTurn(startComment),
  l: withTurn(copyLink),
  r: withTurn((turn) => location.assign($("[data-do=raw]", turn).href)),
  s: () => {
    $(".scorecard")?.setAttribute("open", "");
    ($("#scorecard :checked") ?? $("#scorecard [type=radio]"))?.focus();
  },
  "/": () => $("#finder [type=search]").select(),
  "?": () => $("#shortcuts").togglePopover(),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (!Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

// Under a filter, the link is the way to the turn in its place.
if (!$("#session").dataset.filters) onClick("[data-do=link]", (link) => copyLink(link.closest(".turn")));
