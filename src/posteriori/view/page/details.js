// The drawer under the drawing: one variable's description, neighbours and table.

import { toggleTarget } from "./address.js";
import { byId, element, link, refocus } from "./dom.js";
import { ask, latestOnly } from "./server.js";

export class Details {
  #signal = latestOnly();
  #targets = [];

  constructor(graph, directed, change, visit) {
    Object.assign(this, { graph, directed, visit });
    byId("details-target").onclick = () => change(toggleTarget(this.node.name));
    byId("details-close").onclick = () => this.select(null);
    graph.camera.addEventListener("resize", () => this.node && graph.camera.reveal(this.node.box));
  }

  set targets(names) {
    this.#targets = names;
    const isTarget = names.includes(this.node?.name);
    byId("details-target").textContent = isTarget ? "Remove the target" : "Make it a target";
  }

  async select(node) {
    const signal = this.#signal();
    refocus(byId("details"));
    this.node = node;
    this.graph.mark("selected", node ? [node.name] : []);
    this.graph.light();
    byId("details").ariaBusy = true;
    const reply = node && (await ask("variable", node.name, signal));
    if (signal.aborted) return;
    if (node) this.#fill(node, reply);
    Object.assign(byId("details"), { hidden: !node, ariaBusy: false });
  }

  #fill(node, { error, description, table = "" }) {
    const kin = this.directed
      ? { Parents: node.parents, Children: node.children }
      : { Neighbours: [...node.parents, ...node.children] };
    byId("details-title").textContent = node.fullName;
    byId("details-target").hidden = !node.states.length;
    this.targets = this.#targets;
    byId("details-body").replaceChildren(
      element("p", {}, error ?? description ?? ""),
      element("p", {}, ...Object.entries(kin).flatMap((entry) => this.#links(...entry))),
      element("div", { innerHTML: table }), // escaped by the server
    );
    byId("details-body").scrollTo(0, 0);
  }

  #links(kind, nodes) {
    const toNode = (node) => link(node.title, () => this.visit(node));
    const links = nodes.flatMap((node, i) => [i ? ", " : "", toNode(node)]);
    return nodes.length ? [`${kind}: `, ...links, ". "] : [];
  }
}
