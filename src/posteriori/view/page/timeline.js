// For a dynamic network: a line for each state or number, and a column for each step.

import { element } from "./dom.js";

/** Returns a function that paints it. The cells stay, or an answer could swallow the next click. */
export function timeline(table, lines, graph, activate) {
  const cell = (name, part) => {
    const onclick = (event) => activate({ node: graph.named.get(name), part }, event.shiftKey);
    return element("td", { onclick });
  };
  const row = ({ words, names, part }) =>
    element("tr", {}, element("th", {}, words), ...names.map((own) => cell(own, part)));
  const steps = ["Step", ...(lines[0]?.names.keys() ?? [])].map((own) => element("th", {}, own));
  table.append(element("tr", {}, ...steps), ...lines.map(row));
  table.parentElement.hidden = !lines.length;
  const cells = table.querySelectorAll("td");

  return (readings = []) =>
    cells.forEach((each, i) => {
      const [textContent, share, isSeen] = readings[i] ?? ["", 0, false];
      Object.assign(each, { textContent, style: `--share: ${share}` });
      each.classList.toggle("seen", isSeen);
    });
}
