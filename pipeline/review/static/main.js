// Ties the queue, the viewer and the sheet together, and sends the decisions.

import { get, post } from "./api.js";
import { $, keepFocus } from "./dom.js";
import { Queue } from "./queue.js";
import { Sheet } from "./sheet.js";
import { askForParts } from "./split.js";
import { Viewer } from "./viewer.js";

/** After this many rows that a colleague has finished, it is quicker to read all decisions again. */
const MOST_PASSED = 20;

const main = document.querySelector("main");
/** This tab's decisions, for undo. */
const made = [];
let sheet = null;
let work = Promise.resolve();
let pending = 0;
let toastTimer;

const viewer = new Viewer({
  isPicking: () => Boolean(sheet?.active),
  onPick: ({ text, ...place }) => sheet.active?.enter(text, place),
  onPoint: (editor) => (editor ? editor.input.focus() : tell("Choose a field first, then click its words.")),
});
const queue = new Queue({ onOpen: visit, onError: complain, onFilter: () => run(() => sheet || showFirst(ids())) });
const ids = () => queue.entries.map((entry) => entry.id);

/** Tasks run one after another, so decisions are stored in the order in which they were made. */
function run(task) {
  pending++;
  document.body.ariaBusy = "true";
  work = work
    .then(task)
    .catch(complain)
    .finally(() => (document.body.ariaBusy = String(--pending > 0)));
}

/** A task about the row in view. A key pressed twice does not decide about the next row unseen. */
function onRow(task) {
  const meant = sheet?.isShown && sheet;
  if (meant) run(() => sheet === meant && task());
}

function tell(text, { isError = false, canUndo = false } = {}) {
  Object.assign($("toast"), { hidden: false, className: isError ? "error" : "" }).firstChild.textContent = text;
  $("undo").hidden = !canUndo;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), isError ? 15000 : 6000);
}

function complain(error) {
  tell(error.message, { isError: true });
}

async function show(row) {
  if (sheet) sheet.isClosed = true;
  sheet = null;
  main.hidden = !row;
  $("empty").hidden = Boolean(row);
  queue.select(row?.id);
  if (!row) {
    if (queue.open) return sayInstead("Nothing matches the search", "Clear it to see the rest of the queue.");
    return sayInstead("All done", "Nothing needs review. Refresh looks for new results.");
  }
  $("document").textContent = $("document").title = row.document;
  for (const id of ["confirm", "duplicate", "not-invoice"]) $(id).disabled = row.state === "rejected";
  $("split").disabled = row.state === "rejected" || row.filePages[1] === 1;
  const drawn = viewer.open(row);
  sheet = new Sheet(row, viewer, { onSave: save, onUndo: undo, onOpen: visit, onError: complain });
  await drawn;
  sheet.isShown = true;
}

function sayInstead(title, text) {
  $("empty").firstChild.textContent = title;
  $("empty").lastChild.textContent = text;
}

/** Shows the first of these rows, or else of the queue, that a colleague has not finished meanwhile. */
async function showFirst(candidates) {
  for (const id of [...new Set([...candidates, ...ids()])].slice(0, MOST_PASSED)) {
    const row = await get(`rows/${id}`);
    if (row.state === "open" || $("everything").checked) return show(row);
    await queue.load();
  }
  if (!queue.entries.length) return show(null);
  await post("reload");
  await queue.load();
  return showFirst([]);
}

/** Leaves the field, which saves it, and then asks before dropping what could not be saved. */
function leave(task) {
  document.activeElement.blur();
  run(() => (!sheet?.isEdited || confirm("Some changes are not saved. Leave them?")) && task());
}

function visit(id) {
  leave(async () => show(await get(`rows/${id}`)));
}

function step(forward) {
  leave(async () => {
    const others = await queue.after(sheet?.row.id);
    if (others.length) await showFirst(forward ? others : others.reverse());
  });
}

async function send(id, action, body) {
  const reviewer = $("reviewer").value.trim();
  if (!reviewer) throw new Error("Type your name at the bottom left first.");
  return post(`rows/${id}/${action}`, { reviewer, ...body });
}

/** Stores a decision about the row in view, and returns the row as it is then. */
async function decide(action, body, message) {
  const { id } = sheet.row;
  try {
    const { decision, row } = await send(id, action, { stamps: sheet.stamps, ...body });
    made.push({ row: id, decision });
    tell(message, { canUndo: true });
    return row;
  } catch (error) {
    if (error.row?.id === id && error.row.state !== "rejected") sheet.update(error.row);
    else if (error.row) await Promise.all([show(error.row), queue.load()]);
    throw error;
  }
}

