// What every part of the Session tab needs: the page, the server, and a way to speak up.

import { ask, postForm, Problem } from "../requests.js";

export { postForm as post, Problem };
export const session = document.getElementById("session");
export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

let quietAgain;

export function say(words) {
  $("#toast").textContent = words;
  clearTimeout(quietAgain);
  quietAgain = setTimeout(() => { $("#toast").textContent = ""; }, 4000);
}

export const get = (part) => ask(`${session.dataset.url}parts/${part}`);

/** The server escapes everything in these fragments, as it does in the page. */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export const fragment = async (part) => parse(await (await get(part)).text());

/** Listens on the whole page, so that parts fetched later need no listeners of their own. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

/** Takes over a plain click, and leaves one that opens a new tab to the browser. */
export function onClick(selector, handle) {
  on("click", selector, (element, event) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    handle(element);
  });
}

window.addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  say(event.reason.message);
});
