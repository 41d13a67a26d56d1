// The keyboard. A letter alone only ever types, so that no word can decide anything.

import { $, element } from "./dom.js";
import { complain, tell } from "./messages.js";

const IS_MAC = navigator.platform.startsWith("Mac"); // There, Alt and a letter type another letter.
const NAMES = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };

/** Such as `Alt+T`, `Ctrl+Enter` or `↓`. */
function nameOf(event) {
  const { key, code, altKey, ctrlKey, metaKey, shiftKey } = event;
  if (altKey && ctrlKey === IS_MAC && !event.getModifierState("AltGraph"))
    return `Alt+${/^[!-~]$/.test(key) ? key.toUpperCase() : code.replace("Key", "")}`;
  if ((ctrlKey && !altKey) || metaKey) return `Ctrl+${key}`;
  return `${shiftKey && key.length > 1 ? "Shift+" : ""}${NAMES[key] ?? key}`;
}

function helpLine({ keys, help }) {
  const spelled = (name) => (IS_MAC ? name.replace("Alt", "Ctrl+Alt") : name).replace(/\+(?=.)/g, " ");
  const caps = Object.keys(keys).map((name) => element("kbd", {}, spelled(name)));
  return [element("dt", {}, ...caps), element("dd", {}, help)];
}

export class Keys {
  /** What has been typed outside any field since the last click or Enter. */
  #stray = "";
  /** What has been typed for a document that is still loading. */
  #ahead = null;

  /** Each command has `help`, and `keys` with their actions. One without an action is a field's own. */
  constructor(commands, getEditor) {
    this.actions = Object.assign({}, ...commands.map((command) => command.keys));
    this.getEditor = getEditor;
    $("keys").replaceChildren(...commands.flatMap(helpLine));
    addEventListener("keydown", (event) => this.#pressed(event), { capture: true });
    addEventListener("pointerdown", () => (this.#stray = ""));
    addEventListener("focusin", () => (this.#stray = ""));
  }

  /** Until `release`, text is kept for the next document. No key that decides is. */
  hold() {
    this.#ahead ??= { text: "", isEnded: false };
  }

  release(editor) {
    const text = this.#ahead?.text.trimStart() ?? "";
    this.#ahead = null;
    if (!text) return;
    if (!editor) return void (this.#stray = text);
    editor.enter(text);
    tell(`What you typed while this loaded is in ${editor.field.label}. It is not saved yet.`);
  }

  #pressed(event) {
    if (document.querySelector("dialog[open]") || event.isComposing || !event.key) return;
    const name = nameOf(event);
    const { target } = event;
    const takesText = target.matches("input:not([type=checkbox]), textarea, select");
    if (this.#ahead && !target.closest("nav")) return this.#keep(name, event);
    if (name.length === 1 && !Object.values(NAMES).includes(name) && !takesText && !this.#isMeant(name, target))
      return this.#strayed(name, event);
    if (name.endsWith("Enter") && this.#stray) {
      event.preventDefault();
      complain(`“${this.#stray}” was typed outside any field, so nothing was decided. Choose a field first.`);
      return void (this.#stray = "");
    }
    if (!this.actions[name] || !this.#isFree(name, target, takesText)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || /[↑↓]|Page/.test(name)) this.actions[name]();
  }

  /** Whether a character outside a field is a command, or presses a button. */
  #isMeant(name, target) {
    return !this.#stray && (name in this.actions || (name === " " && target.matches("button, input")));
  }

  /** Whether the element in focus has no use of its own for the key. */
  #isFree(name, target, takesText) {
    if (name.startsWith("Alt+") || name === "F1") return true;
    if (name === "Enter") return target === document.body;
    if (name === "Ctrl+Enter") return !target.closest("nav");
    const editor = this.getEditor();
    if (name === "Esc") return !editor;
    if (name.includes("Page")) return !target.matches("select");
    // No value starts with a question mark or a slash.
    const isUntouched = editor && target.selectionEnd - target.selectionStart === target.value.length;
    return !takesText || ("?/".includes(name) && isUntouched);
  }

  #strayed(name, event) {
    event.preventDefault();
    event.target.blur();
    this.#stray += name;
    tell("Typing outside a field does nothing. ? lists the keys.");
  }

  #keep(name, event) {
    const ahead = this.#ahead;
    if (/^(Ctrl\+[^E]|F\d)/.test(name)) return;
    event.preventDefault();
    event.stopPropagation();
    ahead.isEnded ||= Boolean(ahead.text) && /Enter|Tab/.test(name);
    if (ahead.isEnded) return;
    if (name === "Backspace") ahead.text = ahead.text.slice(0, -1);
    else if (name === event.key && name.length === 1) ahead.text += name;
  }
}
