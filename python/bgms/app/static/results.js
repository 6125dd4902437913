// The last step: why a job was refused, or its report, its download and the code that repeats it.

import { goToColumn } from "./columns.js";
import { all, fill, isStale, make, notify, one, paragraphs } from "./dom.js";
import { state, watch } from "./server.js";

const history = one("#history select");

function drawFailure(run) {
  const failure = one("#failure");
  if (!isStale(failure, run && [run.problems, run.beside])) return;
  const links = (run?.beside ?? []).map(([name]) =>
    make("button", { type: "button", onclick: () => goToColumn(name) }, name),
  );
  failure.replaceChildren(
    ...paragraphs("refusal", run?.problems ?? []),
    ...(links.length
      ? [
          make(
            "p",
            { className: "refusal" },
            "Nothing was fitted. The reason is beside: ",
            ...links,
          ),
        ]
      : []),
  );
}

function drawOutcome(run) {
  one("#outcome").hidden = !run;
  one("#earlier").hidden = run === state.runs.at(-1);
  if (!run || !isStale(one("#outcome"), run.number)) return;
  const folder = `runs/${run.number}`;
  one("#summary").textContent = `${run.file}: ${run.summary}`;
  one("#download").href = `${folder}/results.zip`;
  Object.assign(one("#open-report"), { href: `${folder}/report.html`, hidden: !run.has_report });
  Object.assign(one("#run-codebook"), {
    href: `${folder}/codebook.csv`,
    textContent: run.codebook,
  });
  one("#command").textContent = run.command;
  one("#python").textContent = run.python;
  one("#warnings").replaceChildren(
    ...paragraphs("refusal", run.problems),
    ...paragraphs("doubt", run.warnings),
  );
  // A new frame, unlike a new address in the old one, adds no step to the browser's history.
  const frames = run.has_report
    ? [make("iframe", { title: "The report", src: `${folder}/report.html` })]
    : [];
  one("#report").replaceChildren(...frames);
}

history.addEventListener("change", () =>
  drawOutcome(state.runs.find((run) => String(run.number) === history.value)),
);

for (const button of all("[data-copy]")) {
  button.addEventListener("click", () =>
    navigator.clipboard.writeText(one(`#${button.dataset.copy}`).textContent).then(
      () => (button.textContent = "Copied"),
      () => notify("The browser does not allow copying. Select the text, and copy it yourself."),
    ),
  );
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}

watch(({ runs }) => {
  const done = runs.filter((run) => run.status === "done");
  const failed = runs.find(
    (run) => run.status === "failed" && run.problems.length + run.beside.length,
  );
  const isNew = isStale(one("#history"), done.length);
  const options = done.map((run, k) => [run.number, `${k + 1}. ${run.file}: ${run.summary}`]);
  fill(history, options, isNew ? done.at(-1)?.number : history.value);
  one("#history").hidden = !(one("#summary").hidden = done.length > 1);
  one("#results").hidden = one("nav [href='#results']").hidden = !done.length && !failed;
  drawFailure(failed);
  drawOutcome(done.find((run) => String(run.number) === history.value));
});
