// The third step: the question and its settings. Its menus of columns are views of their roles.

import { all, counted, fill, isStale, make, one, set } from "./dom.js";
import { edit, send, watch } from "./server.js";

const section = one("#question");
const withRole = (columns, role) => columns.filter((column) => column.role === role);
const names = (columns) => columns.map((column) => [column.name, column.name]);

/** A column that loses its role gets its former one, as arrow keys choose each column they pass. */
const released = (column) => ({ role: column.former_role });

/** Give the role to this column alone, or to none. */
const assign = (role, name) =>
  send("columns", ({ columns }) =>
    Object.fromEntries([
      ...withRole(columns, role).map((column) => [column.name, released(column)]),
      ...(name ? [[name, { role }]] : []),
    ]),
  );

function drawTicks(fieldset, ticks) {
  const box = one(".ticks", fieldset);
  fieldset.hidden = !ticks.length;
  if (
    isStale(
      box,
      ticks.map(({ value, text }) => [value, text]),
    )
  ) {
    box.replaceChildren(
      ...ticks.map(({ value, text }) =>
        make("label", { className: "tick" }, make("input", { type: "checkbox", value }), text),
      ),
    );
  }
  all("input", box).forEach((input, k) => (input.checked = ticks[k].checked));
}

/**
 * A text field for each group, with what the results are to call it. That of a group which is left
 * out is only hidden, since drawing the fields anew would lose what is being typed in another.
 */
function drawNames(fieldset, labels, { group_names, skipped_groups }) {
  const box = one(".ticks", fieldset);
  fieldset.hidden = !labels.length;
  if (isStale(box, labels)) {
    box.replaceChildren(
      ...labels.map((placeholder) =>
        make(
          "label",
          { className: "tick" },
          `${placeholder}:`,
          make("input", { type: "text", placeholder, ariaLabel: `Name of group ${placeholder}` }),
        ),
      ),
    );
  }
  const names = new Map(Object.entries(group_names));
  for (const input of all("input", box)) {
    set(input, names.get(input.placeholder) ?? "");
    input.parentElement.hidden = skipped_groups.includes(input.placeholder);
  }
}

section.addEventListener("change", ({ target }) => {
  if (target.name)
    send("choices", {
      [target.name]: target.type === "checkbox" ? target.checked : target.value.trim(),
    });
  else if (target.dataset.role) assign(target.dataset.role, target.value);
});
one("#groups").addEventListener("change", () =>
  send("choices", {
    skipped_groups: all("#groups input:not(:checked)").map((input) => input.value),
  }),
);
one("#group-names").addEventListener("change", ({ target }) =>
  send("choices", ({ choices }) => ({
    group_names: { ...choices.group_names, [target.placeholder]: target.value.trim() },
  })),
);
one("#add-moderator").addEventListener("click", () => {
  const name = one("#moderator").value;
  if (name) edit([name], { role: "moderator" });
});
one("#moderators").addEventListener("change", ({ target: { value: name } }) => {
  one("#moderator").focus();
  send("columns", ({ columns }) => ({
    [name]: released(columns.find((column) => column.name === name)),
  }));
});

watch(({ columns, choices }) => {
  for (const control of all("[name]", section)) set(control, choices[control.name]);
  for (const part of all("[data-for]", section))
    part.hidden = !part.dataset.for.split(" ").includes(choices.question);
  for (const menu of all("[data-role]", section)) {
    fill(
      menu,
      [["", "None"], ...names(columns)],
      withRole(columns, menu.dataset.role)[0]?.name ?? "",
    );
  }

  const [group] = withRole(columns, "group");
  const groups =
    group && !group.has_more_answers ? group.answers.filter((answer) => !answer.codes.length) : [];
  drawTicks(
    one("#groups"),
    groups.map(({ text, count }) => ({
      value: text,
      text: `${text} (${counted(count, "row")})`,
      checked: !choices.skipped_groups.includes(text),
    })),
  );
  drawNames(
    one("#group-names"),
    groups.map(({ text }) => text),
    choices,
  );

  const moderators = withRole(columns, "moderator");
  const others = columns.filter((column) => !moderators.includes(column));
  const chosen = others.find((column) => column.name === one("#moderator").value)?.name ?? "";
  fill(one("#moderator"), [["", "Choose a column"], ...names(others)], chosen);
  drawTicks(
    one("#moderators"),
    moderators.map(({ name }) => ({ value: name, text: name, checked: true })),
  );
  one("#product").hidden = moderators.length !== 2;
});
