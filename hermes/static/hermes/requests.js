// Asking the server from a script, with failures that are fit to show.

export class Problem extends Error {
  constructor(message, { lostAccess = false } = {}) {
    super(message);
    this.lostAccess = lostAccess;
  }
}

export async function ask(url, options) {
  const reply = await fetch(url, options).catch(() => {
    throw new Problem("Hermes cannot be reached. Try again in a moment.");
  });
  if (reply.redirected) {
    throw new Problem("You have been signed out. Sign in again in another tab.", { lostAccess: true });
  }
  if (reply.status === 404) throw new Problem("That can no longer be opened.", { lostAccess: true });
  if (reply.ok) return reply;
  const refusal = await reply.json().catch(() => null);
  throw new Problem(refusal?.detail ?? `Hermes answered with status ${reply.status}.`);
}

export function postForm(url, body = new FormData()) {
  // The cookie follows a new sign-in in another tab, which the page's own token does not.
  const headers = { "X-CSRFToken": document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "" };
  body.delete("csrfmiddlewaretoken");
  return ask(url, { method: "POST", body, headers });
}
