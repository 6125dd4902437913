"use strict";

// The page's text is only ever read and set as text, so that a user's names cannot become markup.

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isNumber = heading.classList.contains("number");
  const current = heading.getAttribute("aria-sort");
  const descends = current ? current === "ascending" : isNumber;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = isNumber ? (a, b) => (a > b) - (a < b) : collator.compare;
  const keyed = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: isNumber ? Number(cell.dataset.key) : cell.textContent };
  });
  // An empty cell comes last in either direction.
  keyed.sort(
    (a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || (descends ? -1 : 1) * compare(a.key, b.key),
  );
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
}

function filter(controls) {
  const wanted = controls.querySelector("input").value.trim().toLowerCase();
  const verdict = controls.querySelector("select").value;
  const rows = Array.from(controls.parentElement.querySelector("tbody").rows);
  for (const row of rows) {
    const isNamed = [0, 1].some((end) => row.cells[end].textContent.toLowerCase().includes(wanted));
    row.hidden = !(isNamed && row.lastElementChild.textContent.startsWith(verdict));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  controls.querySelector("output").textContent = `${shown} of ${rows.length} pairs`;
}

function showTip(event) {
  const tip = document.getElementById("tip");
  const row = document.getElementById(event.target.dataset?.row);
  tip.hidden = !row;
  if (!row) return;
  const headings = row.closest("table").tHead.rows[0].cells;
  const element = (tag, cell) => Object.assign(document.createElement(tag), { textContent: cell.textContent });
  tip.replaceChildren(
    ...Array.from(row.cells).flatMap((cell) => [element("dt", headings[cell.cellIndex]), element("dd", cell)]),
  );
  const beside = (pointer, size, room) => Math.max(pointer + 14 + size < room ? pointer + 14 : pointer - 14 - size, 0);
  tip.style.left = "0";
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
for (const controls of document.querySelectorAll(".filters")) {
  controls.addEventListener("input", () => filter(controls));
  filter(controls);
}
document.addEventListener("pointermove", showTip);
document.addEventListener("pointerdown", showTip);