async function store(block) {
  await Promise.all(block.editors.map((editor) => editor.settle()));
  const isHalfTyped = block.editors.some((editor) => editor.isActive && editor.isEdited);
  if (!block.isEdited || !block.isSettled || isHalfTyped) return;
  const { entry, done } = block.change();
  const row = await decide("correct", { changes: { [block.name]: entry } }, `Saved ${block.label}`);
  done(sheet.dataOf(block, row));
  sheet.update(row);
  await queue.load();
}

function save(block) {
  run(() => block.sheet === sheet && store(block));
}

async function finish(action, body, verb) {
  const next = await queue.after(sheet.row.id);
  await decide(action, body, `${verb} ${sheet.row.document}`);
  await queue.load();
  await showFirst(next);
}

function confirmRow() {
  // What the reviewer saw when pressing the key. A save that is still under way may bring a colleague's changes.
  const seen = sheet?.blocks.filter((block) => !block.isEdited).map((block) => [block.name, block.stamp]);
  document.activeElement.blur();
  onRow(async () => {
    for (const block of sheet.blocks) await store(block);
    const open = sheet.blocks.find((block) => !block.isSettled || block.isEdited);
    const stamps = { ...sheet.stamps, ...Object.fromEntries(seen) };
    if (!open) return finish("correct", { confirm: true, stamps }, "Confirmed");
    open.editors.find((editor) => !editor.isSettled)?.input.focus();
    throw new Error(`Settle ${open.label} before you confirm.`);
  });
}

function reject(reason) {
  document.activeElement.blur();
  onRow(() => finish("reject", { reason }, "Rejected"));
}

function split() {
  onRow(() =>
    askForParts(sheet.row, (parts) =>
      onRow(async () => {
        const row = await decide("split", { parts }, `Split into ${parts.length} invoices`);
        await queue.load();
        await show(await get(`rows/${row.sha256}/${parts[0].join("-")}`));
      }),
    ),
  );
}

function undo(chosen) {
  leave(async () => {
    const target = chosen ?? made.pop();
    if (!target) return tell("Nothing to undo here. Earlier decisions are in each document's history.");
    const { row } = await send(target.row, "undo", { decision: target.decision });
    const at = made.findIndex((other) => other.decision === target.decision);
    if (at >= 0) made.splice(at, 1);
    tell("Undone");
    await queue.load();
    await show(row);
  });
}

function reload() {
  leave(async () => {
    tell("Looking for new results…");
    await post("reload");
    await queue.load();
    await showFirst(sheet ? [sheet.row.id] : []);
    tell("Up to date");
  });
}

const BUTTONS = {
  confirm: confirmRow,
  duplicate: () => reject("duplicate"),
  "not-invoice": () => reject("not_invoice"),
  split,
  reload,
  skip: () => step(true),
  undo: () => undo(),
  help: () => $("help-dialog").showModal(),
  "help-close": () => $("help-dialog").close(),
};
const press = (id) => () => sheet && $(id).click();
const KEYS = {
  // These two only choose their button, so that a word typed outside a field rejects nothing.
  d: () => $("duplicate").focus(),
  n: () => $("not-invoice").focus(),
  escape: () => document.activeElement.blur(),
  enter: press("confirm"),
  s: press("split"),
  r: press("turn"),
  "+": press("zoom-in"),
  "=": press("zoom-in"),
  "-": press("zoom-out"),
  0: press("zoom-fit"),
  arrowleft: press("page-back"),
  arrowright: press("page-on"),
  j: () => step(true),
  k: () => step(false),
  u: BUTTONS.undo,
  e: () => sheet?.focusDoubt(),
  "?": BUTTONS.help,
};

function pressed(event) {
  const key = event.key.toLowerCase();
  const command = event.ctrlKey || event.metaKey;
  const isTaken = event.target.matches(`input:not(#everything), textarea${key === "enter" ? ", button" : ""}`);
  if (document.querySelector("dialog[open]") || event.altKey || !(key in KEYS)) return;
  if (command ? key !== "enter" : isTaken) return;
  event.preventDefault();
  if (!event.repeat) KEYS[key]();
}

for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = action;
for (const node of document.querySelectorAll("button")) node.onmousedown = keepFocus;
$("reviewer").onchange = () => sessionStorage.setItem("reviewer", $("reviewer").value);
addEventListener("keydown", pressed);
addEventListener("beforeunload", (event) => sheet?.isEdited && event.preventDefault());

run(async () => {
  try {
    const about = await get("about");
    document.title = `Review ${about.dest}`;
    $("reviewer").value = sessionStorage.getItem("reviewer") ?? about.reviewer;
    await queue.load();
    await showFirst([]);
  } catch (error) {
    sayInstead("The review cannot start", error.message);
  }
});
