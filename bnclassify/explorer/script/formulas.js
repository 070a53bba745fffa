// The tables of `logistic` and `normal` nodes, worked out at the exact numbers in the evidence, as in
// network/tables/linear.py. A finding is exact if it has `isExact`.

import { flat, sum } from "./factors.js";
import { nodes, settingAt, sizeOf } from "./network.js";
import { logDensityAt, logMass } from "./normals.js";

const MOST_KEPT = 16; // tables of a node: one for each subset of four exact numbers

const exactNumber = (findings, id) => (findings.get(id)?.isExact ? findings.get(id).number : undefined);

/** The formula that holds for these states of the parents, with its sum as `mean`, and as `moved` the variance that
 * the sum has within their bins. */
export function formulaAt({ formula, parents }, states, findings) {
  const cell = states
    .slice(0, formula.depth)
    .reduce((at, state, axis) => at * sizeOf([parents[axis]]) + state, 0);
  const { terms, sd, min, max } = formula.choices[formula.which[cell]];
  let [mean, moved] = [0, 0];
  for (const [amount, axis, line] of terms) {
    const [state, number] = [states[axis], exactNumber(findings, parents[axis])];
    if (axis === null) mean += amount;
    else if (line) mean += amount * line[state];
    else if (number !== undefined) mean += amount * number;
    else {
      mean += amount * nodes[parents[axis]].binMeans[state];
      moved += amount ** 2 * nodes[parents[axis]].binVariances[state];
    }
  }
  return { mean, moved, sd, min: min ?? -Infinity, max: max ?? Infinity };
}

/** log P(each state | parents), or at a number of the node's own the log of its density alone. */
export function rowAt(node, found, number) {
  if (node.formula.kind === "logistic") {
    const logOf = (against) => -Math.max(against, 0) - Math.log1p(Math.exp(-Math.abs(against)));
    return node.states.map((_, state) => (state < 2 ? logOf((2 * state - 1) * found.mean) : -Infinity));
  }
  // A sharp reading would otherwise fall between two bins of a parent, and look impossible.
  if (number !== undefined)
    return [logDensityAt({ ...found, sd: Math.max(found.sd, Math.sqrt(3 * found.moved)) }, number)];
  return node.states.map((_, state) => logMass(found, node.ends[state], node.ends[state + 1]));
}

function workedOut(node, findings) {
  const number = node.formula.kind === "normal" ? exactNumber(findings, node.id) : undefined;
  const free = node.parents.filter((id) => exactNumber(findings, id) === undefined);
  const table = flat(number === undefined ? [...free, node.id] : free);
  const settings = sizeOf(free);
  for (let at = 0; at < settings; at++) {
    const setting = settingAt(free, at);
    const states = node.parents.map((id) => setting[free.indexOf(id)] ?? findings.get(id).state);
    const row = rowAt(node, formulaAt(node, states, findings), number);
    table.logs.set(row, at * row.length);
  }
  return table;
}

/** A node's table as a factor. That of a formula has no axis for a member whose number is exact. */
export function tableOf(node, findings) {
  const scope = [...node.inputs, node.id];
  if (!node.formula) return { scope, logs: node.logs };
  const key = String(scope.map((id) => exactNumber(findings, id)));
  node.tables ??= new Map();
  const table = node.tables.get(key) ?? workedOut(node, findings);
  // The one that has gone unused for longest makes room.
  node.tables.delete(key);
  if (node.tables.size === MOST_KEPT) node.tables.delete(node.tables.keys().next().value);
  node.tables.set(key, table);
  return table;
}

/** Whether the node is a `normal` with a slope on a parent that is exact, or has been set to a number. */
export function followsNumber({ formula, parents }, findings) {
  const isKnown = (id) => findings.get(id)?.isExact || !sum(nodes[id].curve.map(({ sd }) => sd));
  return (
    formula?.kind === "normal" &&
    formula.choices.some(({ terms }) =>
      terms.some(([, axis, line]) => axis !== null && !line && isKnown(parents[axis])),
    )
  );
}
