// The joint as the prior times one term for each piece of evidence, by the chain rule.

import { stated } from "./elements.js";
import { cut, flat, multiply, sumOnto } from "./factors.js";
import { tableOf } from "./formulas.js";
import { Beliefs, fixedBy } from "./inference.js";
import { ancestral, network, nodes } from "./network.js";

export function logPrior(target) {
  const beliefs = new Beliefs(new Map(), target, []);
  return beliefs.logs.map((log) => log + beliefs.offset);
}

/** A term's logs + offset is log P(this | target state, the earlier terms); NaN if they rule the state out. */
export function chainTerms(findings, target, memo) {
  const upstream = ancestral([target]);
  const earlier = new Map();
  const terms = [];
  for (const id of network.readingOrder.filter((id) => findings.has(id))) {
    const node = nodes[id];
    const fixed = fixedBy(earlier, target);
    const local = !upstream.has(id) && node.inputs.every((parent) => parent === target || fixed.has(parent));
    const finding = findings.get(id);
    const found = finding.isExact
      ? [numberTerm(node, finding, earlier, target, memo)]
      : likelihoodTerms(node, finding, earlier, target, local);
    terms.push(...found.map((term) => ({ ...term, local, isFar: finding.isFar })));
    earlier.set(id, findings.get(id));
  }
  return terms;
}

/** An exact number changes the tables around it, so its term is the joint after it over the joint before. */
function numberTerm(node, finding, earlier, target, memo) {
  const [before, after] = [earlier, new Map([...earlier, [node.id, finding]])].map(
    (given) => new Beliefs(given, target, [], memo),
  );
  const logs = after.logs.map((log, state) => log - before.logs[state]);
  return { name: stated(node.name, finding.text), logs, offset: after.offset - before.offset };
}

function likelihoodTerms(node, finding, earlier, target, local) {
  const fixed = fixedBy(earlier, target);
  let context = flat([target]);
  if (!local) context = new Beliefs(earlier, target, [node.id]).contextOf(node);
  else if (node.isVariable) context = multiply([cut(tableOf(node, earlier), fixed)], [target, node.id]);
  return piecesOf(node, finding).map((piece) => {
    const met = multiply([context, cut({ scope: node.scope, logs: piece.logs }, fixed)], context.scope);
    const before = sumOnto(context, [target]).logs;
    const logs = sumOnto(met, [target]).logs.map((log, state) => log - before[state]);
    if (!local) context = met;
    return { name: piece.name, logs, offset: finding.offset ?? 0 };
  });
}

export function piecesOf(node, { text, logs, words = [], lacks }) {
  const pieces = words.map(({ column, count, logs }) => ({
    name: `${node.name}: "${node.states[column]}"${count > 1 ? ` ×${count}` : ""}`,
    logs,
  }));
  if (lacks) pieces.push({ name: `${node.name}: the words that it lacks`, logs: lacks });
  return pieces.length ? pieces : [{ name: stated(node.name, text), logs }];
}
