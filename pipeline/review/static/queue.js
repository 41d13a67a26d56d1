// The list of rows, least sure first, with its search and filters.

import { get } from "./api.js";
import { $, button, element, fill, onEnter } from "./dom.js";
import { recall, remember } from "./memory.js";
import { complain } from "./messages.js";

const BATCH = 50;
const STATES = {
  reviewed: "Reviewed",
  cleared: "Cleared",
  rejected: "Rejected",
  duplicate: "A copy, not counted",
  other: "No invoice, not counted",
};
const CHOICES = { reason: "Any reason", vendor: "Any vendor" };

export class Queue {
  entries = [];
  open = 0;
  /** The rows that colleagues have in view, each with its reviewer. */
  taken = {};
  #limit = recall("limit") ?? BATCH;
  #current = null;
  #request = 0;
  #drawn = "";

  constructor({ onOpen, onFilter }) {
    this.onOpen = onOpen;
    const { search = "", finished = false, ...chosen } = recall("filter") ?? {};
    [$("search").value, $("finished").checked] = [search, finished];
    for (const name in CHOICES) $(name).append(new Option("", chosen[name] ?? ""));
    $("filters").oninput = () => {
      this.#limit = BATCH;
      remember("filter", this.filter);
      onFilter();
    };
    onEnter($("search"), () => this.#openFirst().catch(complain));
    $("more").onclick = () => this.#loadMore().catch(complain);
  }

  get filter() {
    const [search, reason, vendor] = ["search", "reason", "vendor"].map((id) => $(id).value);
    return { search, reason, vendor, finished: $("finished").checked };
  }

  /** Whether finished rows are listed too. */
  get isBrowsing() {
    return this.filter.finished || Boolean(this.filter.search.trim());
  }

  async load() {
    const request = ++this.#request;
    remember("limit", this.#limit);
    const answer = await get(`queue?${new URLSearchParams({ ...this.filter, limit: this.#limit })}`);
    if (request !== this.#request) return;
    const { entries, found, open, reasons, vendors } = answer;
    Object.assign(this, { entries, open });
    $("open-count").textContent = open.toLocaleString();
    $("more").hidden = found <= entries.length;
    this.#offer("reason", reasons);
    this.#offer("vendor", vendors);
    const drawn = JSON.stringify([entries, this.taken]);
    if (drawn !== this.#drawn) $("queue").replaceChildren(...entries.map((entry) => this.#item(entry)));
    this.#drawn = drawn;
    this.select(this.#current);
    if (!$("more").hidden && entries.slice(-10).some(({ id }) => id === this.#current)) await this.#loadMore();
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

  /** The id of the next listed row in either direction that no colleague has in view, going round. */
  beside(id, step) {
    const ids = this.entries.map((entry) => entry.id).filter((other) => other === id || !(other in this.taken));
    const at = ids.indexOf(id);
    return ids.at(at < 0 ? 0 : (at + step) % ids.length);
  }

  async #openFirst() {
    await this.load();
    if (this.entries.length) this.onOpen(this.entries[0].id);
  }

  #loadMore() {
    this.#limit += BATCH;
    return this.load();
  }

  /** A choice stays when its last row is finished. */
  #offer(name, choices) {
    const { value, text } = $(name).selectedOptions[0];
    const options = choices.map((choice) => new Option(`${choice.text} (${choice.count})`, choice.value));
    const isGone = value && !choices.some((choice) => choice.value === value);
    const gone = isGone ? [new Option((text || value).replace(/( \(\d+\))?$/, " (0)"), value)] : [];
    fill($(name), [new Option(CHOICES[name], ""), ...gone, ...options]);
    $(name).value = value;
  }

  #item({ id, document, vendor, number, date, total, state, reasons }) {
    const line = (className, text) => element("span", { className }, text);
    const more = reasons.length > 1 ? ` +${reasons.length - 1}` : "";
    const why = id in this.taken ? line("why", `Open with ${this.taken[id] || "a colleague"}`) : null;
    const node = button(null, () => this.onOpen(id), { title: [document, ...reasons].join("\n") });
    node.append(
      ...[line("who", vendor ?? document), line("sum", total), line("number", number), line("date", date)],
      line("file", document),
      why ?? line(`why ${state}`, STATES[state] ?? `${reasons[0] ?? ""}${more}`),
    );
    return element("li", {}, node);
  }
}
