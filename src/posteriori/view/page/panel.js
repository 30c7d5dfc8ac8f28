// The side panel: the findings, the changed rows, the targets, and the slower answers about them.

import { removeTarget, retract, undoRow } from "./address.js";
import { byId, element, link, remover } from "./dom.js";
import { ask } from "./server.js";

export class Panel {
  /** `change(edit)` edits the address, and `visit(node)` goes to a node. */
  constructor(graph, change, visit) {
    Object.assign(this, { graph, change, visit });
  }

  list({ findings, rows, targets }) {
    const hadFocus = document.activeElement.closest(".chips, #clear, #changes");
    const target = ([pattern, names]) => {
      const words = this.graph.named.get(pattern)?.title ?? `${pattern} (${names.length})`;
      return this.#chip(names[0], words, "Remove the target", removeTarget(pattern));
    };
    byId("findings").replaceChildren(
      ...findings.map(([name, words]) => this.#chip(name, words, "Retract", retract(name))),
    );
    byId("rows").replaceChildren(
      ...rows.map(([name, words], i) => this.#chip(name, words, "Undo", undoRow(i))),
    );
    byId("targets").replaceChildren(...targets.map(target));
    byId("clear").hidden = !findings.length;
    byId("changes").hidden = !rows.length;
    if (hadFocus) (hadFocus.querySelector(".remove") ?? byId("add-target")).focus();
  }

  markConflict(names) {
    for (const chip of byId("findings").children) {
      chip.classList.toggle("conflict", names.includes(chip.dataset.name));
    }
  }

  /** Old answers fade until the new ones come, which they do one by one. */
  async answer(questions, fields, signal) {
    for (const section of document.querySelectorAll(".answers")) {
      const isAsked = questions.includes(section.id);
      Object.assign(section, { hidden: !isAsked, ariaBusy: isAsked });
      const body = section.lastChild;
      if (section.hidden || !body.querySelector("ol"))
        body.replaceChildren(element("p", {}, "Working…"));
    }
    for (const section of questions.map(byId)) {
      const reply = await ask(section.id, fields, signal);
      if (signal.aborted) return;
      const parts = reply.parts ?? [{ remark: reply.error, rows: [] }];
      section.lastChild.replaceChildren(...parts.flatMap((part) => this.#ranking(part)));
      section.ariaBusy = false;
    }
  }

  #chip(name, words, verb, edit) {
    const node = this.graph.named.get(name);
    const chip = element(
      "li",
      {},
      node ? link(words, () => this.visit(node)) : words,
      remover(`${verb} ${words}`, () => this.change(edit)),
    );
    chip.dataset.name = name;
    return chip;
  }

  #ranking({ remark, rows }) {
    const item = ({ text, name, amount, share, detail }) =>
      element(
        "li",
        {},
        name === null
          ? element("span", {}, text)
          : link(text, () => this.visit(this.graph.named.get(name))),
        element("span", { className: "amount" }, amount),
        share === null ? "" : element("span", { className: "share", style: `--share: ${share}` }),
        detail && element("small", {}, detail),
      );
    return [element("p", {}, remark), element("ol", { className: "ranking" }, ...rows.map(item))];
  }
}
