// Gives the buttons and the keys their meaning, and starts the page.

import { get, post } from "./api.js";
import { Decisions } from "./decisions.js";
import { $, keepFocus, onEnter } from "./dom.js";
import { Keys } from "./keys.js";
import { forgetOtherThan, recall, remember } from "./memory.js";
import { sayInstead, tell } from "./messages.js";
import { isUnderWay, meanwhile } from "./tasks.js";
import { Workplace } from "./workplace.js";

const onRow = (action) => () => place.sheet && action(place.sheet);
const press = (id) => onRow(() => $(id).click());
const choose = (id) => onRow(() => $(id).focus());
const goTo = (path) => onRow((sheet) => sheet.goTo([path]));
const scroll = (share) => onRow(() => place.viewer.scroll(share));
const search = () => $("search").select();
const help = () => $("help-dialog").showModal();

const COMMANDS = [
  { help: "Accept the field and go to the next doubt. After the last: confirm", keys: { Enter: press("confirm") } },
  { help: "Confirm, even from a field", keys: { "Ctrl+Enter": press("confirm") } },
  { help: "Take a rival value. Outside a field: scroll", keys: { "↓": scroll(0.15), "↑": scroll(-0.15) } },
  { help: "Save the field and go to the next", keys: { Tab: null } },
  { help: "Leave the field as it was", keys: { Esc: () => document.activeElement.blur() } },
  { help: "Go to the first doubt", keys: { "Alt+E": onRow((sheet) => sheet.goToDoubt()) } },
  {
    help: "Go to the vendor, invoice number, date, total",
    keys: {
      "Alt+V": goTo("vendor_name"),
      "Alt+I": goTo("invoice_number"),
      "Alt+A": goTo("date"),
      "Alt+T": goTo("total"),
    },
  },
  {
    help: "Go to the type, currency, tax, line items",
    keys: { "Alt+Y": goTo("document_type"), "Alt+C": goTo("currency"), "Alt+X": goTo("tax"), "Alt+L": goTo("items") },
  },
  { help: "Show or hide the empty fields", keys: { "Alt+M": press("unfold") } },
  { help: "Scroll, and on to the next page", keys: { PageDown: scroll(0.8), PageUp: scroll(-0.8) } },
  { help: "Next and previous page", keys: { "Shift+PageDown": press("page-on"), "Shift+PageUp": press("page-back") } },
  { help: "The same, outside a field", keys: { "→": press("page-on"), "←": press("page-back") } },
  {
    help: "Zoom in, zoom out, fit, turn",
    keys: {
      "Alt++": press("zoom-in"),
      "Alt+=": press("zoom-in"),
      "Alt+-": press("zoom-out"),
      "Alt+0": press("zoom-fit"),
      "Alt+R": press("turn"),
    },
  },
  { help: "Next and previous document", keys: { "Alt+J": () => place.step(1), "Alt+K": () => place.step(-1) } },
  { help: "Search", keys: { "/": search, "Alt+F": search } },
  { help: "Next suspected duplicate, or none", keys: { "Alt+B": onRow(() => place.twin.next()) } },
  {
    help: "Then Enter: reject as a duplicate, or as not an invoice",
    keys: { "Alt+D": choose("duplicate"), "Alt+N": choose("not-invoice") },
  },
  { help: "Split the file into invoices, or change its cuts", keys: { "Alt+S": press("split") } },
  { help: "Undo your last decision", keys: { "Alt+U": () => decisions.undo() } },
  { help: "This list", keys: { "?": help, F1: help } },
];

const BUTTONS = {
  confirm: () => decisions.confirm(),
  duplicate: () => decisions.reject("duplicate"),
  "not-invoice": () => decisions.reject("not_invoice"),
  split: () => decisions.split(),
  skip: () => place.step(1),
  undo: () => decisions.undo(),
  unfold: () => place.sheet.unfold(),
  reload,
  "page-back": () => place.viewer.leaf(-1),
  "page-on": () => place.viewer.leaf(1),
  "zoom-in": () => place.viewer.zoom(1),
  "zoom-out": () => place.viewer.zoom(-1),
  "zoom-fit": () => place.viewer.zoom(0),
  turn: () => place.viewer.turn(),
  help,
  "help-close": () => $("help-dialog").close(),
};

function reload() {
  place.leave(async () => {
    await meanwhile("Looking for new results…", post("reload"));
    if (place.sheet) await place.open(place.sheet.row.id);
    tell("Up to date");
  });
}

/** The second half of a double click would land on the next line or document. Only the viewer's tools take it. */
function dropSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button") || event.target.closest(".tools")) return;
  event.stopPropagation();
}

const about = await get("about").catch((error) => {
  sayInstead("The review cannot start", error.message);
  throw error;
});
forgetOtherThan(about.dest);
const place = new Workplace(new Keys(COMMANDS, () => place.sheet?.active), {
  onSave: (block) => decisions.save(block),
  onUndo: (decision) => decisions.undo(decision),
  onOpen: (id) => place.visit(id),
});
const decisions = new Decisions(place);

document.title = `Review ${about.dest}`;
$("reviewer").value = recall("reviewer") ?? about.reviewer;
$("reviewer").oninput = () => remember("reviewer", $("reviewer").value);
onEnter($("reviewer"), () => ($("reviewer").blur(), place.sheet?.goToDoubt()));
for (const [id, action] of Object.entries(BUTTONS)) $(id).onclick = action;
for (const node of document.querySelectorAll("button")) node.onmousedown = keepFocus;
addEventListener("click", dropSecondClick, { capture: true });
addEventListener("beforeunload", (event) => (place.sheet?.isEdited || isUnderWay()) && event.preventDefault());
place.depart(() => place.start());
