// The second step: the codebook, with a row for each column of the data.

import { all, counted, goTo, isStale, make, one, say, stamp } from "./dom.js";
import { drawEditor } from "./editor.js";
import { edit, send, state, watch } from "./server.js";

const [list, search, onlyDoubts, selectAll, bulk] = [
  "#rows",
  "#search",
  "#only-doubts",
  "#select-all",
  "#bulk",
].map((id) => one(id));
let rows = new Map();
let lastTicked;

const tick = (row) => one(".selected", row);
const shown = () => [...rows.values()].filter((row) => !row.hidden);
const selected = () => [...rows.keys()].filter((name) => tick(rows.get(name)).checked);
const isDoubted = (row) => Boolean(one(".doubt:not([hidden]), .refusal:not([hidden])", row));

// A longer wording, such as a whole question, would not fit beside a node.
const LONGEST_LABEL = 30;
const unlabelled = (columns) =>
  columns.filter(({ label, question }) => !label && question && question.length <= LONGEST_LABEL);

export function goToColumn(name) {
  const row = rows.get(name);
  if (row.hidden) clearFilter();
  goTo(row, "center");
}

function makeRow(name) {
  const row = stamp("#row", name).firstElementChild;
  one(".name b", row).textContent = name;
  // The editor's fields are named after their cells too.
  row.addEventListener(
    "change",
    ({ target }) => target.name && edit([name], { [target.name]: target.value }),
  );
  one(".more", row).addEventListener("click", ({ target }) => {
    const editor = one(".editor", row);
    editor.hidden = !editor.hidden;
    target.ariaExpanded = String(!editor.hidden);
    drawRow(
      row,
      state.columns.find((column) => column.name === name),
    );
  });
  tick(row).addEventListener("click", ({ shiftKey, target }) => {
    const [from, to] = [lastTicked, row].map((end) => shown().indexOf(end)).sort((a, b) => a - b);
    if (shiftKey && from >= 0)
      shown()
        .slice(from, to + 1)
        .forEach((other) => (tick(other).checked = target.checked));
    lastTicked = row;
    drawSelection();
  });
  return row;
}

function drawRow(row, column) {
  one("[name=role]", row).value = column.role;
  one("[name=type]", row).value = column.type;
  if (!one(".editor", row).hidden) drawEditor(one(".editor", row), column, selected);
  if (!isStale(row, column)) return;
  row.dataset.role = column.role;
  say(
    one(".name small", row),
    [...new Set([column.label, column.scale, column.question])].filter(Boolean).join(" · "),
  );
  say(one(".distribution small", row), column.found);
  // Long text is cut short, and shown whole on pointing.
  for (const small of all(":is(.name, .distribution) > small", row))
    small.title = small.textContent;
  const isOverruled = ["role", "levels", "missing_values"].some((cell) =>
    column.edited.includes(cell),
  );
  say(
    one(".doubt", row),
    column.doubt && (isOverruled ? "Before your change: " : "") + column.doubt,
  );
  one(".doubt", row).classList.toggle("overruled", isOverruled);
  drawBars(one(".bars", row), column.bars);
}

function drawBars(chart, bars) {
  const tallest = Math.max(...bars.map(([, count]) => count));
  const titles = bars.map(([value, count]) => `${value}: ${counted(count, "row")}`);
  chart.ariaLabel = titles.join("; ") || "No values";
  chart.replaceChildren(
    ...bars.map(([, count], k) => {
      const bar = make("span", { title: titles[k] });
      bar.style.height = count ? `max(1px, ${(100 * count) / tallest}%)` : "0";
      return bar;
    }),
  );
}

function drawSelection() {
  const count = selected().length;
  selectAll.checked = count > 0 && count === shown().length;
  selectAll.indeterminate = count > 0 && !selectAll.checked;
  bulk.hidden = !count;
  one("span", bulk).textContent = `${count} selected`;
}

/** A row that is filtered out is unselected, so that no change reaches a column out of sight. */
function filter() {
  const wanted = search.value.trim().toLowerCase();
  for (const row of rows.values()) {
    const matches = one(".name", row).textContent.toLowerCase().includes(wanted);
    row.hidden = !matches || (onlyDoubts.checked && !isDoubted(row));
    tick(row).checked &&= !row.hidden;
  }
  drawSelection();
}

function clearFilter() {
  [search.value, onlyDoubts.checked] = ["", false];
  filter();
}

one("#undo").addEventListener("click", () => {
  if (!confirm("Undo all your changes to the columns, and go back to the proposal?")) return;
  send("proposal");
  search.focus();
});
one("#use-wordings").addEventListener("click", () => {
  send("columns", ({ columns }) =>
    Object.fromEntries(
      unlabelled(columns).map(({ name, question }) => [name, { label: question }]),
    ),
  );
  search.focus();
});
search.addEventListener("input", filter);
onlyDoubts.addEventListener("change", filter);
selectAll.addEventListener("change", () => {
  shown().forEach((row) => (tick(row).checked = selectAll.checked));
  drawSelection();
});
bulk.addEventListener("change", ({ target }) => edit(selected(), { [target.name]: target.value }));
list.addEventListener("click", () => {
  all("select", bulk).forEach((menu) => (menu.value = "keep"));
  one("input", bulk).value = "";
});

watch(({ columns, runs }) => {
  const names = columns.map((column) => column.name);
  if (isStale(list, names)) {
    rows = new Map(names.map((name) => [name, makeRow(name)]));
    list.replaceChildren(...rows.values());
    clearFilter();
  }
  const refusals = new Map(runs.at(-1)?.beside);
  for (const column of columns) {
    const row = rows.get(column.name);
    drawRow(row, column);
    say(one(".refusal", row), refusals.get(column.name) ?? "");
  }
  one("#use-wordings").hidden = !unlabelled(columns).length;
  one("#undo").hidden = !columns.some((column) => column.edited.length);
  one("span", onlyDoubts.parentElement).textContent =
    `Only doubts (${[...rows.values()].filter(isDoubted).length})`;
});
