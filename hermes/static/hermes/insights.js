// Says when a model is at work. The pages work without this.

const POLL_MILLISECONDS = 3000;

for (const form of document.querySelectorAll("form[data-asks]")) {
  form.addEventListener("submit", (event) => {
    // A second press would be paid for too.
    if (document.querySelector("[data-waiting]")) return event.preventDefault();
    const button = event.submitter ?? form.querySelector("button");
    button.dataset.waiting = button.textContent;
    button.textContent = "Searching and reading…";
    const stop = Object.assign(document.createElement("button"), {
      type: "button", className: "btn", id: "stop-waiting", textContent: "Stop waiting",
    });
    stop.addEventListener("click", () => { window.stop(); stopWaiting(); });
    button.after(" ", stop);
  });
  form.querySelector("textarea")?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

function stopWaiting() {
  document.getElementById("stop-waiting")?.remove();
  const button = document.querySelector("[data-waiting]");
  if (!button) return;
  button.textContent = button.dataset.waiting;
  delete button.dataset.waiting;
}

// The Back button can restore the page as it was left.
window.addEventListener("pageshow", stopWaiting);

async function watch(banner) {
  const reply = await fetch(banner.dataset.watch).catch(() => null);
  if (reply && (!reply.ok || reply.redirected)) return;
  if (!reply || (await reply.json()).state === "running") {
    setTimeout(watch, POLL_MILLISECONDS, banner);
  } else if ("reload" in banner.dataset) {
    location.reload();
  } else {
    // The reviewer may be reading, so the page is not pulled from under them.
    banner.firstElementChild.textContent = "The analysis has finished.";
  }
}

const running = document.querySelector("[data-watch]");
if (running) setTimeout(watch, POLL_MILLISECONDS, running);
