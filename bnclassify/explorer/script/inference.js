// Exact inference on a bucket tree. A pass up gives the target's joint with the evidence. A pass down for each of
// its states gives every other node's joint with it.

import { cellMap, cut, flat, largest, multiply, normalised, sumOnto } from "./factors.js";
import { tableOf } from "./formulas.js";
import { ancestral, network, nodes, nodesAndSteps, sizeOf } from "./network.js";

// The pass down multiplies probabilities, which is far quicker than adding logs. Two of these make one above 0.
const LEAST = 1e-150;

/** The state of each variable that is observed outright. The target is never held fixed. */
export function fixedBy(findings, target) {
  const settled = [...findings].filter(([id, finding]) => id !== target && finding.state !== undefined);
  return new Map(settled.map(([id, finding]) => [id, finding.state]));
}

const MOST_REMEMBERED = 2e7; // cells of the factors in a memo
let serials = 0;

export class Beliefs {
  /** `wanted` are the nodes that will be asked about. If there are none, beliefs given parts of the same evidence
   * can share a `memo` of the factors that they have in common. */
  constructor(findings, target, wanted, memo) {
    const order = nodesAndSteps[target].order ?? network.eliminationOrder;
    this.turns = new Map(order.map((id, turn) => [id, turn]));
    this.memo = memo;
    this.target = target;
    this.fixed = fixedBy(findings, target);
    this.offset = 0; // taken out of the factors, where a huge shared term would swamp the differences
    this.root = { factors: [] };
    this.buckets = new Map();
    for (const id of ancestral([target, ...findings.keys(), ...wanted])) {
      const node = nodesAndSteps[id];
      const key = `${id}:${[...node.inputs, id].map((member) => +findings.has(member)).join("")}`;
      this.add(key, node.isVariable ? tableOf(node, findings) : flat(node.scope));
      if (findings.has(id)) this.add(`${id}!${key}`, { scope: node.scope, logs: findings.get(id).logs });
      this.offset += findings.get(id)?.offset ?? 0;
    }
    for (const id of order) {
      if (this.buckets.has(id)) this.eliminate(id, this.buckets.get(id));
    }
    /** log P(target state, evidence), less the offset. */
    this.logs = multiply(this.root.factors, [target]).logs;
    this.possible = largest(this.logs) > -Infinity;
  }

  /** The factor that `make` gives, which the key describes. */
  remembered(key, make) {
    if (!this.memo) return make();
    if (this.memo.has(key)) return this.memo.get(key);
    const factor = { ...make(), serial: serials++ };
    this.memo.cells = (this.memo.cells ?? 0) + factor.logs.length;
    if (this.memo.cells <= MOST_REMEMBERED) this.memo.set(key, factor);
    return factor;
  }

  add(key, whole) {
    const lowered = this.remembered(key, () => {
      const { scope, logs } = cut(whole, this.fixed);
      const highest = largest(logs);
      const peak = highest > -Infinity ? highest : 0;
      const copy = flat(scope);
      for (let cell = 0; cell < logs.length; cell++) copy.logs[cell] = logs[cell] - peak;
      return { ...copy, peak };
    });
    this.offset += lowered.peak;
    this.bucketFor(lowered.scope).factors.push(lowered);
  }

  bucketFor(scope) {
    const others = scope.filter((id) => id !== this.target);
    if (!others.length) return this.root;
    const first = others.reduce((a, b) => (this.turns.get(a) < this.turns.get(b) ? a : b));
    if (!this.buckets.has(first)) this.buckets.set(first, { factors: [] });
    return this.buckets.get(first);
  }

  eliminate(id, bucket) {
    const scope = [...new Set([id, ...bucket.factors.flatMap((factor) => factor.scope)])];
    bucket.message = this.remembered(`${id}<${bucket.factors.map(({ serial }) => serial)}`, () => {
      bucket.product = multiply(bucket.factors, scope);
      return sumOnto(bucket.product, scope.slice(1));
    });
    bucket.parent = this.bucketFor(bucket.message.scope);
    bucket.parent.factors.push(bucket.message);
  }

  /** Readies a bucket for the pass down: P(its variable | the rest of its scope), and P(that rest | target). */
  prepare(bucket) {
    const pending = [];
    for (let at = bucket; at.parent && !at.inner; at = at.parent) pending.push(at);
    for (const at of pending.reverse()) {
      const [{ logs }, totals] = [at.product, at.message.logs];
      for (let cell = 0; cell < logs.length; cell++) {
        const log = logs[cell];
        logs[cell] = log > -Infinity ? Math.max(Math.exp(log - totals[cell % totals.length]), LEAST) : 0;
      }
      at.inner = logs; // in place of the product, which may be large
      at.outerScope = [...new Set([this.target, ...at.message.scope])];
      at.outer = this.givenTarget(at.parent, at.outerScope);
    }
  }

  /** P(the rest of the scope | target, evidence), for a scope within the bucket's that starts with the target. */
  givenTarget(bucket, scope) {
    if (bucket === this.root) return this.logs.map((log) => Number(log > -Infinity));
    const { inner, outer, outerScope, product } = bucket;
    const [from, onto] = [cellMap(outerScope, product.scope), cellMap(scope, product.scope)];
    const shares = new Float64Array(sizeOf(scope));
    const states = this.logs.length;
    for (let state = 0; state < (product.scope.includes(this.target) ? 1 : states); state++) {
      const [source, place] = [(state * outer.length) / states, (state * shares.length) / states];
      for (let cell = 0; cell < inner.length; cell++)
        shares[place + onto[cell]] += inner[cell] * outer[source + from[cell]];
    }
    return shares.map((share) => share && Math.max(share, LEAST));
  }

  /** The factor P(target, the unobserved part of the node's scope, evidence). */
  contextOf(node) {
    const scope = [...new Set([this.target, ...node.scope])].filter((id) => !this.fixed.has(id));
    const bucket = this.bucketFor(scope);
    this.prepare(bucket);
    const given = { scope, logs: this.givenTarget(bucket, scope).map(Math.log) };
    return multiply([given, { scope: [this.target], logs: this.logs }], scope);
  }

  /** P(target state, setting of the node's scope | evidence), as a row for each target state. */
  jointOf(node) {
    const context = this.contextOf(node);
    const settings = sizeOf(node.scope);
    const positions = { scope: node.scope, logs: Float64Array.from({ length: settings }, (_, at) => at) };
    const places = multiply([cut(positions, this.fixed)], context.scope).logs;
    const rows = Array.from(this.logs, () => new Float64Array(settings));
    const perRow = places.length / rows.length;
    for (const [cell, probability] of normalised(context.logs).entries()) {
      rows[Math.floor(cell / perRow)][places[cell]] = probability;
    }
    return rows;
  }
}

let unobserved; // kept while the target stays

/** The beliefs before any evidence. */
export function priorBeliefs(target) {
  if (unobserved?.target !== target) unobserved = new Beliefs(new Map(), target, nodes.keys());
  return unobserved;
}

/** The tables have changed, as those of decisions do with the evidence. */
export function forgetPriors() {
  unobserved = undefined;
  for (const node of nodes) node.before = undefined;
}

export function beliefBefore(node, target) {
  node.before ??= columnSums(priorBeliefs(target).jointOf(node));
  return node.before;
}

export function columnSums(rows) {
  return rows[0].map((_, column) => rows.reduce((total, row) => total + row[column], 0));
}
