// Finding a node or a state by some of its letters.

import { nodeNames } from "./findings.js";
import { nodes } from "./network.js";
import { folded } from "./values.js";

/** Every node that matches, and the best match as { id, state }. A whole name beats a part, and a node a state. */
export function search(text) {
  const wanted = folded(text);
  const closeness = (name) => {
    const at = folded(name).indexOf(wanted);
    return at < 0 ? 0 : folded(name) === wanted ? 3 : at === 0 ? 2 : 1;
  };
  const hits = nodes.flatMap(({ id, name, labels }) => [
    { id, score: closeness(name) && closeness(name) + 1.5 },
    ...labels.map((label, state) => ({ id, state, score: closeness(label) === 3 ? 4 : closeness(label) })),
  ]);
  const found = hits.filter((hit) => hit.score).sort((a, b) => b.score - a.score);
  const named = nodeNames.find(text);
  return {
    matches: new Set(found.map(({ id }) => id)),
    best: named === undefined ? found[0] : { id: named },
  };
}
