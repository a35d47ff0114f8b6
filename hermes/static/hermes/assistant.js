// The help assistant. All HTML here is rendered, and made safe, by the server.

const FAILED = "The assistant could not be reached. Try again, or write to the hiring team.";

async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (unfinished + read.value).split("\n");
    unfinished = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function questionBubble(text) {
  const bubble = Object.assign(document.createElement("p"), { className: "help-question" });
  const speaker = Object.assign(document.createElement("span"), { className: "visually-hidden" });
  speaker.append("You: ");
  bubble.append(speaker, text);
  return bubble;
}

function connect(chat) {
  const [scroll, log, draft, form, status] = ["scroll", "log", "draft", "form", "status"].map(
    (part) => chat.querySelector(`.help-${part}`),
  );
  const box = form.elements.message;
  const button = form.querySelector("button");
  scroll.scrollTop = scroll.scrollHeight;

  /** Returns why there is no answer, if there is none. */
  async function fetchAnswer(message, keepInView) {
    const body = new URLSearchParams({ message });
    const response = await fetch(chat.dataset.replyUrl, { method: "POST", body });
    if (!response.ok) return (await response.json()).detail;
    for await (const line of jsonLines(response)) {
      // Drafts stay out of the log, so that a screen reader speaks each answer once.
      draft.hidden = !line.draft;
      draft.innerHTML = line.draft ?? "";
      if (line.answer) log.insertAdjacentHTML("beforeend", line.answer);
      keepInView();
      if (line.answer) return "";
    }
    return FAILED;
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const message = box.value.trim();
    if (!message || button.ariaDisabled === "true") return;
    const bubble = log.appendChild(questionBubble(message));
    let placedAt = scroll.scrollTop;
    const keepInView = () => {
      if (scroll.scrollTop < placedAt - 40) return;
      scroll.scrollTop = bubble.offsetTop - 12;
      placedAt = scroll.scrollTop;
    };
    box.value = "";
    box.focus();
    button.ariaDisabled = "true";
    status.textContent = "Looking for an answer…";
    keepInView();
    const problem = await fetchAnswer(message, keepInView).catch(() => FAILED);
    status.textContent = problem;
    button.ariaDisabled = "false";
    draft.hidden = true;
    if (problem) {
      bubble.remove();
      box.value ||= message;
    }
  });

  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

function offerPanel(panel, link, opener) {
  let loading;
  async function load() {
    const response = await fetch(panel.dataset.url);
    if (!response.ok) throw new Error(response.statusText);
    panel.insertAdjacentHTML("beforeend", await response.text());
  }

  link.hidden = true;
  opener.hidden = false;
  opener.addEventListener("click", async () => {
    // On a phone the panel covers the page, so focus must not wander behind it.
    if (matchMedia("(max-width: 720px)").matches) panel.showModal();
    else panel.show();
    opener.ariaExpanded = "true";
    const status = panel.querySelector("header [role=status]");
    status.textContent = "";
    try {
      await (loading ??= load().then(() => connect(panel.querySelector(".help-chat"))));
      panel.querySelector("textarea").focus();
    } catch {
      loading = undefined;
      status.textContent = FAILED;
    }
  });
  panel.querySelector("header button").addEventListener("click", () => panel.close());
  panel.addEventListener("keydown", (event) => event.key === "Escape" && panel.close());
  panel.addEventListener("close", () => {
    opener.ariaExpanded = "false";
    opener.focus();
  });
}

const panel = document.querySelector(".help-panel");
if (panel) offerPanel(panel, ...document.querySelectorAll(".help-open"));
else connect(document.querySelector(".help-chat"));
