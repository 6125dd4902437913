// Each module draws its own part of the page from the state.

import "./file.js";
import "./columns.js";
import "./question.js";
import "./run.js";
import "./results.js";
import { all, notify, one } from "./dom.js";
import { refresh, watch } from "./server.js";

watch(({ file, columns, runs }) => {
  for (const part of all("#study, nav [href='#columns'], nav [href='#question']"))
    part.hidden = !columns.length;
  document.title = [runs.at(-1)?.status === "running" && "Running", file?.name, "bgms"]
    .filter(Boolean)
    .join(" · ");
});

one("#notice button").addEventListener("click", () => notify(""));
// Another tab may have changed the analysis meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
