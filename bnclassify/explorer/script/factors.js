// A factor is { scope, logs }: a log for each setting of its variables, the last varying fastest.

import { sizeOf } from "./network.js";

const LOST = -60; // a term so far below the largest, in logs, changes no digit of their sum

export function flat(scope) {
  return { scope, logs: new Float64Array(sizeOf(scope)) };
}

/** For each cell of a table over `onto`, the matching cell of one over `scope`, less any other variable's part. */
export function cellMap(scope, onto) {
  const map = new Int32Array(sizeOf(onto));
  let filled = 1;
  for (const id of onto.toReversed()) {
    const axis = scope.indexOf(id);
    const stride = axis < 0 ? 0 : sizeOf(scope.slice(axis + 1));
    const end = filled * sizeOf([id]);
    for (let cell = filled; cell < end; cell++) map[cell] = map[cell - filled] + stride;
    filled = end;
  }
  return map;
}

/** The factor with the variables of the map `fixed` held at their states. */
export function cut(factor, fixed) {
  const scope = factor.scope.filter((id) => !fixed.has(id));
  if (scope.length === factor.scope.length) return factor;
  const offset = factor.scope.reduce((cell, id) => cell * sizeOf([id]) + (fixed.get(id) ?? 0), 0);
  const map = cellMap(factor.scope, scope);
  const { logs } = flat(scope);
  for (let cell = 0; cell < logs.length; cell++) logs[cell] = factor.logs[offset + map[cell]];
  return { scope, logs };
}

export function multiply(factors, scope) {
  const { logs } = flat(scope);
  for (const factor of factors) {
    const map = cellMap(factor.scope, scope);
    for (let cell = 0; cell < logs.length; cell++) logs[cell] += factor.logs[map[cell]];
  }
  return { scope, logs };
}

export function maxOnto(factor, scope, map = cellMap(scope, factor.scope)) {
  const peaks = flat(scope).logs.fill(-Infinity);
  const { logs } = factor;
  for (let cell = 0; cell < logs.length; cell++) {
    if (logs[cell] > peaks[map[cell]]) peaks[map[cell]] = logs[cell];
  }
  return { scope, logs: peaks };
}

export function sumOnto(factor, scope) {
  const map = cellMap(scope, factor.scope);
  const peaks = maxOnto(factor, scope, map).logs;
  const sums = flat(scope).logs;
  const { logs } = factor;
  for (let cell = 0; cell < logs.length; cell++) {
    const gap = logs[cell] - peaks[map[cell]];
    if (gap > LOST) sums[map[cell]] += Math.exp(gap);
  }
  for (let cell = 0; cell < sums.length; cell++) peaks[cell] += Math.log(sums[cell]);
  return { scope, logs: peaks };
}

/** Removes the variables in turn by `reduce`. It gives up, and returns nothing, at a product past `limit` cells. */
export function eliminateAll(factors, order, reduce, limit) {
  let left = factors;
  for (const id of order) {
    const bucket = left.filter((factor) => factor.scope.includes(id));
    if (!bucket.length) continue;
    const scope = [...new Set([id, ...bucket.flatMap((factor) => factor.scope)])];
    if (sizeOf(scope) > limit) return undefined;
    const reduced = reduce(multiply(bucket, scope), scope.slice(1));
    if (!reduced) return undefined;
    left = [...left.filter((factor) => !bucket.includes(factor)), reduced];
  }
  return left;
}

export function largest(values) {
  let peak = -Infinity;
  for (let at = 0; at < values.length; at++) peak = Math.max(peak, values[at]);
  return peak;
}

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** Probabilities in proportion to exp(logs). Rounding makes none of them 0. */
export function normalised(logs) {
  const peak = largest(logs);
  const weights = Array.from(logs, (log) => Math.exp(log - peak));
  const total = sum(weights);
  return weights.map((weight, at) => (logs[at] > -Infinity ? Math.max(weight / total, Number.MIN_VALUE) : 0));
}

/** The position of the largest log, and the first of those that tie. */
export function best(logs) {
  const peak = largest(logs);
  return logs.findIndex((log) => log >= peak - 1e-12);
}
