// Small helpers. Names and labels reach the page only as text nodes and attribute values.

export const one = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A copy of a template. Each control with a data-label is named after the `subject`. */
export function stamp(template, subject) {
  const copy = one(template).content.cloneNode(true);
  for (const control of all("[data-label]", copy)) {
    control.setAttribute("aria-label", `${control.dataset.label} ${subject}`);
  }
  return copy;
}

/** Show the text, or hide the element if there is none. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

export const paragraphs = (className, texts) => texts.map((text) => make("p", { className }, text));

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const drawn = new WeakMap();

/** Whether `data` differ from those last drawn in `element`. Drawing anew would lose the focus. */
export function isStale(element, data) {
  const [before, now] = [drawn.get(element), JSON.stringify(data)];
  drawn.set(element, now);
  return before !== now;
}

/** Fill a menu with [value, text] pairs. */
export function fill(select, options, chosen) {
  if (isStale(select, options)) {
    select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  }
  select.value = chosen;
}

/** Set a control, unless it holds text that is being typed. */
export function set(control, value) {
  if (control.type === "checkbox") control.checked = value;
  else if (control.type === "radio") control.checked = control.value === value;
  else if (control.type !== "text" || control !== document.activeElement) control.value = value;
}

export function goTo(element, block = "start") {
  element.scrollIntoView({ block });
  element.focus({ preventScroll: true });
}

export function notify(text) {
  one("#notice").hidden = !text;
  one("#notice span").textContent = text;
}
