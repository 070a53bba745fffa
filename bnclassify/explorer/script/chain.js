// The joint as the prior times one term for each piece of evidence, by the chain rule.

import { stated } from "./elements.js";
import { cut, flat, multiply, sumOnto } from "./factors.js";
import { Beliefs, fixedBy, tableOf } from "./inference.js";
import { ancestral, network, nodes } from "./network.js";

export function logPrior(target) {
  const beliefs = new Beliefs(new Map(), target, []);
  return beliefs.logs.map((log) => log + beliefs.offset);
}

/** A term's logs + offset is log P(this | target state, the earlier terms); NaN if they rule the state out. */
export function chainTerms(findings, target) {
  const upstream = ancestral([target]);
  const earlier = new Map();
  const terms = [];
  for (const id of network.readingOrder.filter((id) => findings.has(id))) {
    const node = nodes[id];
    const fixed = fixedBy(earlier, target);
    const local = !upstream.has(id) && node.inputs.every((parent) => parent === target || fixed.has(parent));
    const table = node.isVariable ? cut(tableOf(node), fixed) : flat([]);
    let context = local
      ? multiply([table], node.isVariable ? [target, id] : [target])
      : new Beliefs(earlier, target, [id]).contextOf(node);
    for (const piece of piecesOf(node, findings.get(id))) {
      const met = multiply([context, cut({ scope: node.scope, logs: piece.logs }, fixed)], context.scope);
      const before = sumOnto(context, [target]).logs;
      const logs = sumOnto(met, [target]).logs.map((log, state) => log - before[state]);
      const { offset = 0, isFar } = findings.get(id);
      terms.push({ name: piece.name, logs, offset, local, isFar });
      if (!local) context = met;
    }
    earlier.set(id, findings.get(id));
  }
  return terms;
}

export function piecesOf(node, { text, logs, words = [], lacks }) {
  const pieces = words.map(({ column, count, logs }) => ({
    name: `${node.name}: "${node.states[column]}"${count > 1 ? ` ×${count}` : ""}`,
    logs,
  }));
  if (lacks) pieces.push({ name: `${node.name}: the words that it lacks`, logs: lacks });
  return pieces.length ? pieces : [{ name: stated(node.name, text), logs }];
}
