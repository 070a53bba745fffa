// The panels that give the answer, its reasons and the next question.

import {
  barRow,
  element,
  exponential,
  figure,
  note,
  percent,
  setBar,
  signed,
  table,
  tableRow,
} from "./elements.js";
import { best, largest, normalised, sum } from "./factors.js";
import { network, nodes } from "./network.js";
import { cheapest, expectedCosts } from "./questions.js";
import { weightsOf } from "./weights.js";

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

export function answerPanel({ states, logs, prior, costs, terms, outlook, target }) {
  const posterior = normalised(logs);
  const rows = leading(logs, MOST_STATES).map((state) => {
    const row = setBar(barRow(states[state]), posterior[state], percent(posterior[state], posterior));
    row.classList.toggle("strong", state === best(logs));
    return row;
  });
  const likelihoods = logs.map((log, state) => (prior[state] > -Infinity ? log - prior[state] : -Infinity));
  const likeliest = largest(likelihoods);
  const tied = states.filter((_, state) => likelihoods[state] >= likeliest - 1e-12);
  const verdicts = [verdict("map", "MAP", states[best(logs)], "The most probable state, given the evidence")];
  if (target === network.label && !nodes[target].parents.length) {
    const meaning = "The state under which the evidence is likeliest";
    verdicts.push(verdict("ml", "ML", tied.length > 1 ? "tie" : tied[0], meaning));
  }
  const hidden = states.length - rows.length;
  return [
    element("div", { class: "rows" }, ...rows),
    hidden ? note(`and ${hidden} less probable`) : "",
    element("p", { class: "verdicts" }, ...verdicts),
    costs ? decisionPanel(posterior, costs) : "",
    outlook ? element("p", { id: "outlook" }, outlook) : "",
    ...terms
      .filter((term) => term.isFar)
      .map((term) => note(`${term.name} is far from every mean. Check the value and its unit.`)),
  ];
}

function decisionPanel(posterior, { actions, rows }) {
  const expected = expectedCosts(posterior, rows);
  const chosen = cheapest(posterior, rows);
  const lines = actions.map((action, at) => {
    const line = tableRow(action, [figure(expected[at])], at === chosen ? "strong" : "");
    line.dataset.value = expected[at];
    if (at === chosen) line.firstChild.id = "decision";
    return line;
  });
  return element("div", { id: "costs" }, table(["Decision", "Expected cost"], lines));
}

export function assignmentPanel(found) {
  if (!found) return [note("Too many settings could still be the most probable. Observe more nodes.")];
  const { states, log } = found;
  if (!states.length) return [note("Every node with states is observed.")];
  const chance = log > -20 ? percent(Math.exp(log), log < 0 ? [1, 1] : [1]) : exponential(log);
  const summary = note(`Given the evidence, these states together have probability ${chance}.`);
  summary.dataset.value = log;
  const lines = states.map(([node, state]) => tableRow(node.name, [node.labels[state]]));
  return [summary, table(["Node", "State"], lines)];
}

export function waterfallPanel(result) {
  const { states, logs, prior } = result;
  if (states.length < 2) return [note("There is no other state to weigh the answer against.")];
  const answer = best(logs);
  const others = [...logs.keys()].filter((state) => state !== answer);
  const rival = others[best(others.map((state) => logs[state]))];
  const odds = (values) => values[answer] - values[rival];
  const weights = weightsOf(result, answer, rival);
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

export function worthOf({ node, bits, saving }) {
  const parts = [
    `${bits < 0.0005 ? bits.toExponential(0) : bits.toFixed(3)} ${node.takesMessages ? "bits a word" : "bits"}`,
    saving && `saves ${figure(saving, 3)}`,
    node.cost && `costs ${figure(node.cost)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function questionsPanel(questions, goTo) {
  const useful = questions.filter((question) => question.bits > 0).slice(0, MOST_QUESTIONS);
  if (!useful.length)
    return [note(questions.length ? "No single question would say more." : "There is nothing left to ask.")];
  const most = largest(useful.map((question) => question.bits));
  const rows = useful.map((question) => {
    const row = setBar(
      barRow(question.node.name, "button"),
      question.bits,
      worthOf(question),
      question.bits / most,
    );
    row.dataset.saving = question.saving;
    row.addEventListener("click", () => goTo(question.node.id));
    return row;
  });
  const isDear = useful[0].saving < useful[0].node.cost;
  rows[0].classList.toggle("strong", !isDear);
  return [
    note(isDear ? "No single question would save as much as it costs." : "What each would tell, on average"),
    element("div", { class: "rows" }, ...rows),
  ];
}
