// The server holds the state. A change is sent to it, and the page draws what comes back.

import { notify } from "./dom.js";

const STOPPED = "bgms has stopped. Start it again, and open the address that it prints.";
const UNSENT = "That could not be read. Choose a file, and close it in any other program.";
const views = [];
let queue = Promise.resolve();
let waiting = 0;

export let state;

/** Call `draw` with each new state. */
export const watch = (draw) => views.push(draw);

export async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(options?.body instanceof File ? UNSENT : STOPPED);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Requests go one by one, so that a run starts after every edit that was made before it. */
function enqueue(request) {
  waiting += 1;
  document.body.ariaBusy = "true";
  queue = queue
    .then(async () => {
      let isAccepted = true;
      try {
        state = await request();
      } catch (error) {
        notify(error.message);
        isAccepted = false;
        state = await ask("state").catch((failure) => {
          notify(failure.message);
          return state;
        });
      }
      // An earlier state would undo what was just chosen.
      if (--waiting === 0) {
        document.body.ariaBusy = "false";
        if (state) views.forEach((draw) => draw(state));
      }
      return isAccepted;
    })
    .catch(reportError);
  return queue;
}

export const refresh = () => enqueue(() => ask("state"));

function post(path, query, content) {
  notify("");
  return enqueue(() => {
    const search = new URLSearchParams({ ...query, revision: state.revision });
    return ask(`${path}?${search}`, { method: "POST", ...content() });
  });
}

/** A change that depends on the state is given as a function, which gets the state in its turn. */
export const send = (path, change = {}) =>
  post(path, {}, () => ({
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(typeof change === "function" ? change(state) : change),
  }));

export const sendFile = (path, file) => post(path, { name: file.name }, () => ({ body: file }));

/** Give the same cells to the columns of these names. */
export const edit = (names, cells) =>
  send("columns", Object.fromEntries(names.map((name) => [name, cells])));
