// A suspected duplicate, beside the document in view.

import { $, element } from "./dom.js";
import { loadPage } from "./pages.js";

const FACTS = ["vendor", "number", "date", "total"];

export class Twin {
  #row = null;
  #at = 0;
  #shown = null;

  constructor() {
    $("desk").addEventListener("scroll", () => this.follow());
  }

  show(row) {
    if (row.id !== this.#row?.id) this.#at = 0;
    this.#row = row;
    const twin = row.twins[this.#at];
    document.body.classList.toggle("comparing", Boolean(twin));
    if (twin) {
      const facts = (own, other) =>
        FACTS.map((name) => element("li", { className: own[name] === other[name] ? "" : "doubt" }, own[name] ?? "–"));
      $("facts").replaceChildren(element("li", {}, "This document"), ...facts(row.summary, twin));
      const title = element("li", {}, `${twin.document} (${twin.state})`);
      $("twin-facts").replaceChildren(title, ...facts(twin, row.summary));
    }
    if (twin?.id !== this.#shown) this.#draw(twin);
  }

  /** Goes through the suspected duplicates, and then hides them. */
  next() {
    this.#at = (this.#at + 1) % (this.#row.twins.length + 1);
    this.show(this.#row);
  }

  /** Zooms and scrolls as the document in view does. */
  follow() {
    if (!this.#shown) return;
    $("twin-frame").style.width = $("frame").style.width;
    $("twin-desk").scrollTo($("desk").scrollLeft, $("desk").scrollTop);
  }

  async #draw(twin) {
    this.#shown = twin?.id;
    $("twin-frame").replaceChildren();
    if (!twin) return;
    const { image, problem } = await loadPage(twin.sha256, twin.pages[0]);
    if (this.#shown !== twin.id) return;
    $("twin-frame").replaceChildren(image ?? problem.message);
    this.follow();
  }
}
