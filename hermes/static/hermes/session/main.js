import "./keys.js";
import { follow, showFacts } from "./live.js";
import { $, on, session } from "./page.js";
import { goTo, list, listen, returnTo, reveal, settle, showPlace } from "./turns.js";

on("change", "#finder :is([type=checkbox], select)", (control) => control.form.requestSubmit());

// The totals can wrap, and only the timeline under them should stay in view.
new ResizeObserver(() => {
  const totals = $(".overview .stats");
  const { style } = $(".workspace");
  if (totals) style.setProperty("--overview-top", `${-totals.offsetHeight - 13}px`);
  if (totals) style.setProperty("--timeline-height", `${$(".timeline").offsetHeight + 13}px`);
}).observe($(".workspace"));

listen();
settle();
const { target, targetAt } = session.dataset;
const element = target && document.getElementById(`turn-${target}`);
if (list && history.state?.place) returnTo(history.state.place);
else if (element) reveal(element);
else if (target && list) goTo(Number(targetAt));
else showPlace();
showFacts();
follow();
