// The Code tab: moves between steps without loading the page again. Its links work without this.

import { enhance } from "./hermes.js";

const $ = (selector) => document.querySelector(selector);
const slider = $("#step-slider");
const line = $(".timeline > svg");
// Pairs of a step and its place on the timeline, in percent. Steps between two are spread evenly.
const places = JSON.parse(line.dataset.steps);
let wanted = null;
let isLoading = false;

/** Reads a pair's other half: `known` is 0 to find a step's place, and 1 to find a place's step. */
function interpolate(value, known) {
  const index = places.findIndex((pair) => pair[known] >= value);
  if (index <= 0) return places.at(index)[1 - known];
  const [before, after] = [places[index - 1], places[index]];
  const share = (value - before[known]) / (after[known] - before[known]);
  return before[1 - known] + share * (after[1 - known] - before[1 - known]);
}

function movePlayhead(number, from) {
  const x = interpolate(number, 0);
  const start = from === "" ? x : interpolate(Number(from), 0);
  slider.value = number;
  $(".playhead").setAttribute("x", `${x}%`);
  $(".timeline .here").setAttribute("x", `${Math.min(start, x)}%`);
  $(".timeline .here").setAttribute("width", `${Math.abs(x - start)}%`);
}

function settle() {
  const { number, from, label, last } = $("#step").dataset;
  slider.max = last;
  slider.ariaValueText = label;
  movePlayhead(Number(number), from);
}

function hasUnsavedNote() {
  const note = $("#step textarea");
  return note && note.value !== note.defaultValue;
}

/** One request at a time: while it is out, only the latest wish is kept. */
async function show(url, remember) {
  if (hasUnsavedNote()) {
    if (!confirm("Leave this step without saving your note?")) return settle();
    $("#step textarea").form.reset();
  }
  wanted = { url, remember };
  if (isLoading) return;
  isLoading = true;
  while (wanted) {
    const next = wanted;
    wanted = null;
    await load(next);
  }
  isLoading = false;
  settle();
}

async function load({ url, remember }) {
  $("#step").ariaBusy = "true";
  const address = new URL(url, location.href);
  address.searchParams.set("part", "step");
  const reply = await fetch(address).catch(() => null);
  // The whole page says what went wrong: a sign-in has ended, or the candidate has withdrawn.
  if (!reply?.ok || reply.redirected) return location.assign(url);
  const arrived = document.createElement("template");
  arrived.innerHTML = await reply.text();
  const step = arrived.content.querySelector("#step");
  if (!step) return location.assign(url);
  const focused = $("#step").contains(document.activeElement) && document.activeElement.id;
  const treeScroll = $(".file-tree").scrollTop;
  $("#step").replaceWith(step);
  enhance(step);
  $(".file-tree").scrollTop = treeScroll;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  if (step.getBoundingClientRect().top < 0) step.scrollIntoView();
  if (document.activeElement !== slider) $("#step-status").textContent = step.dataset.label;
  history[remember ? "pushState" : "replaceState"](null, "", step.dataset.address);
}

function goTo(number) {
  const { url, kept, from } = $("#step").dataset;
  const step = Math.min(Math.max(number, 0), Number(slider.max));
  movePlayhead(step, from);
  show(`${url}?${kept}step=${step}`, false);
}

function stepUnder(event) {
  const { left, width } = line.getBoundingClientRect();
  return Math.round(interpolate((100 * (event.clientX - left)) / width, 1));
}

line.addEventListener("pointerdown", (event) => {
  // A prompt's or a test's mark is a link into the conversation.
  if (event.button || event.target.closest("a:not([data-step])")) return;
  event.preventDefault();
  slider.focus({ preventScroll: true });
  const step = Number(event.target.closest("a")?.dataset.step ?? stepUnder(event));
  if (event.shiftKey) {
    const [from, to] = [step, Number(slider.value)].sort((a, b) => a - b);
    return show(`${$("#step").dataset.url}?step=${to}&from=${from}`, true);
  }
  line.setPointerCapture(event.pointerId);
  goTo(step);
});
line.addEventListener("pointermove", (event) => {
  const isDragging = line.hasPointerCapture(event.pointerId);
  if (isDragging && stepUnder(event) !== Number(slider.value)) goTo(stepUnder(event));
});
line.addEventListener("click", (event) => {
  if (event.target.closest("[data-step]")) event.preventDefault();
});
slider.addEventListener("input", () => goTo(Number(slider.value)));

document.addEventListener("click", (event) => {
  const link = event.target.closest("#step a[href]:not([download])");
  if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
  if (!link.pathname.startsWith($("#step").dataset.url) || link.hash) return;
  event.preventDefault();
  if (link.dataset.move) goTo(Number(slider.value) + Number(link.dataset.move));
  else show(link.href, true);
});

const KEYS = {
  ArrowLeft: () => goTo(Number(slider.value) - 1),
  ArrowRight: () => goTo(Number(slider.value) + 1),
  k: () => KEYS.ArrowLeft(),
  j: () => KEYS.ArrowRight(),
  g: () => goTo(0),
  G: () => goTo(Infinity),
  d: () => $("#view-step")?.click(),
  a: () => $("#view-start")?.click(),
  w: () => $("#view-whole")?.click(),
};

document.addEventListener("keydown", (event) => {
  const isArrow = event.key.startsWith("Arrow");
  const isTaken = event.target.matches(isArrow ? "input, textarea" : "input:not([type=range]), textarea");
  if (isTaken || event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (!Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});

addEventListener("popstate", () => location.hash || show(location.href, false));
slider.hidden = false;
$(".playhead").removeAttribute("visibility");
settle();
