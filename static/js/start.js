// The page that starts an evaluation: sends the form after each change, and shows the answer in place.

import { patch } from "./patch.js";

const TYPING_PAUSE = 400;
const KEEP_FILE_EVERY = 600_000; // a file is destroyed an hour after it was last used
const LONG_TEXTS = ["guidelines", "template"]; // too long for the address

const form = document.getElementById("start");
const byId = (id) => document.getElementById(id);
const secrets = new Map(); // so that a key outlasts a typo in its provider's name
const tried = new WeakMap(); // for each provider's fields, the key and address last sent
let file, typing, lastSent;
let turns = Promise.resolve();
let waiting = 0;

function complain(text) {
  Object.assign(byId("trouble"), { textContent: text, hidden: !text });
  if (text) byId("trouble").scrollIntoView({ block: "nearest" });
}

function fields(button) {
  const data = new FormData(form);
  data.delete("file");
  if (button) data.set(button.name, button.value);
  if (button?.name !== "go") form.querySelectorAll("[data-secret]").forEach(({ name }) => data.delete(name));
  return data;
}

// Requests take turns, so that each has the id of the file that came before it.
function update({ button, always, without } = {}) {
  clearTimeout(typing);
  waiting += 1;
  if (button) form.setAttribute("aria-busy", "true");
  turns = turns.then(async () => {
    const data = fields(button);
    if (without) data.delete(without);
    const state = JSON.stringify([...data].filter(([name, value]) => value && name !== "csrfmiddlewaretoken"));
    const isLeaving = (button || always || file || state !== lastSent) && (await send(data, state, button));
    waiting -= 1;
    if (button && !isLeaving) form.removeAttribute("aria-busy");
    if (!waiting) document.body.classList.remove("planning", "reading");
  });
}

async function send(data, state, button) {
  const sentFile = file;
  if (sentFile) data.set("file", sentFile);
  document.body.classList.add(sentFile ? "reading" : "planning");
  let response, page;
  try {
    response = await fetch(location.pathname, { method: "POST", body: data, headers: { "HX-Request": "true" } });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return complain("Unseat can't be reached. What you chose is still here: try again.");
  }
  if (response.headers.has("HX-Redirect")) {
    location.assign(response.headers.get("HX-Redirect"));
    return true;
  }
  if ([401, 403].includes(response.status)) return complain("You are signed out. Sign in on another tab, and then reload this one.");
  if (response.status === 413) {
    file = null;
    return complain("The file is too large. Compress it with gzip.");
  }
  if (!page.getElementById("start")) return complain("Something went wrong in Unseat. What you chose is still here: try again.");
  if (file === sentFile) file = null;
  lastSent = button ? null : state;
  show(page.getElementById("start"), button);
}

function show(newer, button) {
  const hadSample = byId("sample");
  complain("");
  patch(form, newer);
  htmx.process(form);
  for (const field of form.querySelectorAll("[data-secret]")) field.value ||= secrets.get(field.name) ?? "";
  const texts = Object.fromEntries(LONG_TEXTS.map((name) => [name, form.elements[name].value]));
  history.replaceState(texts, "", location.pathname + (form.dataset.query && `?${form.dataset.query}`));
  const fault = button && form.querySelector(".errorlist, .notice.error:not([hidden])");
  const toRead = !hadSample && byId("sample");
  (fault || toRead || (button && form.querySelector(".building")))?.scrollIntoView({ block: "center" });
  fault?.closest(".field")?.querySelector("input, select")?.focus({ preventScroll: true });
}

// A key that was just typed is tried at once, and the pickers learn its provider's models.
async function offerModels(connection) {
  const [key, address] = ["[data-secret]", "[inputmode=url]"].map((each) => connection.querySelector(each)?.value ?? "");
  const [list, status, asked] = [byId("models"), connection.querySelector("[role=status]"), `${key} ${address}`];
  if (!key || tried.get(connection) === asked) return;
  tried.set(connection, asked);
  const body = new URLSearchParams({ provider: connection.dataset.provider, api_key: key, address });
  body.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  const { models, note } = await fetch(list.dataset.more, { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ models: [], note: "" })); // names can still be typed, and starting tries the key again
  if (tried.get(connection) !== asked) return;
  const known = new Set([...list.options].map(({ value }) => value));
  list.prepend(...models.filter((name) => !known.has(name)).map((name) => new Option("", name)));
  status.textContent = note;
}

