// One page of the document, with the fields' boxes and the words that can be picked.

import { get, loadPicture } from "./api.js";
import { $, element, keepFocus, place } from "./dom.js";

const A4 = 210 / 297;
const ZOOM = { least: 0.4, most: 6, step: 1.25 };
const overlaps = (a, b) => a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];
/** The middle of a box. Boxes from OCR reach into the lines above and below. */
const core = (box) => box.map((side, i) => 0.8 * side + 0.2 * box[(i + 2) % 4]);
const bounds = (boxes) => [Math.min, Math.min, Math.max, Math.max].map((end, i) => end(...boxes.map((box) => box[i])));

export class Viewer {
  #row = null;
  #page = 0;
  #visit = 0;
  #zoom = 1;
  #turns = 0;
  #aspect = A4;
  #words = [];
  #picked = new Set();
  #marks = [];

  /** `onPick` gets the text, page and box of picked words; `onPoint` the editor whose box is clicked, if any. */
  constructor({ isPicking, onPick, onPoint }) {
    Object.assign(this, { isPicking, onPick, onPoint });
    $("page-back").onclick = () => this.leaf(-1);
    $("page-on").onclick = () => this.leaf(1);
    $("zoom-in").onclick = () => this.zoom(1);
    $("zoom-out").onclick = () => this.zoom(-1);
    $("zoom-fit").onclick = () => this.zoom(0);
    $("turn").onclick = () => this.turn();
    $("paper").onmousedown = keepFocus;
    $("paper").onpointerdown = (event) => event.button === 0 && this.#drag(event);
    $("desk").addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey) return;
        event.preventDefault();
        this.zoom(-Math.sign(event.deltaY) / 2);
      },
      { passive: false },
    );
  }

  open(row) {
    this.#row = row;
    this.#turns = 0;
    this.#marks = [];
    return this.#show(row.pages[0]);
  }

  leaf(step) {
    const page = this.#page + step;
    if (page >= this.#row.pages[0] && page <= this.#row.pages[1]) this.#show(page);
  }

  /** By `steps`, about the middle of what is in view. Zero fits the width. */
  zoom(steps) {
    const desk = $("desk");
    const across = (desk.scrollLeft + desk.clientWidth / 2) / desk.scrollWidth;
    const down = (desk.scrollTop + desk.clientHeight / 2) / desk.scrollHeight;
    this.#zoom = steps ? Math.min(Math.max(this.#zoom * ZOOM.step ** steps, ZOOM.least), ZOOM.most) : 1;
    this.#layOut();
    desk.scrollTo(across * desk.scrollWidth - desk.clientWidth / 2, down * desk.scrollHeight - desk.clientHeight / 2);
  }

  turn() {
    this.#turns = (this.#turns + 1) % 4;
    this.#layOut();
  }

  /** Each mark has a page, a box, a state and its editor. */
  mark(marks) {
    this.#marks = marks;
    const boxes = marks
      .filter((mark) => mark.page === this.#page)
      .map((mark) => place(element("div", { className: `box ${mark.state}` }), mark.box));
    $("boxes").replaceChildren(...boxes);
    $("paper").classList.toggle("picking", this.isPicking());
  }

  async reveal(page) {
    this.#select([]);
    if (page && page !== this.#page) await this.#show(page);
    $("boxes").querySelector(".active")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  async #show(page) {
    const visit = ++this.#visit;
    const isWanted = () => visit === this.#visit;
    const [first, last] = this.#row.pages;
    const path = `pages/${this.#row.sha256}/${page}`;
    this.#page = page;
    $("page-number").textContent = `Page ${page} of ${this.#row.filePages[1]}`;
    $("page-back").disabled = page === first;
    $("page-on").disabled = page === last;
    $("paper").classList.add("loading");
    const [text, problem] = await Promise.all([
      get(`${path}/words`).catch(() => ({ words: [] })),
      loadPicture($("picture"), `${path}/picture`, isWanted).catch((error) => error),
    ]);
    if (!isWanted()) return;
    this.#aspect = problem ? (text.aspect ?? A4) : $("picture").naturalWidth / $("picture").naturalHeight;
    $("no-picture").hidden = !problem;
    $("no-picture").textContent = problem
      ? `${problem.message} You can still edit its values, from the stored text.`
      : "";
    $("paper").classList.toggle("text-only", Boolean(problem));
    $("paper").classList.remove("loading");
    this.#setWords(text.words);
    this.#layOut();
    this.mark(this.#marks);
    $("desk").scrollTo(0, 0);
  }

  #setWords(words) {
    this.#picked.clear();
    this.#words = words.map((word) => {
      const node = place(element("span", { className: "word" }, word.text), word.box);
      const [height, width] = [(word.box[3] - word.box[1]) / this.#aspect, word.box[2] - word.box[0]];
      node.style.fontSize = `${100 * Math.min(0.8 * height, (1.8 * width) / word.text.length)}cqw`;
      return { ...word, node };
    });
    $("words").replaceChildren(...this.#words.map((word) => word.node));
  }

  #layOut() {
    const sideways = this.#turns % 2;
    Object.assign($("frame").style, {
      width: `${100 * this.#zoom}%`,
      aspectRatio: this.#aspect ** (sideways ? -1 : 1),
    });
    const paper = { width: `${sideways ? 100 * this.#aspect : 100}%`, aspectRatio: this.#aspect };
    Object.assign($("paper").style, paper, { rotate: `${90 * this.#turns}deg` });
    $("zoom-fit").textContent = `${Math.round(100 * this.#zoom)}%`;
  }

  /** Where a pointer is, from 0 to 1 on the page before it was turned. */
  #point(event) {
    const frame = $("frame").getBoundingClientRect();
    let point = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
    for (let turn = 0; turn < this.#turns; turn++) point = [point[1], 1 - point[0]];
    return [...point, ...point];
  }

  #drag(down) {
    const paper = $("paper");
    const start = this.#point(down);
    if (!this.isPicking()) {
      this.onPoint(this.#marks.find((mark) => mark.page === this.#page && overlaps(mark.box, start))?.editor);
      return;
    }
    const kept = down.shiftKey ? [...this.#picked] : [];
    const clicked = this.#words.filter((word) => word.node === down.target);
    const follow = (event) => {
      const area = bounds([start, this.#point(event)]);
      const moved = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 4;
      const swept = moved ? this.#words.filter((word) => overlaps(core(word.box), area)) : [];
      this.#select([...kept, ...clicked, ...swept]);
    };
    follow(down);
    paper.setPointerCapture(down.pointerId);
    paper.onpointermove = follow;
    paper.onpointerup = paper.onpointercancel = (event) => {
      paper.onpointermove = paper.onpointerup = paper.onpointercancel = null;
      const words = this.#words.filter((word) => this.#picked.has(word));
      if (!words.length || event.type !== "pointerup") return;
      const text = words.map((word) => word.text).join(" ");
      this.onPick({ text, page: this.#page, box: bounds(words.map((word) => word.box)) });
    };
  }

  #select(words) {
    this.#picked = new Set(words);
    for (const word of this.#words) word.node.classList.toggle("picked", this.#picked.has(word));
  }
}
