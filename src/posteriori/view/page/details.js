// The drawer under the drawing: one variable's description, neighbours, belief and table.

import { byId, element, link, refocus } from "./dom.js";
import { likelihoodForm, rowForm, valueForm } from "./forms.js";
import { ask, latestOnly } from "./server.js";

export class Details {
  #signal = latestOnly();
  #targets = [];

  /** `toggleTarget(node)` and `visit(node)` are what its buttons and links do. */
  constructor(graph, outline, findings, toggleTarget, visit) {
    Object.assign(this, { graph, outline, findings, visit });
    byId("details-target").onclick = () => toggleTarget(this.node);
    byId("details-value").onclick = () => this.#open(valueForm(this.node));
    byId("details-likelihood").onclick = () => {
      const weights = findings.fields.get(`likelihood.${this.node.name}`)?.split(",");
      this.#open(likelihoodForm(this.node, weights));
    };
    byId("details-close").onclick = () => this.select(null);
    graph.camera.addEventListener("resize", () => this.node && graph.camera.reveal(this.node.box));
  }

  async select(node) {
    refocus(byId("details"));
    this.node = node;
    this.graph.mark("selected", node ? [node.name] : []);
    this.graph.light();
    byId("details").parentElement.classList.toggle("detailed", Boolean(node));
    byId("details-form").replaceChildren();
    byId("details-body").scrollTo(0, 0);
    await this.follow(this.#targets);
  }

  /** Shows the variable in the case that the address now holds. */
  async follow(targets) {
    const [{ node }, signal, drawer] = [this, this.#signal(), byId("details")];
    this.#targets = targets;
    if (!node) return Object.assign(drawer, { hidden: true, ariaBusy: false });
    const question = `${this.findings.fields}#${encodeURIComponent(node.name)}`;
    drawer.ariaBusy = true;
    const reply = await ask("variable", question, signal);
    if (signal.aborted) return;
    this.#fill(node, reply);
    Object.assign(drawer, { hidden: false, ariaBusy: false });
    if (this.outline.uncertain && reply.belief && node.states.length) {
      this.#addIntervals(question, signal);
    }
  }

  async #addIntervals(question, signal) {
    const note = element("p", { ariaBusy: true }, "Finding the intervals…");
    byId("details-belief").append(note);
    signal.onabort = () => note.remove();
    const reply = await ask("variable-intervals", question, signal);
    if (signal.aborted) return;
    if (reply.belief) byId("details-belief").innerHTML = reply.belief;
    else Object.assign(note, { ariaBusy: false, textContent: `No intervals. ${reply.error}` });
  }

  #fill(node, reply) {
    const kin = this.outline.directed
      ? { Parents: node.parents, Children: node.children }
      : { Neighbours: [...node.parents, ...node.children] };
    const isTarget = this.#targets.includes(node.name);
    refocus(byId("details-table"));
    byId("details-title").textContent = node.fullName;
    byId("details-target").textContent = isTarget ? "Remove the target" : "Make it a target";
    byId("details-target").hidden = !node.states.length;
    byId("details-value").textContent = node.isBinned ? "Type a number" : "Type a state";
    byId("details-value").hidden = !node.isBinned && !node.isCut;
    byId("details-likelihood").hidden = !node.states.length || node.kind === "decision";
    byId("details-about").textContent = reply.error ?? reply.description ?? "";
    const links = Object.entries(kin).flatMap((entry) => this.#links(...entry));
    byId("details-kin").replaceChildren(...links);
    for (const part of ["belief", "table", "arcs"]) {
      byId(`details-${part}`).innerHTML = reply[part] ?? ""; // escaped by the server
    }
    if (reply.rows?.length) this.#offerChanges(node, reply);
  }

  #offerChanges(node, { columns, rows }) {
    const [heading, ...lines] = byId("details-table").querySelectorAll("tr");
    heading.prepend(element("th"));
    rows.forEach((row, i) => {
      const button = link("Change", () => this.#open(rowForm(node, columns, row)));
      lines[i].prepend(element("td", {}, Object.assign(button, { ariaLabel: `Change ${row[0]}` })));
    });
  }

  #open({ words, fields, edit }) {
    const close = () => {
      refocus(form);
      form.remove();
    };
    const onsubmit = async (event) => {
      event.preventDefault();
      if (!(await this.findings.change(edit()))) close();
    };
    const cancel = element("button", { type: "button", onclick: close }, "Cancel");
    const buttons = [element("button", {}, "Apply"), cancel];
    const form = element("form", { onsubmit }, element("p", {}, words), ...fields, ...buttons);
    byId("details-form").replaceChildren(form);
    form.querySelector("input").focus();
    form.querySelector("input").select();
  }

  #links(kind, nodes) {
    const toNode = (node) => link(node.title, () => this.visit(node));
    const links = nodes.flatMap((node, i) => [i ? ", " : "", toNode(node)]);
    return nodes.length ? [`${kind}: `, ...links, ". "] : [];
  }
}
