// A text box that lists the variables whose name or title holds what was typed.

import { element } from "./dom.js";

const MOST = 10;

const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replaceAll("_", " ")
    .trim();

/** `other(typed)` lists what to offer where no variable is found. */
export function finder(input, nodes, choose, other = () => []) {
  const list = element("ul", { id: `${input.id}-list`, role: "listbox", hidden: true });
  const texts = nodes.map((node) => [folded(node.title), folded(node.name)]);
  let [found, active] = [[], 0];
  Object.assign(input, { role: "combobox", autocomplete: "off", ariaExpanded: "false" });
  input.setAttribute("aria-controls", list.id);
  input.after(list);

  function search() {
    const typed = folded(input.value);
    const tests = [
      (text) => text === typed,
      (text) => text.startsWith(typed),
      (text) => text.includes(typed),
    ];
    found = [...new Set(tests.flatMap((test) => nodes.filter((_, i) => texts[i].some(test))))];
    if (!found.length) found = other(input.value.trim());
    activate(0);
  }

  function activate(place) {
    active = place;
    show(true);
  }

  function show(isOpen) {
    const option = (node, i) =>
      element(
        "li",
        {
          id: `${list.id}-${i}`,
          role: "option",
          ariaSelected: i === active,
          onclick: () => take(node),
        },
        node.fullName,
      );
    list.replaceChildren(...found.slice(0, MOST).map(option));
    const remark = found.length
      ? `${found.length - MOST} more; keep typing`
      : "No variable matches";
    if (!found.length || found.length > MOST) {
      list.append(element("li", { role: "option", ariaDisabled: true }, remark));
    }
    list.hidden = !isOpen;
    input.ariaExpanded = isOpen;
    input.setAttribute(
      "aria-activedescendant",
      isOpen && found.length ? `${list.id}-${active}` : "",
    );
  }

  function take(node) {
    input.value = "";
    show(false);
    choose(node);
  }

  input.oninput = input.onclick = search;
  input.onblur = () => show(false);
  list.onmousedown = (event) => event.preventDefault(); // or the blur would close it before the click
  input.onkeydown = (event) => {
    if (event.isComposing) return; // these keys also work a Japanese input method
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const listed = Math.min(found.length, MOST);
    if (step && list.hidden) search();
    else if (step && listed) activate((active + step + listed) % listed);
    else if (event.key === "Enter" && !list.hidden && listed) take(found[active]);
    else if (event.key === "Escape") show(false);
    else return;
    event.preventDefault();
  };
}
