// The panels beside the answer: its bars and costs, the weights of evidence and the next question.

import { labelOf } from "./bars.js";
import { barRow, element, figure, note, percent, setBar, signed, table, tableRow } from "./elements.js";
import { best, largest, normalised, sum } from "./factors.js";
import { network, nodes } from "./network.js";
import { cheapest, expectedCosts } from "./questions.js";
import { rivalOf, weightsOf } from "./weights.js";

const MOST_STATES = 6;
const MOST_STEPS = 12;
const MOST_QUESTIONS = 4;

/** The positions of the `count` most probable states, in the node's order if that is all of them. */
export function leading(logs, count) {
  const states = [...logs.keys()];
  return logs.length <= count ? states : states.sort((a, b) => logs[b] - logs[a] || 0).slice(0, count);
}

function verdict(id, name, value, meaning) {
  return element(
    "span",
    { title: meaning },
    element("span", { class: "note" }, `${name} `),
    element("b", { id }, value),
  );
}

export function barsPanel({ node, states, logs, costs }) {
  const posterior = normalised(logs);
  const shown = leading(logs, MOST_STATES);
  if (node.curve) shown.sort((a, b) => a - b);
  const rows = shown.map((state) => {
    const row = setBar(barRow(states[state]), posterior[state], percent(posterior[state], posterior));
    row.classList.toggle("strong", state === best(logs));
    return row;
  });
  const hidden = states.length - rows.length;
  return [
    element("div", { class: "rows" }, ...rows),
    hidden ? note(`and ${hidden} less probable`) : "",
    costs ? decisionPanel(posterior, costs) : "",
  ];
}

export function farWarnings({ terms }) {
  const far = terms.filter((term) => term.isFar);
  return far.map((term) => note(`${term.name} is far from every mean. Check the value and its unit.`));
}

export function verdictsPanel({ states, logs, prior, target }) {
  const likelihoods = logs.map((log, state) => (prior[state] > -Infinity ? log - prior[state] : -Infinity));
  const likeliest = largest(likelihoods);
  const tied = states.filter((_, state) => likelihoods[state] >= likeliest - 1e-12);
  const verdicts = [verdict("map", "MAP", states[best(logs)], "The most probable state, given the evidence")];
  if (target === network.label && !nodes[target].parents.length) {
    const meaning = "The state under which the evidence is likeliest";
    verdicts.push(verdict("ml", "ML", tied.length > 1 ? "tie" : tied[0], meaning));
  }
  return [element("p", { class: "verdicts" }, ...verdicts)];
}

function decisionPanel(posterior, { actions, rows }) {
  const expected = expectedCosts(posterior, rows);
  const chosen = cheapest(posterior, rows);
  const lines = actions.map((action, at) => {
    const line = tableRow(action, [figure(expected[at])], at === chosen ? "strong" : "");
    line.dataset.value = expected[at];
    return line;
  });
  return element("div", { id: "costs" }, table(["Decision", "Expected cost"], lines));
}

export function assignmentPanel(found) {
  if (!found) return [note("Too many settings could still be the most probable. Observe more nodes.")];
  const { states, log } = found;
  if (!states.length) return [note("Every node with states is observed.")];
  const chance = percent(Math.max(Math.exp(log), Number.MIN_VALUE), log < 0 ? [1, 1] : [1]);
  const summary = note(`Given the evidence, these states together have probability ${chance}.`);
  summary.dataset.value = log;
  const lines = states.map(([node, state]) => tableRow(node.name, [labelOf(node, state)]));
  return [summary, table(["Node", "State"], lines)];
}

