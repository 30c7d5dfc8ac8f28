// The boxes in the drawer for a typed value, a likelihood and a table's row.

import { changeRow, observe, weigh } from "./address.js";
import { element } from "./dom.js";

/** Each form has `words`, `fields` to show, and `edit()`, which makes the change of the address. */
export function valueForm({ name, states, isBinned }) {
  const input = element("input", { required: true, autocomplete: "off", className: "wide" });
  const options = states.map((value) => element("option", { value }));
  input.setAttribute("list", "states");
  return {
    words: isBinned ? "A number finds its bin." : "Any state, with a row on the card or not.",
    fields: [labelled("Observe", input), element("datalist", { id: "states" }, ...options)],
    edit: () => observe(name, input.value),
  };
}

export function likelihoodForm({ name, states }, before) {
  const inputs = states.map((_, i) => numberBox(before?.[i] ?? 1));
  return {
    words: "How likely the report would be in each state. Only the ratios count.",
    fields: inputs.map((input, i) => labelled(states[i], input)),
    edit: () => weigh(name, numbers(inputs)),
  };
}

export function rowForm({ name }, columns, [words, given, row]) {
  const inputs = row.map((p) => Object.assign(numberBox(rounded(p)), { max: 1 }));
  const untouched = new Map(inputs.map((input, i) => [input, row[i]]));
  function share({ target }) {
    untouched.delete(target);
    const rest = Math.max(1 - sum(numbers(inputs.filter((each) => !untouched.has(each)))), 0);
    const total = sum([...untouched.values()]);
    for (const [input, p] of untouched) {
      input.value = rounded(rest * (total ? p / total : 1 / untouched.size));
    }
  }
  for (const input of inputs) input.oninput = share;
  return {
    words: `${words}.${row.length > 1 ? " The boxes that you leave alone share the rest." : ""}`,
    fields: inputs.map((input, i) => labelled(columns[i], input)),
    edit: () => changeRow(name, given, numbers(inputs)),
  };
}

const labelled = (words, input) => element("label", {}, words, input);
const numberBox = (value) =>
  element("input", { type: "number", min: 0, step: "any", required: true, value });
const numbers = (inputs) => inputs.map((input) => Number(input.value));
const rounded = (p) => Number(p.toPrecision(9));
const sum = (values) => values.reduce((total, each) => total + each, 0);
