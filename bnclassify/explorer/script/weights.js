// Weights of evidence: each finding's Shapley value of the log-odds, as in explaining/shapley.py.

import { piecesOf } from "./chain.js";
import { best, multiply, sum, sumOnto } from "./factors.js";
import { Beliefs, priorBeliefs } from "./inference.js";
import { network, nodes } from "./network.js";

const NEGLIGIBLE = 1e-9; // a smaller weight may be rounding alone

const defined = (value) => (Number.isNaN(value) ? 0 : value);

/** P(target, the node's family) before any evidence. */
function familyPrior(node, target) {
  return priorBeliefs(target).contextOf({ scope: [...node.inputs, ...node.scope] });
}

function subsetsOf(members, most) {
  const grow = (sets, id) => [...sets, ...sets.filter((set) => set.length < most).map((set) => [...set, id])];
  return members.reduce(grow, [[]]).slice(1);
}

/** Each member's equal share of the dividend of each set, from pairs of a set and its gain. */
function shapleyValues(gains) {
  const [dividends, values] = [new Map(), new Map()];
  for (const [set, gain] of gains.sort(([a], [b]) => a.length - b.length)) {
    const paid = sum(subsetsOf(set, set.length - 1).map((subset) => dividends.get(String(subset))));
    const dividend = defined(gain - paid);
    dividends.set(String(set), dividend);
    for (const id of set) values.set(id, (values.get(id) ?? 0) + dividend / set.length);
  }
  return values;
}

/** The weights, with what they lack shared among some in proportion to their sizes. */
function addingUpTo(total, weights, among) {
  let sizes = weights.map((weight, at) =>
    among[at] && Math.abs(weight) > NEGLIGIBLE ? Math.abs(weight) : 0,
  );
  if (!sizes.some(Boolean)) sizes = among.map(Number);
  const [rest, whole] = [total - sum(weights), sum(sizes)];
  return weights.map((weight, at) => weight + defined(rest * (sizes[at] / whole)));
}

/** The most probable of the other states. */
export function rivalOf(answer, logs) {
  const others = [...logs.keys()].filter((state) => state !== answer);
  return others[best(others.map((state) => logs[state]))];
}

/** A whole row of a scorecard has the weights of its card. A leaf of the label is independent, so its own stands. */
function fromCard(weights, ids, findings, target, answer) {
  const card = target === network.label && network.cardWeights;
  const stateOf = (id) => findings.get(id)?.state;
  if (!card || card.some((line, id) => line?.some(Boolean) && stateOf(id) === undefined)) return weights;
  return ids.map((id, at) => {
    if (card[id]) return (answer === network.caught ? 1 : -1) * (card[id][stateOf(id)] ?? 0);
    return String(nodes[id].parents) === String(target) ? weights[at] : 0;
  });
}

/** Each finding's { id, name, weight } for the state `answer` against `rival`. A message has one for each `word`. */
export function weightsOf(result, answer, rival) {
  // The sentence and the waterfall mostly compare the same two states, so the work is kept.
  const last = result.weighed;
  if (last?.answer === rival && last.rival === answer)
    return last.weights.map((piece) => ({ ...piece, weight: -piece.weight }));
  if (last?.answer !== answer || last.rival !== rival)
    result.weighed = { answer, rival, weights: weighed(result, answer, rival) };
  return result.weighed.weights;
}

function weighed({ findings, target, logs, prior, memo }, answer, rival) {
  const gainIn = (joint) => joint[answer] - joint[rival] - (prior[answer] - prior[rival]);
  const gainBeside = (family, likelihoods) =>
    gainIn(sumOnto(multiply([family, ...likelihoods], family.scope), [target]).logs);
  const likelihoodOf = (id) => ({ scope: nodes[id].scope, logs: findings.get(id).logs });
  const ids = network.readingOrder.filter((id) => findings.has(id));
  const families = nodes.map((node) => [node.id, ...node.parents].filter((id) => id !== target));
  const linked = new Set(families.filter((family) => family.length > 1).flat());
  const among = ids.map((id) => linked.has(id));

  const gains = new Map();
  const weigh = (set) => {
    const given = new Map(set.map((id) => [id, findings.get(id)]));
    gains.set(String(set), [set, gainIn(new Beliefs(given, target, [], memo).logs)]);
  };
  if (ids.length <= network.fewFindings && sum(among) > 1) {
    for (const set of subsetsOf(ids, ids.length)) weigh(set);
  } else {
    for (const node of nodes) {
      const members = ids.filter((id) => id === node.id || families[node.id].includes(id));
      if (node.causes) {
        // Of a large gate's many pairs, only each cause with the effect counts.
        const causes = members.filter((id) => id !== node.id);
        if (!findings.has(node.id)) continue;
        for (const set of [[node.id], ...(node.id === target ? [] : causes.map((id) => [id, node.id]))])
          weigh(set);
        continue;
      }
      const most = families[node.id].length <= network.fewFindings ? members.length : 2;
      const sets = subsetsOf(members, most).filter((set) => !gains.has(String(set)));
      const chosen = sets.filter((set) => set.length === 1 || !set.includes(target));
      // An exact number is more than a likelihood of its node's states.
      for (const set of chosen.filter((set) => set.some((id) => findings.get(id).isExact))) weigh(set);
      const plain = chosen.filter((set) => !gains.has(String(set)));
      const family = plain.length && familyPrior(node, target);
      for (const set of plain) gains.set(String(set), [set, gainBeside(family, set.map(likelihoodOf))]);
    }
  }
  const values = shapleyValues([...gains.values()]);
  const shared = addingUpTo(
    gainIn(logs),
    ids.map((id) => defined(values.get(id))),
    among,
  );
  const weights = fromCard(shared, ids, findings, target, answer);

  return ids.flatMap((id, at) => {
    const pieces = piecesOf(nodes[id], findings.get(id));
    const named = ({ name }, weight) => ({
      id,
      name,
      weight,
      word: nodes[id].takesMessages ? name : undefined,
    });
    if (pieces.length === 1) return [named(pieces[0], weights[at])];
    const family = familyPrior(nodes[id], target);
    const alone = pieces.map((piece) => defined(gainBeside(family, [{ scope: nodes[id].scope, ...piece }])));
    const shares = addingUpTo(
      weights[at],
      alone,
      alone.map(() => true),
    );
    return pieces.map((piece, place) => named(piece, shares[place]));
  });
}
