// The evidence lives in the address, as in `#Fever=high&Cough=yes?target=Illness`, so a link carries it.

import { readFinding } from "./findings.js";
import { network, nodes } from "./network.js";

// Browsers limit how often an address may change, and typing would pass that limit.
const WRITE_DELAY = 250;
let pendingWrite;

const byName = new Map(nodes.map((node) => [node.name, node]));

/** The evidence, the target, and whatever in the address the model does not have. */
export function readAddress() {
  clearTimeout(pendingWrite);
  const [given, options] = location.hash.slice(1).split(/\?(?=target=|$)/);
  const pairs = new URLSearchParams(location.hash ? given : network.evidence);
  const evidence = new Map();
  const ignored = [];
  for (const name of new Set(pairs.keys())) {
    const node = byName.get(name);
    const values = [...new Set(pairs.getAll(name))];
    if (node && readFinding(node, values)) evidence.set(node.id, values);
    else ignored.push(`${name} = ${values.join(" or ")}`);
  }
  const asked = new URLSearchParams(options).get("target");
  const target = byName.get(asked)?.isVariable ? byName.get(asked).id : undefined;
  if (asked !== null && target === undefined) ignored.push(`the target ${asked}`);
  return { evidence, target: target ?? network.target, ignored };
}

export function writeAddress({ evidence, target }) {
  // A frame in a notebook has no address of its own.
  if (location.protocol === "about:") return;
  const pairs = [...evidence].flatMap(([id, values]) => values.map((value) => [nodes[id].name, value]));
  let fragment = String(new URLSearchParams(pairs));
  if (target !== network.target) fragment += `?${new URLSearchParams({ target: nodes[target].name })}`;
  // An empty fragment would bring back the evidence that the page was written with.
  if (!fragment && network.evidence.length) fragment = "?";
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => history.replaceState(null, "", `#${fragment}`), WRITE_DELAY);
}
