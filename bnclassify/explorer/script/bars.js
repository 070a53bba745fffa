// What a reader sees of a variable: a bar for each of its `labels`. A bar is a state, or on a node with many bins
// a run of them, from each of its `firsts`.

import { sum } from "./factors.js";

export function barOf({ firsts }, state) {
  return firsts && state !== undefined ? firsts.findLastIndex((first) => first <= state) : state;
}

export function statesIn({ firsts, states }, bar) {
  return firsts ? [...states.keys()].slice(firsts[bar], firsts[bar + 1]) : [bar];
}

/** A number for each state, added up by bar. */
export function byBar({ firsts }, values) {
  return firsts ? firsts.map((first, bar) => sum(values.slice(first, firsts[bar + 1]))) : values;
}

/** What stands for a bar in the evidence. */
export function valueOfBar(node, bar) {
  const states = statesIn(node, bar);
  return states.length > 1 ? node.labels[bar] : node.states[states[0]];
}

/** The bars that a finding picks outright. */
export function chosenBars(node, finding) {
  const states = finding && !finding.likelihoods ? [...node.states.keys()] : [];
  return new Set(states.filter((state) => finding.logs[state] === 0).map((state) => barOf(node, state)));
}

/** A state in words, or a run of bins. */
export function labelOf(node, first, last = first) {
  if (!node.firsts || first > node.edges.length) return node.labels[barOf(node, first)];
  const [low, high] = [node.edges[first - 1], node.edges[last]];
  if (low === undefined) return high === undefined ? "any" : `up to ${high}`;
  return high === undefined ? `over ${low}` : `over ${low} to ${high}`;
}
