// The network that the page was written for. Nodes refer to each other by position.

export const network = JSON.parse(document.getElementById("content").textContent);
export const nodes = network.nodes;

// The steps in which a large gate takes in its causes are variables that only inference sees. So is the `summary`
// of a node with many bins: a child that says which bar holds it, and stands in for it as the target.
export const nodesAndSteps = [...nodes, ...network.steps];
for (const [id, node] of nodes.entries()) {
  if (node.edges)
    node.ends = [-Infinity, ...node.edges, ...node.states.slice(node.edges.length).fill(Infinity)];
  node.curve = node.normals?.map(([weight, mean, sd, min, max]) => ({
    weight,
    mean,
    sd,
    min: min ?? -Infinity,
    max: max ?? Infinity,
  }));
  if (!node.firsts) continue;
  const { firsts, labels, states } = node;
  const table = states.flatMap((_, at) =>
    firsts.map((first, bar) => +(at >= first && !(at >= firsts[bar + 1]))),
  );
  node.summary = {
    isVariable: true,
    isSummary: true,
    parents: [id],
    states: labels,
    table,
    order: node.orderForBars,
  };
  nodesAndSteps.push(node.summary);
}
export const sizes = nodesAndSteps.map((node) => node.states?.length);

for (const [id, node] of nodesAndSteps.entries()) {
  node.id = id;
  node.inputs ??= node.parents; // of its table
  // The variables that evidence on the node bears on.
  node.scope = node.isVariable ? [id] : node.parents;
  node.rareStates = new Set(node.rareStates);
  node.logs = Float64Array.from(node.table ?? [], Math.log);
  node.positions = new Map(node.states?.map((state, at) => [state, at]));
  for (const [word, at] of node.respellings ?? []) node.positions.set(word, at);
}

export function sizeOf(scope) {
  return scope.reduce((cells, id) => cells * sizes[id], 1);
}

/** The state of each variable at one flat position of a table over `scope`. */
export function settingAt(scope, position) {
  return scope.map((id, axis) => Math.floor(position / sizeOf(scope.slice(axis + 1))) % sizeOf([id]));
}

/** These nodes and their ancestors. */
export function ancestral(ids) {
  const found = new Set(ids);
  for (const id of found) for (const parent of nodesAndSteps[id].inputs) found.add(parent);
  return found;
}
