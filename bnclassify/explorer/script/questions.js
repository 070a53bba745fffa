// What observing each node would be worth, as in explaining/next_questions.py.

import { largest, sum } from "./factors.js";
import { columnSums } from "./inference.js";
import { sizeOf } from "./network.js";

const SLIGHT = 0.1; // of the best question's bits
const REACH = 8;
const PANELS_PER_SD = 8;
const GAUSS_LEGENDRE = [
  [-Math.sqrt(0.6), 5 / 9],
  [0, 8 / 9],
  [Math.sqrt(0.6), 5 / 9],
];

/** `joints` maps each unobserved node to its joint with the target. `costs` has a row for each action. */
export function rankQuestions(joints, costs) {
  const questions = [...joints].map(([node, rows]) => {
    const outcomes = outcomeJoint(node, rows);
    const bits = information(outcomes);
    const saving = costs ? expectedSaving(outcomes, costs) : undefined;
    return { node, bits, saving };
  });
  return inRank(questions, Boolean(costs));
}

/** The best first. With `bySaving` that is what counts, and otherwise the bits for each unit of cost. */
export function inRank(questions, bySaving) {
  const most = largest(questions.map(({ node, bits }) => (node.ask ? bits : 0)));
  for (const question of questions) {
    // Rounding keeps those that tie in their written order.
    question.rounded = Number(question.bits.toFixed(12));
    const { saving, rounded, node } = question;
    const cost = node.cost ?? 0;
    question.isSlight = !saving && rounded <= SLIGHT * most;
    const worth = question.isSlight ? 0 : bySaving ? saving - cost : rounded / cost;
    question.worth = Number(worth.toPrecision(10));
  }
  return questions.sort((a, b) => a.isSlight - b.isSlight || b.worth - a.worth || b.rounded - a.rounded);
}

export function expectedCosts(probabilities, costs) {
  return costs.map((row) => sum(row.map((cost, state) => cost * probabilities[state])));
}

/** The action of least expected cost, and the first of those that tie. */
export function cheapest(probabilities, costs) {
  const expected = expectedCosts(probabilities, costs);
  const sizes = expectedCosts(
    probabilities,
    costs.map((row) => row.map(Math.abs)),
  );
  const least = Math.min(...expected.map((cost, action) => cost + 1e-12 * sizes[action]));
  return expected.findIndex((cost, action) => cost - 1e-12 * sizes[action] <= least);
}

export function outcomeJoint(node, rows) {
  if (node.isVariable) return rows;
  if (node.constant) return rows.map((row) => [sum(row)]);
  const bySetting = node.takesMessages ? wordShares(node) : normalMasses(node);
  return rows.map((row) => {
    const mixed = new Float64Array(bySetting[0].length);
    for (const [setting, share] of row.entries()) {
      if (share) for (let at = 0; at < mixed.length; at++) mixed[at] += share * bySetting[setting][at];
    }
    return mixed;
  });
}

/** For each setting, the chance that one word of a message is each of the vocabulary. */
function wordShares(node) {
  const count = node.states.length;
  node.shares ??= Array.from({ length: sizeOf(node.parents) }, (_, setting) => {
    const row = node.table.slice(setting * count, (setting + 1) * count);
    const total = sum(row);
    return row.map((value) => (total ? value / total : 1 / count));
  });
  return node.shares;
}

/** Each setting's density as masses on shared quadrature points. No evidence changes them. */
function normalMasses(node) {
  if (node.masses) return node.masses;
  const normals = node.mean.map((mean, at) => [mean - node.mean[0], Math.sqrt(node.variance[at])]);
  const ends = new Set();
  for (const [mean, sd] of normals) {
    const width = 2 ** Math.floor(Math.log2(sd / PANELS_PER_SD));
    const first = Math.floor((mean - REACH * sd) / width);
    for (let step = 0; step < (2 * REACH * sd) / width + 2; step++) ends.add(width * (first + step));
  }
  const cuts = Float64Array.from(ends).sort();
  const points = [...cuts.slice(1)].flatMap((end, at) =>
    GAUSS_LEGENDRE.map(([x, weight]) => [
      cuts[at] + ((end - cuts[at]) * (1 + x)) / 2,
      (end - cuts[at]) * weight,
    ]),
  );
  node.masses = normals.map(([mean, sd]) => {
    const masses = Float64Array.from(
      points,
      ([x, weight]) => weight * Math.exp(-0.5 * ((x - mean) / sd) ** 2),
    );
    const total = sum(masses) || 1;
    return masses.map((mass) => mass / total);
  });
  return node.masses;
}

export function entropy(probabilities) {
  return probabilities.reduce((total, p) => (p > 0 ? total - p * Math.log2(p) : total), 0);
}

export function information(rows) {
  const bits = entropy(rows.map(sum)) + entropy(columnSums(rows)) - sum(rows.map(entropy));
  return bits > 1e-13 ? bits : 0;
}

export function expectedSaving(rows, costs) {
  const now = cheapest(rows.map(sum), costs);
  const gains = rows[0].map((_, outcome) => {
    const expected = expectedCosts(
      rows.map((row) => row[outcome]),
      costs,
    );
    return expected[now] - Math.min(...expected);
  });
  const size = expectedCosts(rows.map(sum), [costs[now].map(Math.abs)])[0];
  return sum(gains) > 1e-13 * size ? sum(gains) : 0;
}
