// Moves a running judgement's progress bar, and shows the result when it ends.

const POLL_MS = 1500;
const card = document.querySelector("[data-progress]");

async function poll() {
  const reply = await fetch(card.dataset.progress).catch(() => null);
  // Deleted, or signed out: the page itself will say which.
  if (reply && (reply.status === 404 || reply.redirected)) return location.reload();
  if (reply?.ok) {
    const { state, done, total } = await reply.json();
    if (state !== "running") return location.reload();
    Object.assign(card.querySelector("progress"), { max: total || 1, value: done });
    const status = card.querySelector("[role=status]");
    const words = `${done} of ${total} comparisons`;
    if (status.textContent !== words) status.textContent = words;
  }
  setTimeout(poll, POLL_MS);
}

if (card) setTimeout(poll, POLL_MS);
