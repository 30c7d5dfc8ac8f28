// For a dynamic network: a line for each state or number, and a column for each step.

import { element } from "./dom.js";

/** A click on a cell calls `activate`, as one on that part of its card does. */
export function showTimeline(table, lines, graph, activate) {
  table.parentElement.hidden = !lines.length;
  if (!lines.length) return table.replaceChildren();
  const row = ({ words, names, part, cells }) => {
    const cell = ([text, share, isSeen], step) => {
      const hit = { node: graph.named.get(names[step]), part };
      const onclick = (event) => activate(hit, event.shiftKey);
      const style = `--share: ${share}`;
      return element("td", { onclick, style, className: isSeen ? "seen" : "" }, text);
    };
    return element("tr", {}, element("th", { scope: "row" }, words), ...cells.map(cell));
  };
  const steps = ["Step", ...lines[0].names.keys()].map((step) => element("th", {}, step));
  table.replaceChildren(element("tr", {}, ...steps), ...lines.map(row));
}
