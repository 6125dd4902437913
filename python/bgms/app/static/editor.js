// What opens below a column: its names, the order of its answers, and its codes for no answer.

import { all, isStale, notify, one, say, set, stamp } from "./dom.js";
import { send } from "./server.js";

const isMissing = (answer) => answer.codes.length > 0;
const canBeOrdered = (column) => column.has_labels && !column.has_more_answers;

/** The answers from low to high. A level that nobody chose is still a step between its neighbours. */
function order(column) {
  const key = (text) => text.toLowerCase();
  const listed = new Set(column.levels.map(key));
  const others = column.answers.filter(
    (answer) => !isMissing(answer) && !listed.has(key(answer.text)),
  );
  return [...column.levels, ...others.map((answer) => answer.text)];
}

/** The codes for no answer that no row of the table of answers stands for. */
const otherCodes = (column) =>
  column.missing_values.filter(
    (code) => !column.answers.some((answer) => answer.codes.includes(code)),
  );

function moved(column, text, step) {
  const levels = order(column);
  const from = levels.findIndex((level) => level.toLowerCase() === text.toLowerCase());
  levels.splice(Math.max(from + step, 0), 0, ...levels.splice(from, 1));
  return { levels };
}

function marked(column, text, isNoAnswer) {
  const { codes } = column.answers.find((answer) => answer.text === text);
  const rest = column.missing_values.filter((code) => !codes.includes(code));
  const levels = column.levels.filter((level) => level.toLowerCase() !== text.toLowerCase());
  if (isNoAnswer)
    return { missing_values: [...rest, text], levels: levels.length > 1 ? levels : [] };
  // Nobody has said where the answer belongs, so an order that lacks it must be given again.
  return { missing_values: rest, levels: [] };
}

/** Change the column by a function of it as it is once all earlier changes are made. */
const change = (name, cellsFrom, targets = [name]) =>
  send("columns", ({ columns }) => {
    const cells = cellsFrom(columns.find((column) => column.name === name));
    return Object.fromEntries(targets.map((target) => [target, cells]));
  });

function build(editor, name, selected) {
  editor.append(stamp("#editor"));
  const on = (selector, handle) => one(selector, editor).addEventListener("click", handle);
  on(".confirm", () => change(name, (column) => ({ levels: order(column) })));
  on(".reverse", () => change(name, (column) => ({ levels: order(column).reverse() })));
  on(".copy", () => {
    if (selected().length)
      change(name, ({ levels, missing_values }) => ({ levels, missing_values }), selected());
    else notify("First tick the columns that should get this order and these codes for no answer.");
  });
  one(".other-codes input", editor).addEventListener("change", ({ target }) => {
    const typed = target.value
      .split(";")
      .map((code) => code.trim())
      .filter(Boolean);
    change(name, ({ answers }) => ({
      missing_values: [...answers.flatMap((answer) => answer.codes), ...typed],
    }));
  });
}

function answerRow(name, { text, count, codes }) {
  const row = stamp("#answer", text).firstElementChild;
  one("th", row).textContent = text;
  one(".count", row).textContent = count.toLocaleString("en");
  row.classList.toggle("missing", (one("input", row).checked = codes.length > 0));
  one("input", row).addEventListener("change", ({ target: { checked } }) =>
    change(name, (column) => marked(column, text, checked)),
  );
  one(".up", row).addEventListener("click", () =>
    change(name, (column) => moved(column, text, -1)),
  );
  one(".down", row).addEventListener("click", () =>
    change(name, (column) => moved(column, text, 1)),
  );
  return row;
}

function status(column) {
  if (column.has_more_answers)
    return `Only the ${column.has_labels ? "commonest answers" : "lowest and highest values"} are listed.`;
  if (column.levels.length) return `From low to high: ${column.levels.join(" < ")}.`;
  return column.has_labels
    ? "No order is set. If the answers have one, put the lowest on top."
    : "";
}

/** `selected` gives the names of the columns that are ticked. */
export function drawEditor(editor, column, selected) {
  if (!editor.childElementCount) build(editor, column.name, selected);
  for (const field of all("[name]", editor)) set(field, column[field.name]);
  set(one(".other-codes input", editor), otherCodes(column).join("; "));
  editor.classList.toggle("orderable", canBeOrdered(column));
  say(one(".status", editor), status(column));
  const body = one("tbody", editor);
  if (!isStale(body, column.answers)) return;
  const focused = body.contains(document.activeElement) && document.activeElement.ariaLabel;
  body.replaceChildren(...column.answers.map((answer) => answerRow(column.name, answer)));
  all("[aria-label]", body)
    .find((control) => control.ariaLabel === focused)
    ?.focus();
}
