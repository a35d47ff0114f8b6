// Comments, citations and the scorecard's draft.

import { $, $$, on, onClick, parse, post, say, session } from "./page.js";
import { idOf } from "./turns.js";

const form = $("#scorecard");
const picker = $("#cite");
let changes = 0;
let changesSaved = 0;
let saving = Promise.resolve();
let failures = 0;
let isSaving = false;
let pause;

export function startComment(turn) {
  if (!$(".composer", turn)) turn.append($("#comment-form").content.cloneNode(true));
  $(".composer textarea", turn).focus();
}

async function showRemarks(turn, reply) {
  const { remarks, index } = await reply.json();
  $(".remarks", turn).replaceWith(parse(remarks));
  $("#remark-index").replaceChildren(parse(index));
  turn.focus({ preventScroll: true });
}

on("submit", ".composer", async (composer, event) => {
  event.preventDefault();
  const turn = composer.closest(".turn");
  const button = $("button", composer);
  if (button.disabled) return;
  button.disabled = true;
  const url = `${session.dataset.url}turns/${idOf(turn)}/comment/`;
  const body = new FormData(composer);
  // The same for a second try, in case the first arrived and only its answer was lost.
  body.set("once", composer.dataset.once ??= crypto.getRandomValues(new Uint32Array(4)).join());
  const reply = await post(url, body).finally(() => { button.disabled = false; });
  composer.remove();
  showRemarks(turn, reply);
});
on("reset", ".composer", (composer) => {
  composer.closest(".turn").focus({ preventScroll: true });
  composer.remove();
});
on("keydown", ".composer", (composer, event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) composer.requestSubmit();
  if (event.key === "Escape" && !composer.text.value) composer.reset();
});
onClick("[data-do=comment]", (button) => startComment(button.closest(".turn")));
onClick("[data-delete]", async (button) => {
  if (!confirm("Delete this comment? Its text is not kept.")) return;
  showRemarks(button.closest(".turn"), await post(button.dataset.delete));
});

export function startCitation(turn) {
  if (!form) return say("There is no scorecard until the candidate starts.");
  picker.returnValue = "";
  picker.onclose = () => picker.returnValue && cite(turn, picker.returnValue);
  picker.showModal();
}

function cite(turn, key) {
  const criterion = $$(".criterion", form).find((each) => each.dataset.key === key);
  const id = idOf(turn);
  if (!$(`[data-turn="${id}"]`, criterion)) {
    const citation = $("#citation").content.cloneNode(true);
    Object.assign($("input", citation), { name: `turns-${key}`, value: id });
    const link = $("a", citation);
    Object.assign(link, { href: `${session.dataset.url}turns/${id}/`, textContent: turn.dataset.time });
    link.dataset.turn = id;
    $(".evidence", criterion).append(citation);
    changed();
  }
  form.parentElement.open = true;
  say(`Cited as evidence of ${$("legend", criterion).textContent}.`);
}

picker.addEventListener("keydown", (event) => $$(".choice", picker)[Number(event.key) - 1]?.click());
onClick("[data-do=cite]", (button) => startCitation(button.closest(".turn")));
onClick(".citation button", (button) => {
  button.parentElement.remove();
  changed();
});

function changed() {
  changes += 1;
  if (!("draft" in form.dataset)) {
    $("#saved").textContent = "Not submitted yet";
    return;
  }
  $("#rated").textContent = $$("[type=radio]:checked", form).length;
  $("#saved").textContent = "Saving…";
  saveAfter(300);
}

function saveAfter(milliseconds) {
  clearTimeout(pause);
  // One after another, so that an earlier draft cannot land last.
  pause = setTimeout(() => { saving = saving.then(saveDraft); }, milliseconds);
}

async function saveDraft() {
  const included = changes;
  const body = new FormData(form);
  body.set("action", "autosave");
  isSaving = true;
  try {
    // The buttons named "action" hide the form's property of that name.
    await post(form.getAttribute("action"), body);
  } catch (problem) {
    if (!failures++) say(problem.message);
    $("#saved").textContent = "Not saved. Trying again…";
    return saveAfter(Math.min(1000 * failures, 10_000));
  } finally {
    isSaving = false;
  }
  failures = 0;
  body.delete("was");
  form.elements.was.value = new URLSearchParams(body);
  changesSaved = included;
  $("#discard").hidden = false;
  if (changes === changesSaved) $("#saved").textContent = "Draft saved";
}

form?.addEventListener("input", changed);
form?.addEventListener("submit", (event) => {
  clearTimeout(pause);
  if (isSaving) {
    // Until the draft's answer is in, the form does not know what is stored.
    event.preventDefault();
    saving.then(() => setTimeout(() => form.requestSubmit(event.submitter)));
    return;
  }
  changesSaved = changes;
});
addEventListener("online", () => failures && saveAfter(0));
addEventListener("beforeunload", (event) => {
  const isWriting = $$(".composer textarea").some((box) => box.value);
  if (changes !== changesSaved || isWriting) event.preventDefault();
});
