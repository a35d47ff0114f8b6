// Keeps the candidate's page fresh. Everything here has a plain form or link behind it.

import { enhance } from "./hermes.js";

const byId = (id) => document.getElementById(id);

async function fetchPage(url) {
  const reply = await fetch(url);
  if (!reply.ok) throw new Error(`${reply.status}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// Counted from the server's figure, since the candidate's clock may be wrong.
let readAt = Date.now();

function showTimeLeft() {
  const clock = document.querySelector("[data-seconds-left]");
  if (!clock) return;
  const left = Math.max(Math.floor(clock.dataset.secondsLeft - (Date.now() - readAt) / 1000), 0);
  const hours = Math.floor(left / 3600);
  const minutes = Math.floor(left / 60) % 60;
  const parts = [hours && `${hours} h`, minutes && `${minutes} min`].filter(Boolean);
  if (hours < 72) clock.textContent = parts.join(" ") || `${left} s`;
  clock.classList.toggle("soon", left < 600);
}

let connectionShown = "";

function showConnection(fresh) {
  const old = byId("connection");
  if (!old || !fresh || fresh.outerHTML === connectionShown) return;
  connectionShown = fresh.outerHTML;
  enhance(fresh);
  old.toggleAttribute("data-waiting", fresh.hasAttribute("data-waiting"));
  // The live region must stay in place for a screen reader to announce its change.
  const [status, ...rest] = fresh.children;
  const region = old.firstElementChild;
  if (region.innerHTML !== status.innerHTML) region.replaceChildren(...status.childNodes);
  while (region.nextSibling) region.nextSibling.remove();
  old.append(...rest);
}

async function refresh() {
  const old = byId("left");
  if (document.hidden || !old?.dataset.statusUrl) return;
  const page = await fetchPage(old.dataset.statusUrl).catch(() => null);
  if (!page || !old.isConnected) return;
  const fresh = page.getElementById("left");
  // Reloading must lose neither a key that is shown once nor anything being written.
  const reloadable = !document.querySelector("[data-shown-once]")
    && ![...document.querySelectorAll("textarea, [type=file]")].some((field) => field.value);
  if (fresh.dataset.stage !== old.dataset.stage && reloadable) location.reload();
  old.replaceWith(fresh);
  readAt = Date.now();
  showTimeLeft();
  showConnection(page.getElementById("connection"));
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, document.querySelector("[data-waiting]") ? 2000 : 10000);
}

// In place, so that a key above the guide stays on the page.
let latestChoice = 0;

async function showGuide(url, focusId) {
  const choice = ++latestChoice;
  const fresh = (await fetchPage(url).catch(() => null))?.getElementById("guide");
  if (choice !== latestChoice) return;
  if (!fresh) return location.assign(url);
  byId("guide").replaceWith(fresh);
  enhance(fresh);
  history.replaceState(null, "", url.split("#")[0]);
  byId(focusId)?.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("#guide nav a");
  if (!link || event.metaKey || event.ctrlKey) return;
  event.preventDefault();
  showGuide(link.href, link.id);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.closest("#guide")) {
    event.preventDefault();
    showGuide(`?${new URLSearchParams(new FormData(form))}`, "use-model");
  }
});

// So that a reload does not post the form again.
history.replaceState(null, "", location.href);
document.addEventListener("visibilitychange", refresh);
setInterval(showTimeLeft, 1000);
setTimeout(keepFresh, 2000);
