// What the page tells the reviewer: at its foot, or in place of a document.

import { $ } from "./dom.js";

let timer;

export function tell(text, { canUndo = false, isError = false } = {}) {
  Object.assign($("toast"), { hidden: false, className: isError ? "error" : "" }).firstChild.textContent = text;
  $("undo").hidden = !canUndo;
  clearTimeout(timer);
  timer = setTimeout(() => ($("toast").hidden = true), isError ? 15000 : 4000);
}

export function complain(error) {
  tell(error.message ?? error, { isError: true });
}

export function sayInstead(title, text) {
  $("empty").firstChild.textContent = title;
  $("empty").lastChild.textContent = text;
}
