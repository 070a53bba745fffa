// Every fault at once, and the tests that would tell most about them, as in explaining/diagnosis.py.

import { barRow, bold, element, listed, note, percent, setBar, stated } from "./elements.js";
import { sum } from "./factors.js";
import { Beliefs, beliefBefore, columnSums } from "./inference.js";
import { nodes } from "./network.js";
import { entropy, information, inRank, outcomeJoint } from "./questions.js";

const MOST_FAULTS = 10;
const FOUND = 0.95; // the probability from which a fault counts as found
const TRACE = 5e-5; // bits: a test that tells less is not worth a recommendation

export const faults = nodes.filter((node) => node.fault);

/** Some values, one for each state of a fault's node, as those of its faulty states and those of the others. */
function bySide({ fault }, values) {
  return [true, false].map((side) => [...values].filter((_, state) => fault.states.includes(state) === side));
}

/** The probability that a node is at fault, and that it is not. */
export function faultChances(node, belief) {
  return bySide(node, belief).map((shares) => sum(shares) / sum(belief));
}

export function faultQuestions(findings, tests) {
  const questions = tests.map((node) => ({ node, bits: 0 }));
  for (const node of faults.filter(({ id }) => findings.get(id)?.state === undefined)) {
    const beliefs = new Beliefs(
      findings,
      node.id,
      tests.map(({ id }) => id),
    );
    for (const question of questions) {
      const sides = bySide(node, beliefs.jointOf(question.node)).map(columnSums);
      question.bits += information(outcomeJoint(question.node, sides));
    }
  }
  return inRank(questions, false).filter(({ bits }) => !bits || bits >= TRACE);
}

/** The likeliest fault in words, and a bar for each, which `ask(id)` makes the subject of the answer. */
export function faultOverview(findings, beliefs, target, ask) {
  const found = faults.map((node) => {
    const [now, usual] = [beliefs.get(node), beliefBefore(node, target)].map((belief) =>
      faultChances(node, belief),
    );
    return {
      node,
      now,
      usual,
      name: stated(node.name, node.fault.label),
      rounded: Number(now[0].toPrecision(12)),
    };
  });
  found.sort((a, b) => b.rounded - a.rounded);
  const rows = found.slice(0, MOST_FAULTS).map(({ node, name, now }) => {
    const row = setBar(barRow(name, "button"), now[0], percent(now[0], now));
    row.title = [name, node.description].filter(Boolean).join(": ");
    row.addEventListener("click", () => ask(node.id));
    return row;
  });
  const [{ node, name, now, usual, rounded }, ...others] = found;
  const ties = others.filter((other) => other.rounded === rounded).map((other) => other.node.name);
  const opening = faults.length > 1 ? "likeliest fault is " : "chance of ";
  const sentence = [
    `${findings.size ? "The" : "Before any evidence, the"} ${opening}`,
    bold(name, "fault"),
    node.description ? ` (${node.description})` : "",
    faults.length > 1 ? ", at " : " is ",
    bold(percent(now[0], now), "chance"),
    findings.size ? `, against ${percent(usual[0], usual)} usually.` : ".",
    ties.length ? ` It ties with ${listed(ties)}.` : "",
    now[0] >= FOUND && usual[0] < FOUND && findings.get(node.id)?.state === undefined
      ? " More tests would mostly look for a further fault."
      : "",
  ];
  const rest = found.length - rows.length;
  return {
    said: [
      element(
        "p",
        { id: "sentence", class: "headline" },
        ...(rounded ? sentence : ["The evidence rules out every fault."]),
      ),
    ],
    answer:
      faults.length > 1
        ? [
            element("div", { id: "faults", class: "rows" }, ...rows),
            rest && note(`and ${rest} less probable`),
          ]
        : [],
    doubt: sum(found.map((fault) => entropy(fault.now))),
  };
}
