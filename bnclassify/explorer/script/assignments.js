// Questions about many nodes at once: their most probable states, and whether they could change the decision.

import { best, cut, eliminateAll, maxOnto, multiply, normalised, sumOnto } from "./factors.js";
import { tableOf } from "./formulas.js";
import { fixedBy } from "./inference.js";
import { ancestral, network, nodes, nodesAndSteps, settingAt, sizeOf, sizes } from "./network.js";
import { expectedSaving } from "./questions.js";

const MOST_OUTCOMES = 20000; // that are tried in order to call a decision settled
const MOST_CANDIDATES = 2000;

function factorsOf(ids, findings, fixed) {
  const variables = [...ids]
    .map((id) => nodesAndSteps[id])
    .filter((node) => node.isVariable && !node.isSummary);
  const tables = variables.map((node) => tableOf(node, findings));
  const likelihoods = [...findings].map(([id, { logs }]) => ({ scope: nodes[id].scope, logs }));
  return [...tables, ...likelihoods].map((factor) => cut(factor, fixed));
}

/** The rows of which no other is as large in every column. Nothing, if they are too many. */
function unbeaten(rows) {
  const gap = (a, b) =>
    a.reduce((found, log, at) => found || (Math.abs(b[at] - log) > 1e-12 && b[at] - log), 0);
  let waiting = [...rows.keys()].sort((a, b) => Math.sign(gap(rows[a], rows[b])));
  const kept = [];
  while (waiting.length && kept.length <= MOST_CANDIDATES) {
    const first = rows[waiting[0]];
    kept.push(waiting[0]);
    waiting = waiting.filter((row) => rows[row].some((log, at) => log > first[at] + 1e-12));
  }
  return waiting.length ? undefined : kept;
}

/**
 * The likeliest joint setting of the variables that are not observed outright, and its log probability, as in
 * factors/bucket_elimination.py. While a factor has steps of a gate to sum over, the states that may yet win stay
 * on as candidates, along an axis of their own. It gives up, and returns nothing, where those are too many.
 */
export function mostProbable(findings) {
  const chosen = fixedBy(findings);
  const open = nodes.filter(({ id, isVariable }) => isVariable && !chosen.has(id));
  const factors = factorsOf(nodesAndSteps.keys(), findings, chosen);
  const isStep = (id) => id >= nodes.length && id < nodesAndSteps.length;
  const choices = [];
  sizes.length = nodesAndSteps.length;

  function maximise(product, others) {
    const [id] = product.scope;
    const whole = isStep(id) ? sumOnto(product, others) : product;
    const joined = whole.scope.filter((other) => other === id || other >= nodesAndSteps.length);
    const rest = whole.scope.filter((other) => !joined.includes(other));
    const ordered = multiply([whole], [...joined, ...rest]);
    if (!joined.length) return whole;
    if (!rest.some(isStep)) {
      choices.push({ joined, place: () => best(cut(ordered, chosen).logs) });
      return maxOnto(ordered, rest);
    }
    const width = sizeOf(rest);
    const rows = Array.from({ length: sizeOf(joined) }, (_, at) =>
      ordered.logs.subarray(at * width, (at + 1) * width),
    );
    const kept = unbeaten(rows);
    if (!kept) return undefined;
    const axis = sizes.push(kept.length) - 1;
    choices.push({ joined, place: () => kept[chosen.get(axis)] });
    return { scope: [axis, ...rest], logs: Float64Array.from(kept.flatMap((at) => [...rows[at]])) };
  }

  const [highest, total] = [maximise, sumOnto].map((reduce) =>
    eliminateAll(factors, network.eliminationOrder, reduce, 1e7),
  );
  if (!highest) return undefined;
  for (const { joined, place } of choices.toReversed()) {
    for (const [axis, state] of settingAt(joined, place()).entries()) chosen.set(joined[axis], state);
  }
  const log = multiply(highest, []).logs[0] - multiply(total, []).logs[0];
  return { states: open.map((node) => [node, chosen.get(node.id)]), log: Math.min(log, 0) };
}

/** Whether no answers to all of the `askable` nodes could change the decision. False if they are too many to try. */
export function isSettled(findings, target, askable, costs) {
  const fixed = fixedBy(findings, target);
  // A number or a message tells no more than its parents would.
  const told = [...new Set(askable.flatMap((node) => node.scope))].filter((id) => !fixed.has(id));
  const kept = [target, ...told];
  if (told.includes(target) || sizeOf(kept) > MOST_OUTCOMES) return false;
  const factors = factorsOf(ancestral([...kept, ...findings.keys()]), findings, fixed);
  const order = network.eliminationOrder.filter((id) => !kept.includes(id));
  const summed = eliminateAll(factors, order, sumOnto, 16 * MOST_OUTCOMES);
  if (!summed) return false;
  const joint = normalised(multiply(summed, kept).logs);
  const outcomes = sizeOf(told);
  const rows = nodes[target].states.map((_, state) => joint.slice(state * outcomes, (state + 1) * outcomes));
  return expectedSaving(rows, costs) === 0;
}
