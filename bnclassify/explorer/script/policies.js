// Backward induction, as in inference/policies.py. `policies` maps each decision to its table, as a factor.

import { cellMap, cut, eliminateAll, flat, largest, multiply, normalised, sum, sumOnto } from "./factors.js";
import { tableOf } from "./formulas.js";
import { fixedBy, forgetPriors } from "./inference.js";
import { network, nodes, nodesAndSteps, sizeOf } from "./network.js";
import { outcomeJoint } from "./questions.js";

const ROUNDING = 1e-12; // expected utilities within this share of their terms tie

export const openDecisions = (findings) => network.decisions.filter(({ id }) => !findings.has(id));

/** Whether a node is an open decision, or comes after one. */
export function isStillToCome(id, findings) {
  return openDecisions(findings).some(({ below }) => below.includes(id));
}

/** The findings that could not be known yet. No policy uses them. */
export function laterFindings(findings) {
  return [...findings.keys()].filter((id) => !nodes[id].isDecision && isStillToCome(id, findings));
}

/** An order in which to sum out all but `keep`: next goes the variable whose product is smallest. */
function greedyOrder(factors, keep) {
  const near = new Map();
  const join = (ids) => {
    for (const id of ids) near.set(id, new Set([...(near.get(id) ?? []), ...ids]));
  };
  for (const { scope } of factors) join(scope);
  const left = new Map(
    [...near.keys()].filter((id) => !keep.includes(id)).map((id) => [id, sizeOf([...near.get(id)])]),
  );
  const order = [];
  while (left.size) {
    const [next] = [...left].reduce((least, other) => (other[1] < least[1] ? other : least));
    const around = [...near.get(next)].filter((id) => id !== next);
    left.delete(next);
    order.push(next);
    join(around);
    for (const id of around) near.get(id).delete(next);
    for (const id of around) if (left.has(id)) left.set(id, sizeOf([...near.get(id)]));
  }
  return order;
}

/** log P(keep, evidence), up to a constant. No variable in `keep` is observed. */
export function jointOver(keep, findings, policies) {
  const [ids, fixed] = [new Set([...keep, ...findings.keys()]), fixedBy(findings)];
  for (const id of ids)
    for (const input of policies.get(id)?.scope ?? nodesAndSteps[id].inputs) ids.add(input);
  const variables = [...ids].map((id) => nodesAndSteps[id]).filter((node) => node.isVariable);
  const factors = [
    ...variables.map((node) => policies.get(node.id) ?? tableOf(node, findings)),
    ...[...findings].map(([id, { logs }]) => ({ scope: nodes[id].scope, logs })),
  ].map((factor) => cut(factor, fixed));
  return multiply(eliminateAll(factors, greedyOrder(factors, keep), sumOnto, Infinity), keep).logs;
}

/** For each setting of the scope, the expected sum of these utilities and how far rounding may have moved it. */
export function expectation(scope, findings, policies, utilities = network.utilities) {
  const [values, rounding] = [flat(scope).logs, flat(scope).logs];
  for (const { parents, values: amounts } of utilities) {
    const table = cut({ scope: parents, logs: amounts }, fixedBy(findings));
    const axes = [...new Set([...scope, ...table.scope])];
    const [logs, places] = [jointOver(axes, findings, policies), cellMap(table.scope, axes)];
    const width = logs.length / values.length;
    for (const row of values.keys()) {
      for (const [at, share] of normalised(logs.subarray(row * width, (row + 1) * width)).entries()) {
        const term = share * table.logs[places[row * width + at]];
        values[row] += term;
        rounding[row] += ROUNDING * Math.abs(term);
      }
    }
  }
  return { values: values.map((value, at) => (Math.abs(value) <= rounding[at] ? 0 : value)), rounding };
}

/** The positions, from `start`, of the largest of `count` values and of those that tie with it. */
export function bestAmong({ values, rounding }, start, count) {
  const actions = Array.from({ length: count }, (_, at) => at);
  const least = largest(actions.map((at) => values[start + at] - rounding[start + at]));
  return actions.filter((at) => values[start + at] + rounding[start + at] >= least);
}

/** These policies, but with some decisions made by lot. */
export function byLot(policies, decisions) {
  return new Map([...policies, ...decisions.map(({ id }) => [id, flat([id])])]);
}

function certainOf(scope, choose) {
  const [table, count] = [flat(scope), sizeOf(scope.slice(-1))];
  table.logs.fill(-Infinity);
  for (let start = 0; start < table.logs.length; start += count) table.logs[start + choose(start, count)] = 0;
  return table;
}

function bestPolicy({ id, known, below }, findings, policies) {
  // An exact number says more than its bin, so no row could stand for it.
  const given = new Map([...findings].filter(([other, { isExact }]) => isExact || !known.includes(other)));
  const scope = [...nodes[id].parents.filter((parent) => !given.has(parent)), id];
  const stakes = network.utilities.filter(({ parents }) => parents.some((parent) => below.includes(parent)));
  const expected = expectation(scope, given, policies, stakes);
  return certainOf(scope, (start, count) => bestAmong(expected, start, count)[0]);
}

export function solve(findings) {
  const later = laterFindings(findings);
  const usable = new Map([...findings].filter(([id]) => !later.includes(id)));
  const policies = byLot([], network.decisions);
  for (const decision of network.decisions.toReversed()) {
    const taken = findings.get(decision.id)?.state;
    const table =
      taken === undefined ? bestPolicy(decision, usable, policies) : certainOf([decision.id], () => taken);
    policies.set(decision.id, table);
  }
  return policies;
}

/** Makes each policy its decision's table, so that the rest of the page has an ordinary network. */
export function adopt(policies) {
  for (const [id, policy] of policies) {
    nodes[id].logs = multiply([policy], [...nodes[id].parents, id]).logs;
    nodes[id].table = Array.from(nodes[id].logs, Math.exp);
  }
  if (policies.size) forgetPriors();
}

/** How far the expected utility rises, on average, if the node is observed first. `belief` is over its scope. */
export function valueOfObserving(node, belief, findings, now) {
  const settings = Array.from(belief, (_, at) => Float64Array.from(belief, (_, other) => +(at === other)));
  const likelihoods = node.isVariable ? settings : outcomeJoint(node, settings);
  let [worth, rounding] = [0, now.rounding[0]];
  for (const outcome of likelihoods[0].keys()) {
    const chance = sum(likelihoods.map((row, setting) => row[outcome] * belief[setting]));
    if (!chance) continue;
    const logs = Float64Array.from(likelihoods, (row) => Math.log(row[outcome]));
    const informed = new Map([
      ...findings,
      [node.id, { logs, state: node.isVariable ? outcome : undefined }],
    ]);
    const then = expectation([], informed, solve(informed));
    worth += chance * then.values[0];
    rounding += chance * then.rounding[0];
  }
  return worth - now.values[0] > rounding ? worth - now.values[0] : 0;
}
