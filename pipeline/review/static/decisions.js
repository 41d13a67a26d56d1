// Sends what the reviewer decides about the row in view.

import { post } from "./api.js";
import { recall, remember } from "./memory.js";
import { tell } from "./messages.js";
import { askForParts } from "./split.js";
import { meanwhile } from "./tasks.js";

const NO_COPY = "No other copy of this invoice is known, so it would count in no sum.";
const MOST_REMEMBERED = 200;
const SLOW_MS = 20;

export class Decisions {
  /** This tab's, for undo. */
  #made = recall("decisions") ?? [];

  constructor(workplace) {
    this.place = workplace;
  }

  save(block) {
    this.place.tasks.run(() => block.sheet === this.place.sheet && this.#store(block));
  }

  confirm() {
    this.#onRow(async (sheet, requireSeen) => {
      for (const block of sheet.blocks) await this.#store(block);
      const open = sheet.blocks.find((block) => !block.isSettled || block.isEdited);
      if (open) {
        sheet.goToUnsettled(open);
        throw new Error(`Settle ${open.label} before you confirm.`);
      }
      requireSeen();
      const warnings = sheet.takeWarnings();
      if (warnings.length) throw new Error(`Not confirmed. ${warnings.join(" ")} Confirm again if that is right.`);
      await this.#finish("correct", { confirm: true }, "Confirmed");
    });
  }

  reject(reason) {
    this.#onRow((sheet, requireSeen) => {
      requireSeen();
      if (reason === "duplicate" && !sheet.row.twins.length && sheet.warns(NO_COPY))
        throw new Error(`Not rejected. ${NO_COPY} Reject it again if you are sure.`);
      return this.#finish("reject", { reason }, "Rejected");
    });
  }

  split() {
    const { sheet } = this.place;
    askForParts(sheet.row, (parts) =>
      this.place.leave(async () => {
        const { file, pages, sha256 } = sheet.row;
        const done = parts.length > 1 ? `Split ${file} into ${parts.length} invoices` : `Joined the pages of ${file}`;
        await this.#decide("split", { parts }, done);
        const next = parts.find(([, last]) => last >= pages[0]) ?? parts[0];
        await this.place.open(`${sha256}/${next.join("-")}`);
      }),
    );
  }

  /** Undoes a decision in the history of the row in view, or else this tab's last. One that fails stays the last. */
  undo(decision) {
    const { sheet } = this.place;
    this.place.leave(async () => {
      const target = decision ? { row: sheet.row.id, decision } : this.#made.at(-1);
      if (!target) return tell("Nothing to undo here. Earlier decisions are in each document's history.");
      const body = { decision: target.decision, seen: decision ? sheet.seen : {} };
      const { row } = await this.#send(`${target.row}/undo`, body).catch(async (error) => {
        if (error.row) await this.place.show(error.row);
        throw error;
      });
      const what = target.message ?? sheet.row.history.find(({ id }) => id === decision).text;
      this.#remember(this.#made.filter((other) => other.decision !== target.decision));
      tell(`Undone: ${what}`);
      await this.place.show(row);
    });
  }

  /** Runs a decision about the row in view, unless that has only just appeared or changed. */
  #onRow(task) {
    const { sheet } = this.place;
    if (!sheet?.isSeen || sheet.row.state === "rejected") return;
    const { looks } = sheet;
    const requireSeen = () => {
      if (sheet.looks !== looks) throw new Error("Other values have just changed. Have a look, then decide again.");
    };
    document.activeElement.blur();
    this.place.depart(() => sheet === this.place.sheet && task(sheet, requireSeen));
  }

  async #store(block) {
    await Promise.all(block.editors.map((editor) => editor.settle()));
    const isHalfTyped = block.editors.some((editor) => editor.isActive && editor.isEdited);
    if (!block.isEdited || !block.isSettled || isHalfTyped) return;
    const { body, done } = block.change();
    const { row } = await this.#decide("correct", body, `Saved ${block.label} of ${block.sheet.row.document}`);
    done();
    block.sheet.acknowledge(row);
    this.place.update(row);
  }

  /** While a slow DEST stores the decision, the next row can be read. It takes no decision until then. */
  async #finish(action, body, verb) {
    const { place } = this;
    const { sheet } = place;
    const message = `${verb} ${sheet.row.document}`;
    const { taken } = await this.#decide(`${action}?leaving=${place.tab}`, body, message, () => place.showAhead());
    if (place.sheet === sheet || place.sheet.row.id in taken) await place.advance(taken);
  }

  /** After a refusal the row is shown as it is now. */
  async #decide(action, body, message, ifSlow = () => {}) {
    const { sheet } = this.place;
    try {
      const sending = this.#send(`${sheet.row.id}/${action}`, { seen: sheet.seen, ...body });
      if (!(await Promise.race([sending, new Promise((resolve) => setTimeout(resolve, SLOW_MS))]))) await ifSlow();
      const answer = await sending;
      this.#remember([...this.#made, { row: sheet.row.id, decision: answer.decision, message }]);
      tell(message, { canUndo: true });
      return answer;
    } catch (error) {
      if (sheet !== this.place.sheet) await this.place.show(error.row ?? sheet.row);
      else if (error.row && sheet.shows(error.row)) {
        sheet.acknowledge(error.row);
        this.place.update(error.row);
        sheet.dispute();
      } else if (error.row) await this.place.show(error.row);
      throw error;
    }
  }

  async #send(path, body) {
    const { reviewer } = this.place;
    if (!reviewer) throw new Error("Type your name at the bottom left first.");
    return meanwhile("Saving…", post(`rows/${path}`, { reviewer, ...body }));
  }

  #remember(made) {
    this.#made = made.slice(-MOST_REMEMBERED);
    remember("decisions", this.#made);
  }
}
