// Comment on, cite or ask about evidence without leaving the page. Each link also works alone.

import { postForm, Problem } from "./requests.js";

let place;

const isWriting = () => Boolean(place?.querySelector("textarea")?.value);

function close() {
  place?.remove();
  place = undefined;
  for (const row of document.querySelectorAll("tr.chosen")) row.classList.remove("chosen");
}

async function fetchForm(url) {
  const reply = await fetch(`${url}&part`).catch(() => null);
  if (!reply?.ok || reply.redirected) return location.assign(url);
  const template = document.createElement("template");
  template.innerHTML = await reply.text();
  const form = template.content.querySelector("form");
  form.querySelector("[data-close]").hidden = false;
  form.dataset.once = crypto.getRandomValues(new Uint32Array(4)).join();
  form.elements.text.value = place?.querySelector("textarea")?.value ?? "";
  return form;
}

async function openDialog(link) {
  const form = await fetchForm(link.href);
  if (!form) return;
  close();
  const dialog = Object.assign(document.createElement("dialog"), { className: "evidence-dialog" });
  dialog.setAttribute("aria-label", "Cite or ask about this");
  dialog.append(form);
  dialog.addEventListener("close", () => { if (place === dialog) close(); });
  dialog.addEventListener("cancel", (event) => isWriting() && event.preventDefault());
  document.body.append(place = dialog);
  dialog.showModal();
  form.elements.text.focus();
}

const numberOf = (row) => Number(row.id.split("-L")[1]);

/** Opens the form under the rows from `first` to `last` of one file. */
async function openLines(table, first, last) {
  const form = await fetchForm(`${table.dataset.lines}:${first}-${last}`);
  if (!form) return;
  close();
  const rows = [...table.querySelectorAll("tr[id]")]
    .filter((row) => first <= numberOf(row) && numberOf(row) <= last);
  for (const row of rows) row.classList.add("chosen");
  place = Object.assign(document.createElement("tr"), { className: "line-comments" });
  Object.assign(place.insertCell(), { colSpan: rows[0].cells.length }).append(form);
  rows.at(-1).after(place);
  form.elements.text.focus();
}

let anchor;

document.addEventListener("click", (event) => {
  if (event.metaKey || event.ctrlKey) return;
  const link = event.target.closest("[data-evidence]");
  const number = event.target.closest("[data-lines] td.number a");
  if (link) {
    event.preventDefault();
    openDialog(link);
  } else if (number) {
    event.preventDefault();
    const row = number.closest("tr");
    const table = row.closest("table");
    if (!(event.shiftKey && anchor?.closest("table") === table)) anchor = row;
    const ends = [numberOf(anchor), numberOf(row)];
    history.replaceState(history.state, "", number.hash);
    openLines(table, Math.min(...ends), Math.max(...ends));
  } else if (event.target.closest("[data-close]") && place) {
    place.close?.();
    close();
  }
});

// Line numbers are one stop for Tab in each file, and arrows move among them.
for (const table of document.querySelectorAll("[data-lines]")) {
  const links = [...table.querySelectorAll("td.number a")];
  if (links[0]) links[0].tabIndex = 0;
  table.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const next = step && links.includes(event.target) && links[links.indexOf(event.target) + step];
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!place?.contains(form)) return;
  event.preventDefault();
  const button = event.submitter;
  const news = form.querySelector(".news");
  const body = new FormData(form, button);
  body.set("once", form.dataset.once);
  try {
    const answer = await (await postForm(form.getAttribute("action"), body)).json();
    news.classList.remove("problem");
    news.textContent = answer.news;
    if (button.name === "cite") return showCitation(button.value, form.dataset.reference, answer.chip);
    form.elements.text.value = "";
    if (button.value === "comment") location.reload();
  } catch (problem) {
    if (!(problem instanceof Problem)) throw problem;
    news.classList.add("problem");
    news.textContent = problem.message;
  }
});

function showCitation(key, reference, chip) {
  const criterion = document.querySelector(`.criterion[data-key="${CSS.escape(key)}"] .evidence`);
  const value = CSS.escape(reference.replace("turn:", ""));
  if (criterion && !criterion.querySelector(`[value="${value}"]`)) {
    criterion.insertAdjacentHTML("beforeend", chip);
    // It is stored already, so the next save must see its removal as a change.
    const { name } = criterion.lastElementChild.querySelector("input");
    const was = document.getElementById("scorecard").elements.was;
    was.value += `&${new URLSearchParams({ [name]: reference.replace("turn:", "") })}`;
  }
}

document.addEventListener("keydown", (event) => {
  if (!place?.contains(event.target)) return;
  const form = place.querySelector("form");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit(form.querySelector(".go"));
  if (event.key === "Escape" && !isWriting() && !place.close) {
    anchor?.querySelector("td.number a").focus();
    close();
  }
});

// Answers and comments that were typed and not saved.
let isLeavingBySaving = false;
document.addEventListener("submit", (event) => { isLeavingBySaving = "guard" in event.target.dataset; });
addEventListener("beforeunload", (event) => {
  const boxes = isLeavingBySaving ? [] : [...document.querySelectorAll("[data-guard] textarea")];
  if (isWriting() || boxes.some((box) => box.value !== box.defaultValue)) event.preventDefault();
});
