import "./keys.js";
import { follow, showFacts } from "./live.js";
import { $, on, session } from "./page.js";
import { goTo, list, reveal, settle, showPlace } from "./turns.js";

on("change", "#finder :is([type=checkbox], select)", (control) => control.form.requestSubmit());

// The totals can wrap, and only the timeline under them should stay in view.
new ResizeObserver(() => {
  const totals = $(".overview .stats");
  if (totals) $(".workspace").style.setProperty("--overview-top", `${-totals.offsetHeight - 13}px`);
}).observe($(".workspace"));

settle();
const { target, targetAt } = session.dataset;
const element = target && document.getElementById(`turn-${target}`);
if (element) reveal(element);
else if (target && list) goTo(Number(targetAt));
else showPlace();
showFacts();
follow();
