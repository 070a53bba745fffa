// Exact inference on a bucket tree. The target stays in every bucket, so one pass up and one pass down give
// each node's joint distribution with it.

import { cut, flat, largest, multiply, normalised, sumOnto } from "./factors.js";
import { ancestral, network, nodes, nodesAndSteps, sizeOf } from "./network.js";

const turns = new Map(network.eliminationOrder.map((id, turn) => [id, turn]));

export function tableOf(node) {
  return { scope: [...node.inputs, node.id], logs: node.logs };
}

/** The state of each variable that is observed outright. The target is never held fixed. */
export function fixedBy(findings, target) {
  const settled = [...findings].filter(([id, finding]) => id !== target && finding.state !== undefined);
  return new Map(settled.map(([id, finding]) => [id, finding.state]));
}

export class Beliefs {
  /** `wanted` are the nodes that will be asked about. */
  constructor(findings, target, wanted) {
    this.target = target;
    this.fixed = fixedBy(findings, target);
    this.offset = 0; // taken out of the factors, where a huge shared term would swamp the differences
    this.root = { factors: [] };
    this.buckets = new Map();
    for (const id of ancestral([target, ...findings.keys(), ...wanted])) {
      const node = nodesAndSteps[id];
      this.add(node.isVariable ? tableOf(node) : flat(node.scope));
      if (findings.has(id)) this.add({ scope: node.scope, logs: findings.get(id).logs });
      this.offset += findings.get(id)?.offset ?? 0;
    }
    for (const id of network.eliminationOrder) {
      if (this.buckets.has(id)) this.eliminate(id, this.buckets.get(id));
    }
    this.root.belief = multiply(this.root.factors, [target]);
    /** log P(target state, evidence), less the offset. */
    this.logs = this.root.belief.logs;
    this.possible = largest(this.logs) > -Infinity;
  }

  add(whole) {
    const { scope, logs } = cut(whole, this.fixed);
    const highest = largest(logs);
    const peak = highest > -Infinity ? highest : 0;
    const lowered = flat(scope);
    for (let cell = 0; cell < logs.length; cell++) lowered.logs[cell] = logs[cell] - peak;
    this.offset += peak;
    this.bucketFor(scope).factors.push(lowered);
  }

  bucketFor(scope) {
    const others = scope.filter((id) => id !== this.target);
    if (!others.length) return this.root;
    const first = others.reduce((a, b) => (turns.get(a) < turns.get(b) ? a : b));
    if (!this.buckets.has(first)) this.buckets.set(first, { factors: [] });
    return this.buckets.get(first);
  }

  eliminate(id, bucket) {
    const scope = [...new Set([id, this.target, ...bucket.factors.flatMap((factor) => factor.scope)])];
    bucket.product = multiply(bucket.factors, scope);
    bucket.message = sumOnto(bucket.product, scope.slice(1));
    bucket.parent = this.bucketFor(bucket.message.scope);
    bucket.parent.factors.push(bucket.message);
  }

  beliefOf(bucket) {
    const pending = [];
    for (let at = bucket; !at.belief; at = at.parent) pending.push(at);
    for (const at of pending.reverse()) {
      const { scope, logs } = at.message;
      // Where the message is 0 the product is too, so any finite divisor will do.
      const divisor = { scope, logs: logs.map((log) => (log > -Infinity ? -log : 0)) };
      at.belief = multiply([at.product, divisor, sumOnto(at.parent.belief, scope)], at.product.scope);
    }
    return bucket.belief;
  }

  /** The factor P(target, the unobserved part of the node's scope, evidence). */
  contextOf(node) {
    const scope = [...new Set([this.target, ...node.scope])].filter((id) => !this.fixed.has(id));
    return sumOnto(this.beliefOf(this.bucketFor(scope)), scope);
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

export function beliefBefore(node, target) {
  node.before ??= columnSums(priorBeliefs(target).jointOf(node));
  return node.before;
}

export function columnSums(rows) {
  return rows[0].map((_, column) => rows.reduce((total, row) => total + row[column], 0));
}
