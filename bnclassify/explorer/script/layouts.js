// Which cell of a row is whose, when no headings say. A layout has a node for each cell, or a hole.
//
// A model knows the order of its features and how many columns it left out, but not where those and the label
// stood. So every layout that keeps the features in order is weighed by how badly its cells fit.

import { WRONG } from "./cells.js";
import { sum } from "./factors.js";
import { network, nodes } from "./network.js";
import { anyNumber } from "./values.js";

const features = network.columns.map((id) => nodes[id]);
export const labelNode = nodes[network.label];
export const fullWidth = features.length + network.leftOut.length + (labelNode ? 1 : 0);

/** For each kind of training row that has so many cells, whether the label is one of them. */
function labelledKinds(row, width) {
  const extra = width - features.length;
  const isUnlabelled = extra === 0 || extra === network.leftOut.length;
  // A model does not record the columns that it was told to ignore. But among commas, a cell too many may be
  // half of a number or a message.
  const isWhole = width === fullWidth || (width > fullWidth && !row.writesPoints);
  return [...(isUnlabelled ? [false] : []), ...(labelNode && (extra === 1 || isWhole) ? [true] : [])];
}

/** The `width` and `hasLabel` of each kind of row that this could be. An empty last cell may be a stray tab. */
export function shapesOf(row) {
  const { length } = row.cells;
  const widths = row.cells.at(-1).trim() ? [length] : [length, length - 1];
  return widths.flatMap((width) => labelledKinds(row, width).map((hasLabel) => ({ width, hasLabel })));
}

export function namesLabel(cell) {
  return labelNode?.names.find(cell) !== undefined;
}

export function misfitAt(row, node, at) {
  if (!node || row.cells[at] === undefined) return 0;
  // A message can be anything, so it is known by what it is not.
  const isNoMessage =
    node.takesMessages && (namesLabel(row.cells[at]) || anyNumber(row.cells[at]) !== undefined);
  return isNoMessage && row.cells.length > 1 ? WRONG : row.read(node, at).misfit;
}

/** The layout of least misfit, by dynamic programming over the cells. With `unlike`, the least of those that give
 * some feature another text than that layout does. */
function leastMisfit(row, { width, hasLabel }, unlike) {
  const texts = new Map(unlike?.map((node, at) => [node, row.cells[at].trim()]));
  let paths = [{ placed: 0, lacksLabel: hasLabel, isNew: !unlike, misfit: 0 }];
  for (let at = 0; at < width; at++) {
    const next = new Map();
    const extend = (before, node, placed, lacksLabel, isNew) => {
      const misfit = before.misfit + misfitAt(row, node, at);
      const key = 4 * placed + 2 * lacksLabel + isNew;
      if (!(next.get(key)?.misfit <= misfit))
        next.set(key, { before, node, placed, lacksLabel, isNew, misfit });
    };
    for (const path of paths) {
      const { placed, lacksLabel, isNew } = path;
      const node = features[placed];
      const hasCellToSpare = width - at > features.length - placed + lacksLabel;
      if (node) extend(path, node, placed + 1, lacksLabel, isNew || texts.get(node) !== row.cells[at].trim());
      if (lacksLabel) extend(path, labelNode, placed, false, isNew);
      if (hasCellToSpare) extend(path, undefined, placed, lacksLabel, isNew);
    }
    paths = [...next.values()];
  }
  const last = paths.find((path) => path.isNew);
  const layout = [];
  for (let path = last; path?.before; path = path.before) layout.unshift(path.node);
  return { layout, misfit: last?.misfit ?? Infinity };
}

/** The `layout` that fits best and, if one that reads the row differently fits nearly as well, that `rival`. */
export function bestLayout(row) {
  const least = (unlike) =>
    shapesOf(row)
      .map((shape) => leastMisfit(row, shape, unlike))
      .reduce((best, other) => (other.misfit < best.misfit ? other : best));
  const best = least();
  const second = least(best.layout);
  return { layout: best.layout, rival: second.misfit - best.misfit < WRONG ? second.layout : undefined };
}

/** How badly the row fits the layout, if each node takes the cell so many places to its right. */
export function misfitOf(row, layout, shift = 0) {
  return sum(layout.map((node, at) => misfitAt(row, node, at + shift)));
}
