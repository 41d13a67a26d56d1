// Elements are made here. Strings become text nodes, so a document's text is never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** A button that leaves the focus where it is, so that Enter does not press it again and a field is not left. */
export function button(text, onclick, properties = {}) {
  return element("button", { type: "button", onclick, onmousedown: keepFocus, ...properties }, text);
}

/** Elements are replaced only when their text differs, since one of them may have the focus or be half clicked. */
export function fill(parent, children) {
  const text = children.map((child) => child.textContent ?? child).join("");
  if (text !== parent.textContent) parent.replaceChildren(...children);
}

export function onEnter(input, action) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    action();
  });
}

export function keepFocus(event) {
  event.preventDefault();
}

/** Lays an element over a box that runs from 0 to 1 on the page. */
export function place(node, [x0, y0, x1, y1]) {
  const sides = { left: x0, top: y0, width: x1 - x0, height: y1 - y0 };
  for (const [side, share] of Object.entries(sides)) node.style[side] = `${100 * share}%`;
  return node;
}

/** Resolves once the browser has drawn what has changed. A hidden tab draws nothing. */
export function painted() {
  return new Promise((resolve) => (document.hidden ? resolve() : requestAnimationFrame(() => setTimeout(resolve))));
}
