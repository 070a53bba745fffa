// Finding a node, a state or a description by some of its letters.

import { nodeNames } from "./findings.js";
import { nodes } from "./network.js";
import { folded } from "./values.js";

/** Every node that matches, and the best match as { id, state }. A whole name beats a part, a node a state,
 * and either a description. */
export function search(text) {
  const wanted = folded(text);
  const closeness = (name) => {
    const at = folded(name).indexOf(wanted);
    return at < 0 ? 0 : folded(name) === wanted ? 3 : at === 0 ? 2 : 1;
  };
  const hits = nodes.flatMap(({ id, name, labels, description }) => [
    { id, score: closeness(description ?? "") && 0.5 },
    { id, score: closeness(name) && closeness(name) + 1.5 },
    ...labels.map((label, state) => ({ id, state, score: closeness(label) === 3 ? 4 : closeness(label) })),
  ]);
  const found = hits.filter((hit) => hit.score).sort((a, b) => b.score - a.score);
  const named = nodeNames.find(text);
  if (named !== undefined) found.unshift({ id: named });
  return { matches: new Set(found.map(({ id }) => id)), best: found[0] };
}
