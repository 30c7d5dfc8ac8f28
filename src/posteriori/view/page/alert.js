// The message above the drawing, for what was refused.

import { byId, element, refocus, remover } from "./dom.js";

/** `choices` are pairs of a button's words and what it does. */
export function showAlert(message, choices, onclose) {
  const buttons = choices.map(([words, onclick]) => element("button", { onclick }, words));
  const text = element("div", {}, element("div", {}, message), ...buttons);
  byId("alert").replaceChildren(text, remover("Close the message", onclose));
  byId("alert").hidden = false;
  byId("alert").scrollIntoView({ block: "nearest" }); // a narrow page scrolls
}

export function hideAlert() {
  refocus(byId("alert"));
  byId("alert").hidden = true;
}
