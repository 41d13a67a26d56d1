// One page of the document, with the fields' boxes and the words that can be picked.

import { $, element, keepFocus, painted, place } from "./dom.js";
import { loadPage } from "./pages.js";

const ZOOM = { least: 0.4, most: 6, step: 1.25 };
/** A value in doubt is enlarged to this height in pixels, or until it fills this share of the width. */
const CLOSE = { height: 22, share: 0.8, most: 2.2 };
const DRAG_PIXELS = 4;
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
  #aspect = 1;
  #words = [];
  #picked = new Set();
  #marks = [];

  /** `onPick` gets the text, page and box of picked words, and `onMiss` a click that can do nothing. */
  constructor({ isPicking, onPick, onMiss, onLayOut }) {
    Object.assign(this, { isPicking, onPick, onMiss, onLayOut });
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

  /** Starts at the page of this `number`, which `loadPage` has given. */
  open(row, number, page) {
    this.#row = row;
    this.#turns = 0;
    this.#marks = [];
    this.#zoom = 1;
    this.#draw(this.#go(number), page);
  }

  async leaf(step) {
    const number = this.#page + step;
    const exists = number >= this.#row.pages[0] && number <= this.#row.pages[1];
    if (exists) await this.#show(number);
    return exists;
  }

  /** By a `share` of what is in view. Past the end of a page comes the next. */
  async scroll(share) {
    const desk = $("desk");
    const room = share > 0 ? desk.scrollHeight - desk.clientHeight - desk.scrollTop : desk.scrollTop;
    if (room > 1) desk.scrollBy(0, share * desk.clientHeight);
    else if ((await this.leaf(Math.sign(share))) && share < 0) desk.scrollTo(0, desk.scrollHeight);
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

  /** Each mark has a `spot` with a page and a box, a `state`, and what a click on it does, as `act`. */
  mark(marks) {
    this.#marks = marks.filter((mark) => mark.spot?.box);
    const boxes = this.#here.map(({ spot, state }) => place(element("div", { className: `box ${state}` }), spot.box));
    $("boxes").replaceChildren(...boxes);
    $("paper").classList.toggle("picking", this.isPicking());
  }

  /** Brings a spot into view, or `closely` into the middle and large enough to read. No spot means anywhere. */
  async reveal(spot, { closely = false } = {}) {
    this.#select([]);
    if (!spot?.box) return closely && this.zoom(0);
    if (spot.page !== this.#page || this.#isLoading) await this.#show(spot.page);
    if (spot.page !== this.#page) return;
    const node = $("boxes").appendChild(place(element("div", { className: "box" }), spot.box));
    if (closely) {
      const { width, height } = node.getBoundingClientRect();
      const factor = Math.min(CLOSE.height / height, (CLOSE.share * $("desk").clientWidth) / width);
      this.#zoom = Math.max(Math.min(this.#zoom * factor, CLOSE.most), 1);
      this.#layOut();
    }
    const side = closely ? "center" : "nearest";
    node.scrollIntoView({ block: side, inline: side });
    node.remove();
  }

  get #here() {
    return this.#marks.filter((mark) => mark.spot.page === this.#page);
  }

  get #isLoading() {
    return $("paper").classList.contains("loading");
  }

  async #show(number) {
    const visit = this.#go(number);
    $("paper").classList.add("loading");
    this.#draw(visit, await loadPage(this.#row.sha256, number));
  }

  #go(number) {
    const [first, last] = this.#row.pages;
    this.#page = number;
    $("page-number").textContent = `Page ${number} of ${this.#row.filePages[1]}`;
    $("page-back").disabled = number === first;
    $("page-on").disabled = number === last;
    return ++this.#visit;
  }

  async #draw(visit, { image, problem, aspect, words }) {
    if (visit !== this.#visit) return;
    this.#aspect = aspect;
    $("picture").replaceChildren(image ?? "");
    $("no-picture").hidden = !problem;
    $("no-picture").textContent = problem && `${problem.message} You can still edit its values, from the stored text.`;
    $("paper").className = problem ? "text-only" : "";
    this.#setWords([]);
    this.#layOut();
    this.mark(this.#marks);
    $("desk").scrollTo(0, 0);
    // Nobody can click a word before seeing it, so the picture need not wait for them.
    await painted();
    if (visit !== this.#visit) return;
    this.#setWords(words);
    if (this.#page < this.#row.pages[1]) loadPage(this.#row.sha256, this.#page + 1);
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
    this.onLayOut();
  }

  /** Where a pointer is, from 0 to 1 on the page before it was turned. */
  #point(event) {
    const frame = $("frame").getBoundingClientRect();
    let point = [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
    for (let turn = 0; turn < this.#turns; turn++) point = [point[1], 1 - point[0]];
    return [...point, ...point];
  }

  /** A click on another value's box goes to that value. Its words are taken only by a drag, or with Shift. */
  #drag(down) {
    const paper = $("paper");
    const start = this.#point(down);
    const under = this.#here.filter((mark) => overlaps(mark.spot.box, start));
    const act = !down.shiftKey && !under.some((mark) => !mark.act) && under[0]?.act;
    if (!this.isPicking()) return (act || this.onMiss)();
    const kept = down.shiftKey ? [...this.#picked] : [];
    const clicked = this.#words.filter((word) => word.node === down.target);
    let hasMoved = false;
    const follow = (event) => {
      const area = bounds([start, this.#point(event)]);
      hasMoved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_PIXELS;
      const swept = hasMoved ? this.#words.filter((word) => overlaps(core(word.box), area)) : [];
      this.#select(act && !hasMoved ? [] : [...kept, ...clicked, ...swept]);
    };
    follow(down);
    paper.setPointerCapture(down.pointerId);
    paper.onpointermove = follow;
    paper.onpointerup = paper.onpointercancel = (event) => {
      paper.onpointermove = paper.onpointerup = paper.onpointercancel = null;
      if (event.type !== "pointerup") return;
      if (act && !hasMoved) return act();
      const words = this.#words.filter((word) => this.#picked.has(word));
      const text = words.map((word) => word.text).join(" ");
      if (text) this.onPick({ text, page: this.#page, box: bounds(words.map((word) => word.box)) });
    };
  }

  #select(words) {
    this.#picked = new Set(words);
    for (const word of this.#words) word.node.classList.toggle("picked", this.#picked.has(word));
  }
}
