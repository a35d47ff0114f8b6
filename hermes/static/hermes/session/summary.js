// The Summary tab: chapters open in place, and later ones arrive as the reader nears them.

import "./opinions.js";
import { $, $$, fragment, onClick } from "./page.js";

const loading = new WeakSet();

/** Fetches an element's part once, and again only if that failed. */
async function load(element, place) {
  if (loading.has(element)) return;
  loading.add(element);
  try {
    place(await fragment(element.dataset.part));
  } catch (problem) {
    loading.delete(element);
    throw problem;
  }
}

function loadLater(link) {
  return load(link, (arrived) => {
    const first = document.activeElement === link && $("summary", arrived);
    link.replaceWith(arrived);
    if (first) first.focus();
    watchLater();
  });
}

const nearing = new IntersectionObserver((entries) => {
  for (const entry of entries) if (entry.isIntersecting) loadLater(entry.target);
}, { rootMargin: "400px" });

function watchLater() {
  nearing.disconnect();
  for (const link of $$(".more.later")) nearing.observe(link);
}

// This event does not bubble.
document.addEventListener("toggle", ({ target }) => {
  if (target.matches(".chapter[open]")) load(target, (arrived) => target.append(arrived));
}, true);

onClick(".more.later", loadLater);
watchLater();
