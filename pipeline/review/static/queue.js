// The list of rows, least sure first.

import { get } from "./api.js";
import { $, button, element } from "./dom.js";

const BATCH = 50;
const STATES = { reviewed: "Reviewed", cleared: "Cleared", rejected: "Rejected" };

export class Queue {
  entries = [];
  open = 0;
  #limit = BATCH;
  #current = null;
  #request = 0;

  constructor({ onOpen, onFilter, onError }) {
    this.onOpen = onOpen;
    $("search").oninput = $("everything").onchange = () => {
      this.#limit = BATCH;
      this.load().then(onFilter, onError);
    };
    $("more").onclick = () => this.#loadMore().catch(onError);
  }

  async load() {
    const request = ++this.#request;
    const query = new URLSearchParams({ search: $("search").value, limit: this.#limit });
    if ($("everything").checked) query.set("all", "");
    const { entries, found, open } = await get(`queue?${query}`);
    if (request !== this.#request) return;
    Object.assign(this, { entries, open });
    $("open-count").textContent = open.toLocaleString();
    $("more").hidden = found <= entries.length;
    $("queue").replaceChildren(...entries.map((entry) => this.#item(entry)));
    this.select(this.#current);
  }

  select(id) {
    const moved = id !== this.#current;
    this.#current = id;
    this.entries.forEach((entry, at) => {
      const node = $("queue").children[at].firstChild;
      node.ariaCurrent = String(entry.id === id);
      if (moved && entry.id === id) node.scrollIntoView({ block: "nearest" });
    });
  }

  /** The ids of the other rows, starting with the one after `id` and going round. */
  async after(id) {
    if (this.entries.at(-1)?.id === id && !$("more").hidden) await this.#loadMore();
    const ids = this.entries.map((entry) => entry.id);
    const at = ids.indexOf(id);
    return [...ids.slice(at + 1), ...ids.slice(0, Math.max(at, 0))];
  }

  #loadMore() {
    this.#limit += BATCH;
    return this.load();
  }

  #item({ id, document, vendor, total, state, reasons }) {
    const line = (className, ...parts) => element("span", { className }, ...parts);
    const why = STATES[state] ?? `${reasons[0] ?? ""}${reasons.length > 1 ? ` +${reasons.length - 1}` : ""}`;
    const node = button(null, () => this.onOpen(id), { title: [document, ...reasons].join("\n") });
    node.append(line("who", vendor ?? document), line("file", document), line("sum", total), line(`why ${state}`, why));
    return element("li", {}, node);
  }
}
