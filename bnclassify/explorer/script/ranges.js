// Evidence such as `>50` or `30..70` on a binned node, as in network/curve.py, and the same in words.

import { massBetween } from "./normals.js";
import { numberIn } from "./units.js";

/** The part of each bin that a range covers. Without a curve, its bounds have to be edges. */
export function readRange(node, typed) {
  const text = typed.trim();
  const [, sign, bound] = text.match(/^(>=|<=|[<>≥≤])(.+)$/s) ?? [];
  const bounds = (sign ? [bound] : text.split("..")).map((part) => numberIn(node, part.trim()));
  if (bounds.length !== (sign ? 1 : 2) || !bounds.every(Number.isFinite) || text.includes("..."))
    return undefined;
  const [low, high] = !sign
    ? bounds
    : ">≥".includes(sign[0])
      ? [bounds[0], Infinity]
      : [-Infinity, bounds[0]];
  const isOnEdges = bounds.every((bound) => node.edges.includes(bound)) && ![">=", "≥", "<"].includes(sign);
  return node.curve || isOnEdges ? rangeFinding(node, text, low, high) : undefined;
}

/** A range as the page words it: `up to 20`, `over 20 to 26`, `over 26`, or `3 to 4`, which includes both ends. */
export function readWordedRange(node, typed) {
  const text = typed.trim();
  const [, over, from, to] = text.match(/^(over |>)?\s*(.*?)(?:(?:^|,? )(?:up )?to (.+))?$/is);
  if (!(over && from) && !to) return undefined;
  const ends = [from ? numberIn(node, from) : -Infinity, to ? numberIn(node, to) : Infinity];
  if (ends.includes(undefined) || (!to && over === ">")) return undefined;
  // Among whole numbers, 3 to 4 is over 2 to 4, and an edge at 2.5 parts them as one at 2 does.
  const onEdge = (end) => node.edges.findLast((edge) => Math.floor(edge) === Math.floor(end)) ?? end;
  const [low, high] = node.isWhole ? [over ? ends[0] : Math.ceil(ends[0]) - 1, ends[1]].map(onEdge) : ends;
  const isOnEdges = [low, high].every((end) => !Number.isFinite(end) || node.edges.includes(end));
  const bin = node.edges.filter((edge) => low >= edge).length;
  const isInOneBin = low < high && !(high > node.edges[bin]);
  if (!isInOneBin) return node.curve || isOnEdges ? rangeFinding(node, text, low, high) : undefined;
  const logs = Float64Array.from(node.states, (_, state) => (state === bin ? 0 : -Infinity));
  return { text, logs, state: bin, isRange: true };
}

function rangeFinding(node, text, low, high) {
  if (low >= high) return undefined;
  const { ends, curve } = node;
  const likelihoods = node.states.map((_, bin) => {
    const [from, to] = [Math.max(ends[bin], low), Math.min(ends[bin + 1], high)];
    if (!(from < to)) return 0;
    const whole = (from > ends[bin] || to < ends[bin + 1]) && massBetween(curve, ends[bin], ends[bin + 1]);
    return whole ? massBetween(curve, from, to) / whole : 1;
  });
  return {
    text,
    logs: Float64Array.from(likelihoods, Math.log),
    likelihoods,
    isRange: true,
    span: [low, high],
  };
}
