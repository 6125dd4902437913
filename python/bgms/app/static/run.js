// The bar that says what will be fitted, starts the job, follows it and cancels it.

import { goToColumn } from "./columns.js";
import { goTo, notify, one } from "./dom.js";
import { ask, refresh, send, state, watch } from "./server.js";

const [plan, run, cancel] = ["#plan", "#run", "#cancel"].map((id) => one(id));
let followed = null;

function drawProgress({ task, share, seconds }) {
  const text = task[0].toUpperCase() + task.slice(1);
  if (one("#task").textContent !== text) one("#task").textContent = text;
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  one("#clock").textContent = share === null ? clock : `${Math.floor(100 * share)}% · ${clock}`;
  // A bar with no value would be animated, at the cost of the job's processor time.
  one("progress").value = share ?? 0;
  one("progress").classList.toggle("uncounted", share === null);
}

/** The server answers a request for progress after a moment, or as soon as the job ends. */
async function follow(number) {
  followed = number;
  try {
    let progress;
    while ((progress = await ask(`runs/${number}/progress`)).status === "running")
      drawProgress(progress);
  } catch (error) {
    notify(error.message);
    followed = null;
    return;
  }
  await refresh();
  followed = null;
  showEnd();
}

/** Go to the results, or to the first column that was refused, unless the user is at work. */
function showEnd() {
  const { status, beside } = state.runs.at(-1) ?? {};
  if (status === "cancelled") run.focus({ preventScroll: true });
  else if (document.activeElement.matches("input, select")) return;
  else if (beside?.length) goToColumn(beside[0][0]);
  else goTo(one("#results"));
}

run.addEventListener("click", async () => {
  if (!(await send("runs"))) return;
  if (state.runs.at(-1).status === "running") cancel.focus({ preventScroll: true });
  else showEnd();
});
// The second click of a double click on Run would land here.
cancel.addEventListener("click", ({ detail }) => {
  if (detail < 2)
    ask(`runs/${state.runs.at(-1).number}/cancel`, { method: "POST" }).then(drawProgress, (error) =>
      notify(error.message),
    );
});

watch((state) => {
  const last = state.runs.at(-1);
  const isRunning = last?.status === "running";
  plan.hidden = run.hidden = isRunning;
  one("#progress").hidden = cancel.hidden = !isRunning;
  const before =
    { cancelled: "Cancelled. ", failed: "Not fitted: see the message in red. " }[last?.status] ??
    "";
  const isMended = last?.status === "failed" && !last.beside.length && !last.problems.length;
  plan.textContent = state.plan
    ? state.plan.obstacle || (isMended ? "" : before) + state.plan.summary
    : "";
  plan.classList.toggle("obstacle", Boolean(state.plan?.obstacle));
  if (!isRunning) return;
  drawProgress(last);
  if (followed !== last.number) follow(last.number);
});
