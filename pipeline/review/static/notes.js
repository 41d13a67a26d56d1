// What is said around a row's values: why it is here, which checks fail, and its history.

import { $, button, element, fill } from "./dom.js";

const STATES = {
  reviewed: "Reviewed. You can still change it.",
  cleared: "Cleared without review. You can still change it.",
  duplicate: "Not counted: it is the same invoice as another row. Correct it if it is not.",
  other: "Not counted: its type is not one that is booked. Change the type if that is wrong.",
  rejected: "Rejected: it counts in no sum. Undo that below to bring it back.",
};

const note = (className, ...parts) => element("li", { className }, ...parts);
const link = (text, action) => button(text, action, { className: "link" });

function reasonNote({ text, paths, settled, isAboutCuts }, onGo) {
  if (isAboutCuts)
    return note(
      "doubt",
      link(text, () => $("split").click()),
    );
  return note(settled ? "settled" : "doubt", settled && "✓ ", paths.length ? link(text, () => onGo(paths)) : text);
}

export function twinText(twin) {
  if (twin.state === "duplicate") return `${twin.document} is a copy of this invoice, and is not counted.`;
  return `This may be the same invoice as ${twin.document}.`;
}

/** `news` are the decisions that colleagues have made while the row was in view. */
export function drawNotes(sheet, news) {
  const { state, reasons, copies, twins } = sheet.row;
  fill($("notes"), [
    ...news.map(({ text }) => note("news", `${text} meanwhile.`)),
    ...(state in STATES ? [note("info", STATES[state])] : []),
    ...reasons.map((reason) => reasonNote(reason, (paths) => sheet.goTo(paths))),
    ...twins.map((twin) =>
      note(
        twin.state === "duplicate" ? "info" : "doubt",
        link(twinText(twin), () => sheet.onOpen(twin.id)),
      ),
    ),
    ...(copies > 1 ? [note("info", `Filed ${copies} times and counted once. Rejecting it drops every copy.`)] : []),
  ]);
}

export function drawChecks(checks, onGo) {
  fill(
    $("checks"),
    checks.map((check) => reasonNote(check, onGo)),
  );
}

export function drawHistory(row, onUndo) {
  const when = (at) => new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const change = ({ label, old, new: now }) =>
    element("p", {}, `${label}: `, element("del", {}, old ?? "absent"), " → ", element("ins", {}, now ?? "absent"));
  const item = ({ id, text, at, changes }) => {
    const undo = button("Undo", () => onUndo(id), { className: "quiet" });
    const head = element("header", {}, element("span", {}, text), element("time", {}, when(at)), undo);
    return element("li", {}, head, ...changes.map(change));
  };
  const ids = row.history.map(({ id }) => id).join();
  if (ids !== $("history").dataset.ids) $("history").replaceChildren(...row.history.map(item));
  $("history").dataset.ids = ids;
  $("history-title").hidden = !ids;
}

/** Nothing that was drawn for one row is kept for the next, since its buttons belong to that row. */
export function clearNotes() {
  for (const id of ["notes", "checks", "history"]) $(id).replaceChildren();
  delete $("history").dataset.ids;
}
