// What was clicked or typed, as likelihoods. A finding is { text, logs } with, where they apply, the one
// `state`, the `number` and whether it `isExact`, the `words`, the `likelihoods` of soft evidence and an
// `offset` that all the logs share.
// A reader returns nothing for values that it cannot use.

import { labelOf, statesIn } from "./bars.js";
import { shortened } from "./elements.js";
import { flat, largest, sum } from "./factors.js";
import { network, nodes } from "./network.js";
import { clipped } from "./normals.js";
import { readRange, readWordedRange } from "./ranges.js";
import { amountIn, numberIn } from "./units.js";
import { ambiguousReadings, meansMissing, Names, straySign, tidy, writtenNumber } from "./values.js";
import { knownWords } from "./words.js";

const FAR = 10; // standard deviations from the nearest mean

for (const node of nodes) if (node.isVariable) node.names = new Names(node.states, node.lookup);

export const nodeNames = new Names(
  nodes.map((node) => node.name),
  network.lookup,
);

/** The value that the text stands for: itself, the state of a gap, or nothing if it means "not observed". */
export function afterGaps(node, text) {
  const cell = tidy(text);
  const isUsualGap = network.spelling.usualGaps.includes(cell) && !node.takesMessages;
  const isGap = isUsualGap ? node.names?.find(cell) === undefined : meansMissing(cell);
  if (!isGap || node.positions.has(cell)) return text;
  return node.gapIsState ? node.states.at(-1) : undefined;
}

function stateOf(node, value) {
  const amount = node.notation && !node.edges ? amountIn(node, value) : undefined;
  const named =
    node.names.find(value) ?? (amount === undefined ? undefined : node.names.find(String(amount)));
  const number = named === undefined && node.edges ? numberIn(node, value) : undefined;
  if (number === undefined) return named;
  const special = node.specialNumbers.find(([code]) => code === number);
  return special ? special[1] : node.edges.filter((edge) => number > edge).length;
}

/** The state that `predict` takes for a whole number which an ordered node never saw: the nearest, or the lower. */
export function nearestState(node, text) {
  const number = node.amounts ? numberIn(node, text) : undefined;
  if (!Number.isInteger(number)) return undefined;
  const distance = (amount) => Math.abs(amount - number);
  return String(node.amounts.reduce((near, amount) => (distance(amount) < distance(near) ? amount : near)));
}

/** The states that a value stands for: one, or those of a bar. */
function statesOf(node, value) {
  const state = stateOf(node, value);
  if (state !== undefined) return [state];
  return node.firsts && node.labels.includes(value) ? statesIn(node, node.labels.indexOf(value)) : undefined;
}

/** The least and the greatest number that a node's curve allows. */
function limitsOf({ curve }) {
  return [-largest(curve.map(({ min }) => -min)), largest(curve.map(({ max }) => max))];
}

/** Whether the number is exact, which it is on a node with a curve unless it is a special value. */
function isExactOn(node, number) {
  const isAmount = Math.abs(number) <= network.spelling.largest;
  return Boolean(node.curve) && isAmount && !node.specialNumbers.some(([code]) => code === number);
}

function isFarFrom(curve, number) {
  const gaps = curve.map(({ mean, sd, min, max }) => (number - clipped(mean, min, max)) / sd);
  return curve[0].sd > 0 && (gaps.every((gap) => gap > FAR) || gaps.every((gap) => gap < -FAR));
}

function readStates(node, values) {
  const runs = values.map((value) => statesOf(node, value));
  if (runs.includes(undefined)) {
    const range =
      values.length === 1 && node.edges && (readRange(node, values[0]) ?? readWordedRange(node, values[0]));
    return range || readLikelihoods(node, values);
  }
  // A list holds states. Two numbers would read as a range, yet leave out the bins between them.
  const isNamed = (value) => node.names.find(value) !== undefined || node.labels.includes(value);
  if (values.length > 1 && !values.every(isNamed)) return undefined;
  const states = new Set(runs.flat());
  const state = states.size === 1 ? runs[0][0] : undefined;
  const number = state !== undefined && node.edges ? numberIn(node, values[0]) : undefined;
  const isExact = isExactOn(node, number);
  if (isExact && number !== clipped(number, ...limitsOf(node))) return undefined;
  // Only the reader knows what a rare state is called.
  const labels = runs.map(([first, ...rest], at) =>
    rest.length || node.rareStates.has(first) ? values[at].trim() : labelOf(node, first),
  );
  const distinct = labels.filter((_, at) => runs.findIndex((run) => String(run) === String(runs[at])) === at);
  return {
    text: number === undefined ? distinct.join(" or ") : values[0].trim(),
    logs: flat(node.scope).logs.map((_, at) => (states.has(at) ? 0 : -Infinity)),
    state,
    number,
    isExact,
    isFar: isExact && isFarFrom(node.curve, number),
    isRange: values.length === 1 && state === undefined,
    isRare: node.rareStates.has(state),
  };
}

