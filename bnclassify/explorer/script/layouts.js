// Which cell of a row is whose, when no headings say. A layout has a node for each cell, or a hole.

import { WRONG } from "./cells.js";
import { sum } from "./factors.js";
import { network, nodes } from "./network.js";
import { anyNumber } from "./values.js";

const features = network.columns.map((id) => nodes[id]);
export const labelNode = nodes[network.label];
const wholeRow = network.wholeRow.map((id) => nodes[id]); // empty for an older model file
export const fullWidth = wholeRow.length || features.length + (labelNode ? 1 : 0);
// A row of the training table, with its label or without; or the form's fields, alone or with the label at one end.
const LAYOUTS = [
  wholeRow,
  wholeRow.filter((node) => !node || node !== labelNode),
  features,
  ...(labelNode
    ? [
        [labelNode, ...features],
        [...features, labelNode],
      ]
    : []),
];

// Such a row, copied without its first or its last cell.
const CUT_SHORT = LAYOUTS.slice(0, 2).flatMap((layout) => [layout.slice(1), layout.slice(0, -1)]);

/** The layouts that have as many cells as the row. An empty last cell may be a stray tab. */
export function layoutsOf({ cells }, among = LAYOUTS) {
  const widths = cells.at(-1).trim() ? [cells.length] : [cells.length, cells.length - 1];
  return widths.flatMap((width) => among.filter((layout) => layout.length === width));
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

/** The `layout` that fits best, and any `rival` that reads the row differently and fits nearly as well. A row that
 * fits as one of the training table is taken for one. */
export function bestLayout(row) {
  const [layout, ...others] = layoutsOf(row).sort((a, b) => misfitOf(row, a) - misfitOf(row, b));
  const cellOf = (node, way) => row.cells[way.indexOf(node)]?.trim() ?? "";
  const isRival = (other) =>
    (other[0] !== layout[0] && misfitOf(row, other) < misfitOf(row, layout)) ||
    (misfitOf(row, other) - misfitOf(row, layout) < WRONG &&
      features.some((node) => cellOf(node, other) !== cellOf(node, layout)));
  const isWhole = layout === wholeRow && layout.length === row.cells.length;
  // An unused column can hold anything, so a cut row always fits. It is a rival only where that cell is empty, and so
  // cannot give the shift away in a field, or where the best reading has an odd cell.
  const isTelling = (cut) =>
    misfitOf(row, layout) > misfitOf(row, cut) || cut.every((node, at) => node || !row.cells[at].trim());
  const cuts = layoutsOf(row, CUT_SHORT).filter(isTelling);
  return { layout, rival: isWhole ? undefined : [...others, ...cuts].find(isRival) };
}

/** How badly the row fits the layout, if each node takes the cell so many places to its right. */
export function misfitOf(row, layout, shift = 0) {
  return sum(layout.map((node, at) => misfitAt(row, node, at + shift)));
}
