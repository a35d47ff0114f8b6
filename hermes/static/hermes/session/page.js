// What every part of the Session tab needs: the page, the server, and a way to speak up.

export const session = document.getElementById("session");
export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

let quietAgain;

export function say(words) {
  $("#toast").textContent = words;
  clearTimeout(quietAgain);
  quietAgain = setTimeout(() => { $("#toast").textContent = ""; }, 4000);
}

/** A failure whose message is fit to show. */
export class Problem extends Error {
  constructor(message, { lostAccess = false } = {}) {
    super(message);
    this.lostAccess = lostAccess;
  }
}

async function ask(url, options) {
  const reply = await fetch(url, options).catch(() => {
    throw new Problem("Hermes cannot be reached. Try again in a moment.");
  });
  if (reply.redirected) throw new Problem("You have been signed out. Sign in again in another tab.", { lostAccess: true });
  if (reply.status === 404) throw new Problem("That can no longer be opened.", { lostAccess: true });
  if (reply.ok) return reply;
  const refusal = await reply.json().catch(() => null);
  throw new Problem(refusal?.detail ?? `Hermes answered with status ${reply.status}.`);
}

export const get = (part) => ask(`${session.dataset.url}parts/${part}`);

export function post(url, body = new FormData()) {
  // The cookie follows a new sign-in in another tab, which the page's own token does not.
  const headers = { "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "" };
  body.delete("csrfmiddlewaretoken");
  return ask(url, { method: "POST", body, headers });
}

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