/** Soft evidence, with each value written `state:likelihood`. A state that is left out has likelihood 0. */
function readLikelihoods(node, values) {
  const [given, parts] = [new Map(), []];
  for (const value of values) {
    const [, name, amount] = value.match(/^(.*):(.*)$/s) ?? [];
    const [run, likelihood] = name ? [statesOf(node, name), writtenNumber(amount)] : [];
    if (!run || !(likelihood >= 0) || run.some((state) => given.has(state))) return undefined;
    for (const state of run) given.set(state, likelihood);
    if (likelihood) parts[run[0]] = `${run.length > 1 ? name : labelOf(node, run[0])}: ${likelihood}`;
  }
  // One number alone would make its state certain, which nobody means by it.
  if (values.length === 1 && given.size < node.states.length && ![0, 1].includes([...given.values()][0]))
    return undefined;
  const likelihoods = node.states.map((_, state) => given.get(state) ?? 0);
  return {
    text: `{${parts.filter(Boolean).join(", ")}}`,
    logs: Float64Array.from(likelihoods, Math.log),
    likelihoods,
  };
}

function readMeasurement(node, [text, ...extra]) {
  const number = numberIn(node, text);
  if (!(Math.abs(number) <= network.spelling.largest) || extra.length) return undefined;
  if (node.constant) return { text, logs: flat(node.scope).logs, number };
  // Far out, z² loses the digits that tell two settings apart, so each is measured from the nearest one.
  const sd = Array.from(node.variance, Math.sqrt);
  const z = sd.map((spread, at) => (number - node.mean[at]) / spread);
  const near = z.reduce((best, value, at) => (Math.abs(value) < Math.abs(z[best]) ? at : best), 0);
  const logs = Float64Array.from(sd, (spread, at) => {
    const gap = (z[near] * (sd[near] - spread) + (node.mean[near] - node.mean[at])) / spread;
    return Math.log(sd[near] / spread) - 0.5 * gap * (z[at] + z[near]);
  });
  const offset = -0.5 * (Math.log(2 * Math.PI * node.variance[near]) + z[near] ** 2);
  return { text, logs, offset, number, isFar: Math.abs(z[near]) > FAR };
}

function wordsOf(node, text, counted) {
  return [...knownWords(node, text)].map(([column, times]) => ({
    column,
    count: counted(times),
    logs: flat(node.scope).logs.map(
      (_, setting) => counted(times) * node.logs[setting * node.states.length + column],
    ),
  }));
}

function readMessage(node, [text, ...extra]) {
  if (extra.length) return undefined;
  const words = wordsOf(node, text, (times) => times);
  return { text, words, logs: flat(node.scope).logs.map((_, at) => sum(words.map(({ logs }) => logs[at]))) };
}

/** Every word of the vocabulary is evidence, whether the message has it or `lacks` it. */
function readPresence(node, [text, ...extra]) {
  if (extra.length) return undefined;
  const words = wordsOf(node, text, () => 1);
  const present = new Set(words.map(({ column }) => column));
  const count = node.states.length;
  const lacks = flat(node.scope).logs.map((_, setting) =>
    sum(node.states.map((_, at) => (present.has(at) ? 0 : Math.log1p(-node.table[setting * count + at])))),
  );
  return { text, words, lacks, logs: lacks.map((log, at) => log + sum(words.map(({ logs }) => logs[at]))) };
}

const READERS = {
  categorical: readStates,
  binned: readStates,
  gaussian: readMeasurement,
  text: readMessage,
  bernoulli_text: readPresence,
};

export function readFinding(node, values) {
  const finding = READERS[node.type](node, values);
  return node.isDecision && finding?.state === undefined ? undefined : finding;
}

/** A table's cell holds one state, number or message, and never a range or likelihoods. */
export function readCell(node, text) {
  return node.isVariable && stateOf(node, text) === undefined ? undefined : readFinding(node, [text]);
}

export function isEmpty(node, finding) {
  return Boolean(node.gapIsState) && finding?.state === node.states.length - 1;
}

/** The findings, with these nodes empty in the record. */
export function withGaps(findings, empty) {
  return new Map([...findings, ...empty.map((node) => [node.id, readFinding(node, [node.states.at(-1)])])]);
}

/** Why a field cannot use this text, or what to write instead. */
export function complaint(node, text) {
  if (afterGaps(node, text) === undefined) return `In this model, ${text} means missing.`;
  if (!node.takesNumbers) return `The model does not know ${shortened(text)}.`;
  const readings = ambiguousReadings(text);
  if (readings) return `Write ${readings.thousands} or ${readings.decimals}.`;
  const number = numberIn(node, text);
  if (isExactOn(node, number)) {
    const [least, most] = limitsOf(node);
    return `In this model, ${node.name} is never ${number < least ? `under ${least}` : `over ${most}`}.`;
  }
  if (number !== undefined) return "That is too large.";
  if (node.edges && /^\s*(?:[<>≤≥]|over|up to)|\.\.|\d to/i.test(text)) {
    return `Write a number, or a range ${node.curve ? "such as 30 to 70" : "whose ends are in the menu"}.`;
  }
  const sign = straySign(text);
  return sign ? `Write it without ${sign}, as in the training table.` : "Write a number, such as 12.5.";
}