export function waterfallPanel(result) {
  const { states, logs, prior } = result;
  if (states.length < 2) return [note("There is no other state to weigh the answer against.")];
  const answer = best(logs);
  const rival = rivalOf(answer, logs);
  const odds = (values) => values[answer] - values[rival];
  const weights = weightsOf(result, answer, rival).map(({ name, weight }) => [name, weight]);
  weights.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a) || 0);
  if (weights.length > MOST_STEPS) {
    const rest = weights.splice(MOST_STEPS - 1);
    weights.push([`${rest.length} others`, sum(rest.map(([, weight]) => weight))]);
  }
  const steps = [["prior", odds(prior)], ...weights];
  // An infinite weight is drawn, hatched, longer than all the others together.
  const endless = 1.5 * sum(steps.map(([, weight]) => Math.abs(weight)).filter(Number.isFinite)) || 1;
  const ends = [0];
  for (const [, weight] of steps) ends.push(ends.at(-1) + (Number.isFinite(weight) ? weight : endless));
  const low = Math.min(...ends);
  const share = (value) => (value - low) / (largest(ends) - low || 1);
  const step = (name, weight, start, end, kind) => {
    const row = setBar(barRow(name), weight, signed(weight), 0);
    const [left, right] = [share(Math.min(start, end)), 1 - share(Math.max(start, end))];
    row.children[1].append(
      element("span", { class: "fill", style: `left: ${100 * left}%; right: ${100 * right}%` }),
      element("span", { class: "zero", style: `left: ${100 * share(0)}%` }),
    );
    row.classList.add(kind);
    row.classList.toggle("endless", !Number.isFinite(weight));
    return row;
  };
  const rows = steps.map(([name, weight], at) =>
    step(name, weight, ends[at], ends[at + 1], at ? (weight < 0 ? "against" : "for") : "prior"),
  );
  return [
    note(`Log-odds of ${states[answer]} (+) against ${states[rival]} (−)`),
    element(
      "div",
      { class: "rows waterfall" },
      ...rows,
      step("posterior", odds(logs), 0, ends.at(-1), "total"),
    ),
  ];
}

export function priceOf({ node, saving }) {
  const parts = [
    saving && `${network.utilities.length ? "worth" : "saves"} ${figure(saving, 3)}`,
    node.cost && `costs ${figure(node.cost)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function usefulAmong(questions) {
  return questions.filter(({ bits, saving }) => (bits ?? saving) > 0).slice(0, MOST_QUESTIONS);
}

/** The best question, unless it would tell nothing or cost more than it saves. */
export function nextAmong(questions) {
  const [first] = usefulAmong(questions);
  return first && !(first.saving < first.node.cost) ? first : undefined;
}

/** The questions before a decision: first the nodes that it waits for, and then those that are worth something. */
export function worthPanel(questions, awaited, goTo) {
  const useful = usefulAmong(questions);
  const rowOf = (node, value, text, share) => {
    const row = setBar(barRow(node.name, "button"), value, text, share);
    row.addEventListener("click", () => goTo(node.id));
    return row;
  };
  const most = largest(useful.map(({ saving }) => saving));
  const rows = [
    ...awaited.map((node) => rowOf(node, 0, "awaited", 0)),
    ...useful.map((question) =>
      rowOf(question.node, question.saving, priceOf(question), question.saving / most),
    ),
  ];
  const other = awaited.length ? "other " : "single ";
  let verdict = "What each would add to the expected utility";
  if (!useful.length) verdict = `No ${other}observation would improve the decision.`;
  else if (!nextAmong(questions)) verdict = `No ${other}observation is worth its cost.`;
  return [note(verdict), element("div", { class: "rows" }, ...rows)];
}

/** `doubt` is the bits that are still unknown. */
export function questionsPanel(doubt, questions, goTo) {
  const useful = usefulAmong(questions);
  if (!useful.length)
    return [note(questions.length ? "No single question would say more." : "There is nothing left to ask.")];
  const rows = useful.map((question) => {
    const share = Math.min(question.bits / doubt, 1);
    const worth = [share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`, priceOf(question)];
    const row = barRow(question.node.name, "button");
    setBar(row, question.bits, worth.filter(Boolean).join(", "), share);
    row.dataset.saving = question.saving;
    row.classList.toggle("strong", question === nextAmong(questions));
    row.addEventListener("click", () => goTo(question.node.id));
    return row;
  });
  return [
    nextAmong(questions) ? "" : note("No single question would save as much as it costs."),
    note("How much of the doubt each would remove, on average"),
    element("div", { class: "rows" }, ...rows),
    useful[0].node.description && note(`${useful[0].node.name}: ${useful[0].node.description}`),
  ];
}

export function informationPanel(questions) {
  const rows = usefulAmong(questions).map(({ node, bits }) =>
    tableRow(node.name + (node.takesMessages ? ", a word" : ""), [bits < 0.001 ? "<0.001" : bits.toFixed(3)]),
  );
  return rows.length ? [table(["Question", "Information, in bits"], rows)] : [];
}
