// Which row this tab shows, and which it has loaded to show next. The server hands them out.

import { get, post } from "./api.js";
import { $, painted } from "./dom.js";
import { firstPage } from "./doubts.js";
import { recall, remember } from "./memory.js";
import { sayInstead, tell } from "./messages.js";
import { clearNotes } from "./notes.js";
import { loadPage } from "./pages.js";
import { Queue } from "./queue.js";
import { Sheet } from "./sheet.js";
import { Tasks, meanwhile } from "./tasks.js";
import { Twin } from "./twin.js";
import { Viewer } from "./viewer.js";

const HEARTBEAT_MS = 5000;

export class Workplace {
  tab = crypto.getRandomValues(new Uint32Array(2)).join("-");
  sheet = null;
  tasks = new Tasks(() => painted().then(() => this.#sync()));
  twin = new Twin();
  viewer = new Viewer({
    isPicking: () => Boolean(this.sheet?.active),
    onPick: ({ text, ...place }) => this.sheet.active?.enter(text, place),
    onMiss: () => tell("Choose a field first, then click its words."),
    onLayOut: () => this.twin.follow(),
  });
  queue = new Queue({ onOpen: (id) => this.visit(id), onFilter: () => this.tasks.run(() => (this.#ahead = [])) });
  #ahead = [];
  #syncing = Promise.resolve();
  #isStarted = false;

  /** `keys` holds what is typed while a row loads, and `handlers` are each sheet's. */
  constructor(keys, handlers) {
    Object.assign(this, { keys, handlers });
  }

  get reviewer() {
    return $("reviewer").value.trim();
  }

  /** Returns to the row that the tab had before a reload, if the results have it. */
  async start() {
    const place = recall("row");
    const row = place && (await get(`rows/${place}`).catch(() => null));
    await this.show(row ?? (await this.#turn()).row);
    this.#isStarted = true;
    setInterval(() => document.body.ariaBusy === "true" || this.#sync().catch(() => {}), HEARTBEAT_MS);
    addEventListener("pagehide", () => post(`leave/${this.tab}`, {}, { keepalive: true }).catch(() => {}));
  }

  /** Leaves the field, which saves it, and then asks before dropping what could not be saved. */
  leave(task) {
    document.activeElement.blur();
    this.depart(() => (!this.sheet?.isEdited || confirm("Some changes are not saved. Leave them?")) && task());
  }

  /** Runs a task that may show another row. From now on nothing can be typed or clicked into the one that goes. */
  depart(task) {
    const from = this.sheet?.row.id;
    this.keys.hold();
    document.body.classList.add("leaving");
    this.tasks.run(task, () => {
      document.body.classList.remove("leaving");
      this.keys.release(this.sheet?.row.id !== from && this.sheet?.active);
    });
  }

  visit(id) {
    this.leave(() => this.open(id));
  }

  step(direction) {
    this.leave(() => {
      if (direction > 0 && !this.queue.isBrowsing) return this.advance();
      const id = this.queue.beside(this.sheet?.row.id, direction);
      return id && this.open(id);
    });
  }

  async open(id) {
    await this.show(await meanwhile("Loading…", get(`rows/${id}`)));
  }

  /** Shows the next row that is open and is not `taken`. */
  async advance(taken = this.queue.taken) {
    if (await this.showAhead(taken)) return;
    await this.show((await meanwhile("Loading…", this.#turn({ advance: true }))).row);
  }

  /** The same without asking the server. Says whether such a row was loaded. */
  async showAhead(taken = this.queue.taken) {
    const next = this.#ahead.find((row) => !(row.id in taken));
    if (next) await this.show(next);
    return Boolean(next);
  }

  /** The page and the values change together, and the reviewer starts on the first value in doubt. */
  async show(row) {
    const number = row && firstPage(row);
    const page = row && (await meanwhile("Loading…", loadPage(row.sha256, number)));
    this.sheet?.close();
    this.sheet = null;
    this.#ahead = this.#ahead.slice(this.#ahead.indexOf(row) + 1 || Infinity);
    document.querySelector("main").hidden = !row;
    $("empty").hidden = Boolean(row);
    remember("row", row?.id ?? null);
    if (row) this.#draw(row, number, page);
    else document.body.classList.remove("comparing");
    this.queue.select(row?.id);
  }

  /** Takes in the row in view as the server has it now. */
  update(row) {
    this.sheet.update(row);
    this.twin.show(row);
  }

  #draw(row, number, page) {
    const isRejected = row.state === "rejected";
    $("document").textContent = $("document").title = row.document;
    for (const node of document.querySelectorAll(".decides")) node.disabled = isRejected;
    $("split").disabled = isRejected || row.filePages[1] === 1;
    clearNotes();
    this.#drawColleague(row.id);
    this.twin.show(row);
    this.viewer.open(row, number, page);
    this.sheet = new Sheet(row, this.viewer, this.handlers);
    if (!document.activeElement.closest("nav")) this.sheet.goToDoubt();
  }

  #drawColleague(id) {
    $("colleague").hidden = !(id in this.queue.taken);
    $("colleague").textContent = `${this.queue.taken[id] || "A colleague"} has this document open too.`;
  }

  #turn(options) {
    const { tab, reviewer, queue, sheet } = this;
    return post("turn", { tab, reviewer, row: sheet?.row.id, filter: queue.filter, ...options });
  }

  /** One at a time, so that the server hears last of the row that is shown last. */
  #sync() {
    const asked = this.tasks.started;
    const isCurrent = () => this.#isStarted && asked === this.tasks.started;
    return (this.#syncing = this.#syncing.catch(() => {}).then(() => isCurrent() && this.#catchUp(isCurrent)));
  }

  /** Renews the tab's claim, loads ahead, and takes in what has been decided since. */
  async #catchUp(isCurrent) {
    const { row, ahead, taken } = await this.#turn();
    if (!isCurrent()) return;
    this.#ahead = ahead;
    this.queue.taken = taken;
    if (!this.sheet && row) return this.tasks.run(() => this.sheet || this.show(row));
    if (this.sheet?.shows(row)) this.update(row);
    else this.sheet?.drawNotes(row);
    this.#drawColleague(row?.id);
    const pages = ahead.flatMap((next) => [
      loadPage(next.sha256, firstPage(next)),
      ...next.twins.slice(0, 1).map((twin) => loadPage(twin.sha256, twin.pages[0])),
    ]);
    await Promise.all([this.queue.load(), ...pages]);
    this.#explainEmpty();
  }

  #explainEmpty() {
    const { open, entries } = this.queue;
    if (!open) sayInstead("All done", "Nothing needs review. Refresh looks for new results.");
    else if (entries.some(({ state }) => state === "open"))
      sayInstead("Nothing is left for you", "Colleagues have the other documents open.");
    else sayInstead("Nothing open matches", "Clear the search and the filters to see the rest of the queue.");
  }
}
