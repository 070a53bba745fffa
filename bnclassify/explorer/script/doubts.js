// What the page did not understand. While there is any of it, this stands in place of the answer.

import { element, shortened, stated } from "./elements.js";
import { afterGaps, complaint } from "./findings.js";
import { network, nodes } from "./network.js";

/** The refused values, less those that mean "missing": those are understood. */
function unreadIn({ refused }) {
  return [...refused].filter(([id, text]) => afterGaps(nodes[id], text) !== undefined);
}

export function isInDoubt(state) {
  return state.doubt !== undefined || unreadIn(state).length > 0;
}

/** What is left of a doubt about a paste, once the reader has changed the evidence. */
export function doubtLeft(doubt, evidence) {
  return doubt?.unfilled?.some((id) => !evidence.has(id)) ? doubt : undefined;
}

function withButton(text, label, act) {
  const button = element("button", { type: "button" }, label);
  button.addEventListener("click", act);
  return element("p", { class: "warning" }, `${text} `, button);
}

/** `leaveOut(id)` clears a value, and `goOn()` accepts the fields that a paste left empty. */
export function doubtsPanel(state, leaveOut, goOn) {
  if (!isInDoubt(state)) return [];
  const { doubt, target } = state;
  const answer = target === network.label && network.card?.hasScore ? "score" : "answer";
  const unread = unreadIn(state).map(([id, text]) => {
    const fault = `Cannot read ${stated(nodes[id].name, shortened(text))}. ${complaint(nodes[id], text)}`;
    return withButton(fault, "Leave it out", () => leaveOut(id));
  });
  return [
    element("p", { class: "headline" }, element("b", {}, `No ${answer}.`)),
    doubt?.unfilled && withButton(doubt.reason, "Go on without", goOn),
    doubt && !doubt.unfilled && element("p", { class: "warning" }, doubt.reason),
    ...unread,
  ];
}
