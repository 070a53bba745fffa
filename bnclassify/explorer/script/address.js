// The evidence lives in the address, as in `#Fever=high&Cough=yes?target=Illness`, so a link carries it.

import { afterGaps, nodeNames, readFinding } from "./findings.js";
import { network, nodes } from "./network.js";

// Browsers limit how often an address may change, and typing would pass that limit.
const WRITE_DELAY = 250;
let pendingWrite;

/**
 * The evidence, the target or else the overview of the decision and the faults, the values that were `refused`,
 * and the names that are `ignored`.
 */
export function readAddress() {
  clearTimeout(pendingWrite);
  const [given, options] = location.hash.slice(1).split(/\?(?=target=|$)/);
  const pairs = new URLSearchParams(location.hash ? given : network.evidence);
  const [evidence, refused] = [new Map(), new Map()];
  const unknown = [...pairs].filter(([name]) => nodeNames.find(name) === undefined);
  for (const [id, entries] of Map.groupBy(pairs, ([name]) => nodeNames.find(name))) {
    if (id === undefined) continue;
    let values = [...new Set(entries.map(([, value]) => value))];
    if (values.length === 1) values = [afterGaps(nodes[id], values[0])];
    if (values[0] === undefined) continue;
    if (readFinding(nodes[id], values)) evidence.set(id, values);
    else refused.set(id, values.join(" or "));
  }
  const ignored = unknown.map((pair) => pair.join(" = "));
  const asked = new URLSearchParams(options).get("target");
  const named = asked === null ? undefined : nodes[nodeNames.find(asked)];
  const target = named?.isVariable ? named.id : undefined;
  const asksForOverview = asked === "" && Boolean(network.overview);
  if (asked !== null && target === undefined && !asksForOverview) ignored.push(`the target ${asked}`);
  const isOverview = asksForOverview || (target === undefined && network.opensOnOverview);
  return { evidence, refused, target: target ?? network.target, isOverview, ignored };
}

export function writeAddress({ evidence, target, isOverview }) {
  // A frame in a notebook has no address of its own.
  if (location.protocol === "about:") return;
  const pairs = [...evidence].flatMap(([id, values]) => values.map((value) => [nodes[id].name, value]));
  let fragment = String(new URLSearchParams(pairs));
  const isAsWritten = isOverview === network.opensOnOverview && (isOverview || target === network.target);
  if (!isAsWritten) fragment += `?${new URLSearchParams({ target: isOverview ? "" : nodes[target].name })}`;
  // An empty fragment would bring back the evidence that the page was written with.
  if (!fragment && network.evidence.length) fragment = "?";
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => history.replaceState(null, "", `#${fragment}`), WRITE_DELAY);
}
