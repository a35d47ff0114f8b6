// Small aids for every page. Each page works without them.

const LOCAL_TIME = new Intl.DateTimeFormat(undefined, {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit",
  timeZoneName: "short",
});

/** Call again for HTML that was added after the page loaded. */
export function enhance(root) {
  for (const time of root.querySelectorAll("time[data-local]")) {
    time.textContent = LOCAL_TIME.format(new Date(time.dateTime));
  }
  for (const button of root.querySelectorAll("[data-copy]")) {
    button.hidden = !navigator.clipboard;
  }
}

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.textContent = "Copied";
  setTimeout(() => { button.textContent = "Copy"; }, 1500);
});

enhance(document);