const isUnfinished = (field) => field.list?.id === "models" && /^[^/]+\/$/.test(field.value);

// Moves the cursor to the next box that must be filled in, or else to the `last` one.
async function leadOn(from, last) {
  const nextNeeded = () => {
    const boxes = [...form.querySelectorAll("#contestants input:not([type=number])")].filter((box) => box !== from && box.offsetParent);
    const empty = boxes.filter((box) => !box.value && box.id !== "id_judge" && !box.closest("[data-optional]"));
    return isUnfinished(from) ? empty.find((box) => box.closest(".connection")) : (boxes.find(isUnfinished) ?? empty[0]);
  };
  const known = nextNeeded();
  known?.focus();
  update();
  await turns; // which may bring a field for a key
  if (!known && document.activeElement === from) (nextNeeded() ?? last)?.focus();
}

function take(chosen) {
  const most = byId("id_file").dataset.most;
  if (!chosen || byId("drop").closest("[hidden]")) return;
  if (chosen.size > most) return complain(`The file is over ${(most / 1e6).toLocaleString("en")} MB. Compress it with gzip.`);
  file = chosen;
  if (form.elements.replay_set) form.elements.replay_set.value = "";
  // Privacy is chosen for each file.
  for (const choice of form.elements.privacy) choice.checked = false;
  update();
}

form.addEventListener("change", (event) => {
  const { target } = event;
  if (target.type === "file") {
    event.stopPropagation(); // the workload's name is not filled in from it
    take(target.files[0]);
    target.value = "";
  } else {
    if (target.closest(".connection")) offerModels(target.closest(".connection"));
    // Another workload brings its own judge.
    update({ without: target.name === "workload" && !form.elements.judge.value && "judge" });
  }
});

form.addEventListener("input", ({ target, inputType }) => {
  if (target.matches("[data-secret]")) {
    secrets.set(target.name, target.value);
    if (inputType !== "insertFromPaste") return;
    offerModels(target.closest(".connection"));
    return leadOn(target, form.elements.judge.value ? null : form.elements.judge);
  }
  const isHalfTyped = target.list?.id === "models"
    ? !/.\/./.test(target.value) && ![...target.list.options].some(({ value }) => value === target.value)
    : target.type !== "number" && !target.closest("#naming");
  clearTimeout(typing);
  if (!isHalfTyped) typing = setTimeout(update, TYPING_PAUSE);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { name, value } = event.submitter; // as it is now, for the plan that is on the screen
  if (!form.hasAttribute("aria-busy")) update({ button: { name, value } });
});

// A pointer's choice of privacy is final, while the arrow keys pass through each choice.
byId("privacy").addEventListener("click", ({ target, detail }) => {
  const choice = detail && target.closest("label")?.control;
  if (choice) setTimeout(() => leadOn(choice));
});

form.addEventListener("click", ({ target }) => {
  if (!target.dataset.category) return;
  form.elements.category_column.value = target.dataset.category;
  update();
});

// Enter never starts anything. It leads to the next thing that is needed.
form.addEventListener("keydown", (event) => {
  const { key, target, isComposing } = event;
  if (key !== "Enter" || isComposing || !target.matches("input:not([type=file])")) return;
  event.preventDefault();
  leadOn(target);
});

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") take(event.dataTransfer.files[0]);
  });
}

// A set that has been built asks for the page to be loaded again, which would lose the keys.
form.addEventListener("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.status === 200 && !event.detail.xhr.getResponseHeader("HX-Refresh")) return;
  event.preventDefault();
  update({ always: true });
});
addEventListener("focus", () => byId("sample") && update({ always: true }));
setInterval(() => form.querySelector(".building") && update({ always: true }), KEEP_FILE_EVERY);

const kept = LONG_TEXTS.filter((name) => history.state?.[name]);
for (const name of kept) form.elements[name].value = history.state[name];
if (kept.length) update();
