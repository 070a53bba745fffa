// The belief about a number as a mean and a standard deviation, as in inference/number_spread.py.

import { figure } from "./elements.js";
import { sum } from "./factors.js";
import { followsNumber, formulaAt } from "./formulas.js";
import { columnSums } from "./inference.js";
import { settingAt } from "./network.js";
import { clipped, momentsBetween } from "./normals.js";

const UNFELT = 1e-30; // a bin with less of the belief moves no digit

/** The mean and sd of a mixture, from the share, mean and variance of each of its parts. */
function mixed(shares, parts) {
  const total = sum(shares);
  const mean = sum(parts.map(([centre], at) => shares[at] * centre)) / total;
  const squares = parts.map(([centre, variance], at) => shares[at] * (variance + (centre - mean) ** 2));
  return { mean, sd: Math.sqrt(sum(squares) / total) };
}

/** The node's normals at the exact numbers of its parents, which may be far out in an open bin. */
function curveGiven(node, findings, beliefs) {
  const weights = columnSums(beliefs.jointOf({ scope: node.parents }));
  return [...weights.entries()]
    .filter(([, weight]) => weight)
    .map(([at, weight]) => ({ ...formulaAt(node, settingAt(node.parents, at), findings), weight }));
}

/** { mean, sd } of a Gaussian node or one with a curve, given the `belief` over its scope. Nothing for another. */
export function spreadOf(node, belief, findings, beliefs) {
  if (node.mean)
    return mixed(
      belief,
      node.mean.map((mean, at) => [mean, node.variance[at]]),
    );
  if (!node.curve) return undefined;
  const { isExact, number, span = [-Infinity, Infinity] } = findings.get(node.id) ?? {};
  if (isExact) return { mean: number, sd: 0 };
  const shares = belief.slice(0, node.binMeans.length);
  if (!sum(shares)) return undefined; // it has a special value
  const curve = followsNumber(node, findings) ? curveGiven(node, findings, beliefs) : node.curve;
  const parts = node.binMeans.map((mean, bin) => {
    const [from, to] = [bin, bin + 1].map((end) => clipped(node.ends[end], ...span));
    const isAsBefore = curve === node.curve && from === node.ends[bin] && to === node.ends[bin + 1];
    return isAsBefore || shares[bin] < UNFELT
      ? [mean, node.binVariances[bin]]
      : momentsBetween(curve, from, to);
  });
  return mixed(shares, parts);
}

export function spreadInWords({ mean, sd }) {
  return sd > 1e-12 * Math.abs(mean) ? `${figure(mean, 3, sd)} ± ${figure(sd, 2)}` : figure(mean, 10);
}
