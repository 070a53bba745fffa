// Normal curves that may be cut, as in network/normals.py. A normal is { mean, sd, min, max }, and in a curve
// it also has a `weight`.

import { sum } from "./factors.js";

const LOG_ROOT_TWO_PI = Math.log(2 * Math.PI) / 2;
const LEAST_LOG_MASS = Math.log(1e-300); // below this a float is running out of digits
const FARTHEST = 1e150; // standard deviations, whose square a float can still hold

export const clipped = (number, low, high) => Math.min(Math.max(number, low), high);

/** log P(Z > z) for z from 0 up: by its series near the middle, and by Laplace's continued fraction beyond. */
function logTail(z) {
  const logDensity = (-z * z) / 2 - LOG_ROOT_TWO_PI;
  let rest = z < 2.5 ? 0 : z;
  if (z < 2.5) {
    for (let n = 32; n > 0; n--) rest = ((1 + rest) * z * z) / (2 * n + 1);
    return Math.log(0.5 - Math.exp(logDensity) * z * (1 + rest));
  }
  for (let n = Math.ceil(10 + 450 / (z * z)); n > 0; n--) rest = z + n / rest;
  return logDensity - Math.log(rest);
}

/** The log of a standard normal's mass. A difference of two masses near 1 has no digits left, so it goes by tails. */
function logBetween(low, high) {
  if (!(low < high)) return -Infinity;
  if (low < 0 && high > 0) return Math.log1p(-Math.exp(logTail(-low)) - Math.exp(logTail(high)));
  const [near, far] = low < 0 ? [logTail(-high), logTail(-low)] : [logTail(low), logTail(high)];
  return near + Math.log(-Math.expm1(Math.min(far - near, 0)));
}

/** How many standard deviations out a number lies, or else the cut that it is beyond. An sd of 0 is a point. */
function zWithin({ mean, sd, min, max }, number) {
  return clipped((clipped(number, min, max) - mean) / Math.max(sd, 1e-300), -FARTHEST, FARTHEST);
}

/** The log of the mass that the cuts leave. */
function logKept(normal) {
  normal.logKept ??= logBetween(zWithin(normal, -Infinity), zWithin(normal, Infinity));
  return normal.logKept;
}

export function logMass(normal, from, to) {
  const log = logBetween(zWithin(normal, from), zWithin(normal, to)) - logKept(normal);
  return log < LEAST_LOG_MASS ? -Infinity : log;
}

export function logDensityAt(normal, number) {
  if (number < normal.min || number > normal.max) return -Infinity;
  return -(zWithin(normal, number) ** 2) / 2 - Math.log(normal.sd) - LOG_ROOT_TWO_PI - logKept(normal);
}

export function massBetween(curve, from, to) {
  return sum(curve.map((normal) => normal.weight * Math.exp(logMass(normal, from, to))));
}

/** A curve's mean and variance between two ends. With no mass there, it is all at the end nearest the curve. */
export function momentsBetween(curve, from, to) {
  const nearest = clipped(sum(curve.map(({ weight, mean }) => weight * mean)), from, to);
  let [total, firsts, seconds] = [0, 0, 0];
  for (const normal of curve) {
    const { weight, mean, sd } = normal;
    const [low, high] = [zWithin(normal, from), zWithin(normal, to)];
    const [atLow, atHigh] = [low, high].map((z) =>
      Math.exp((-z * z) / 2 - LOG_ROOT_TWO_PI - logKept(normal)),
    );
    const [mass, first, shift] = [Math.exp(logMass(normal, from, to)), sd * (atLow - atHigh), mean - nearest];
    total += weight * mass;
    firsts += weight * (first + shift * mass);
    seconds += weight * (sd ** 2 * (mass + low * atLow - high * atHigh) + shift * (2 * first + shift * mass));
  }
  return total
    ? [nearest + firsts / total, Math.max(seconds / total - (firsts / total) ** 2, 0)]
    : [nearest, 0];
}
