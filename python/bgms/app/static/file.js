// The first step: the data file, and how it is read.

import { all, counted, fill, isStale, notify, one, paragraphs } from "./dom.js";
import { send, sendFile, watch } from "./server.js";

const [input, status, reading] = ["#file", "#file-status", "#reading"].map((id) => one(id));
const invitation = status.textContent;

function upload(file) {
  const limit = Number(input.dataset.limit);
  if (file.size > limit) {
    return notify(
      `${file.name} is larger than the ${limit / 1e6} MB that this page takes. ` +
        "Zip it if it is a text file, or save it without the columns that you do not need.",
    );
  }
  status.textContent = `Reading ${file.name}…`;
  sendFile("file", file);
}

/** Handle each file that is chosen, also the same one again. */
function onFile(chooser, handle) {
  chooser.addEventListener("change", () => {
    if (chooser.files.length) handle(chooser.files[0]);
    chooser.value = "";
  });
}

onFile(input, upload);
onFile(one("#book"), (file) => sendFile("codebook", file));

// A file can be dropped anywhere. Otherwise the browser would open it in place of the page.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    one("#drop").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    if (event.dataTransfer.files.length === 1) upload(event.dataTransfer.files[0]);
    else notify("Drop one file at a time.");
  });
}

reading.addEventListener("change", () => {
  status.textContent = "Reading the file again…";
  const given = all("select", reading).filter((menu) => menu.value);
  send("reading", Object.fromEntries(given.map((menu) => [menu.name, menu.value])));
});

watch(({ file, columns }) => {
  const size = columns.length
    ? `: ${counted(file.rows, "row")} and ${counted(columns.length, "column")}`
    : "";
  status.textContent = file ? file.name + size : invitation;
  one("#drop").classList.toggle("filled", Boolean(file));
  reading.hidden = !file;
  if (!file) return;
  const sheet = one("[name=sheet]", reading);
  fill(sheet, [["", "Automatic"], ...file.sheets.map((name) => [name, name])], "");
  sheet.parentElement.hidden = !file.sheets.length;
  for (const menu of all("select", reading)) menu.value = file.reading[menu.name] ?? "";
  if (!isStale(reading, file)) return;
  reading.open ||= Boolean(file.problem || file.sheets.length);
  one("#file-messages").replaceChildren(
    ...paragraphs("refusal", file.problem ? [file.problem] : []),
    ...paragraphs("doubt", file.notes),
  );
});
