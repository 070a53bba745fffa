// A row pasted from a spreadsheet or a CSV file. It is read as `predict` reads a table, or refused with the reason.

import { Row, rowsIn, WRONG } from "./cells.js";
import { listed, shortened, stated } from "./elements.js";
import { nodeNames, readCell } from "./findings.js";
import { bestLayout, fullWidth, labelNode, layoutsOf, misfitAt, misfitOf, namesLabel } from "./layouts.js";
import { network, nodes } from "./network.js";
import { anyNumber, folded } from "./values.js";

const SEPARATORS = ["\t", ";", ",", "|"]; // a spreadsheet's, then those of a CSV file
const MOST_MISFITS_NAMED = 2;
const WITH_HEADINGS = "Paste the row with its headings.";
const leftOutNames = new Set(network.leftOut.map(folded));
let headings; // the last that were pasted, which later rows may leave out

class Refusal extends Error {}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const quoted = (cell) => (cell.trim() ? `“${shortened(cell.trim())}”` : "an empty cell");
const isColumnName = (cell) => nodeNames.find(cell) !== undefined || leftOutNames.has(folded(cell));

function startsWithHeadings([first, second]) {
  const names = first.filter(isColumnName);
  // The columns of a file without headings are called 1, 2 and so on, as cells may be.
  const words = names.filter((name) => anyNumber(name) === undefined);
  if (second) return words.length > 0 || names.length === first.length;
  return words.length > Math.min(first.length, network.columns.length) / 2;
}

function rowOf(cells, separator) {
  return new Row(cells, separator === "," || cells.length === 1);
}

/** A lone message or number may have commas of its own. It is parted only where that gives a row of the table. */
function isLoneCell(text, separator) {
  const rows = rowsIn(text, separator);
  const [cells] = rows;
  if (network.columns.length > 1 || separator === "\t" || startsWithHeadings(rows)) return false;
  const node = nodes[network.columns[0]];
  // No program puts a space after a separator, and prose does.
  const couldBeOne = node.takesMessages
    ? text.replace(/"[^"]*"/g, "").includes(`${separator} `)
    : readCell(node, text);
  const couldBeRow = cells.some(namesLabel) || cells.length === (headings?.length ?? fullWidth - 1);
  if (!couldBeOne) return !couldBeRow && !text.includes('"');
  if (!couldBeRow) return true;
  throw new Refusal(
    `that could be a row, or ${node.name} alone. Put it in its own field, or paste the row with its headings.`,
  );
}

/** The first separator that gives headings or a row of a likely width, or else the one that gives most cells. */
function separatorOf(text) {
  const width = (mark) => rowsIn(text, mark)[0].length;
  const marks = SEPARATORS.filter((mark) => width(mark) > 1);
  const fits = (mark) => {
    const rows = rowsIn(text, mark);
    if (startsWithHeadings(rows)) return true;
    return headings ? headings.length === width(mark) : layoutsOf(rowOf(rows[0], mark)).length > 0;
  };
  if (marks[0] === "\t") return "\t";
  const separator = marks.find(fits) ?? marks.sort((a, b) => width(b) - width(a))[0];
  return separator && !isLoneCell(text, separator) ? separator : "\t";
}

function rememberHeadings(cells) {
  headings = undefined;
  const ids = cells.map((cell) => nodeNames.find(cell));
  const twice = ids.find((id, at) => id !== undefined && ids.indexOf(id) < at);
  if (twice !== undefined) throw new Refusal(`the headings name ${nodes[twice].name} twice.`);
  headings = cells;
}

function layoutOfHeadings(row) {
  const { cells } = row;
  const surplus = [...cells.slice(headings.length), ...headings.slice(cells.length)];
  if (surplus.some((cell) => cell.trim())) {
    const widths = `${counted(cells.length, "cell")}, and the headings have ${headings.length}`;
    throw new Refusal(`the row has ${widths}. ${WITH_HEADINGS}`);
  }
  const layout = headings.slice(0, cells.length).map((heading) => nodes[nodeNames.find(heading)]);
  row.settleMark(layout);
  return layout;
}

/** The cells that fit their nodes worst, in words. */
function misfitsInWords(row, layout) {
  const misfit = (at) => misfitAt(row, layout[at], at);
  const worst = [...layout.keys()].filter(misfit).sort((a, b) => misfit(b) - misfit(a));
  const named = worst.slice(0, MOST_MISFITS_NAMED);
  return named.map((at) => `${layout[at].name} would be ${quoted(row.cells[at])}`).join(" and ");
}

/** Refuses a row that fits better one place along, has no label where the label should be, or fits badly. */
function checkPlaces(row, layout) {
  const misfit = misfitOf(row, layout);
  const labelAt = labelNode ? layout.indexOf(labelNode) : -1;
  const isUnlabelled = labelAt >= 0 && row.read(labelNode, labelAt).isRefused;
  // With other misfits beside it, the checks below say more.
  if (isUnlabelled && misfit === WRONG) {
    throw new Refusal(`${quoted(row.cells[labelAt])} is no value of ${labelNode.name}. ${WITH_HEADINGS}`);
  }
  if ([-1, 1].some((shift) => misfitOf(row, layout, shift) < misfit)) {
    throw new Refusal(`the row looks one column off: ${misfitsInWords(row, layout)}. Check what you copied.`);
  }
  // One cell may be odd. Or it may be unreadable, and then it holds the answer back in its own field.
  const [first, second] = [...layout.keys()].filter(
    (at) => row.cells[at].trim() && misfitAt(row, layout[at], at),
  );
  const isWrong = misfitAt(row, layout[first], first) >= WRONG && !row.read(layout[first], first).isRefused;
  if (isWrong || isUnlabelled || second !== undefined) {
    const misfits = misfitsInWords(row, layout);
    throw new Refusal(
      `the cells may be in the wrong columns: ${misfits}, unlike the training rows. ${WITH_HEADINGS}`,
    );
  }
}

/** Whether the first or last field's cell could as well be the label, with every other cell one place along. */
function mayBeLabel(row, layout, at) {
  if (layout.length < 2 || !layout[at] || layout.includes(labelNode) || !namesLabel(row.cells[at]))
    return false;
  return misfitOf(row, layout, at ? -1 : 1) <= misfitOf(row, layout);
}

function layoutOfOrder(row) {
  if (!network.isFitted) throw new Refusal(`it is not clear which cell is which. ${WITH_HEADINGS}`);
  if (!layoutsOf(row).length) {
    const widths = `the form has ${counted(network.columns.length, "field")}, and a whole row ${fullWidth} cells`;
    throw new Refusal(`the row has ${counted(row.cells.length, "cell")}, but ${widths}. ${WITH_HEADINGS}`);
  }
  const { layout, rival } = bestLayout(row);
  row.settleMark(layout);
  checkPlaces(row, layout);
  const end = [layout.length - 1, 0].find((at) => mayBeLabel(row, layout, at));
  if (end !== undefined) {
    const doubt = `${quoted(row.cells[end])} could be ${layout[end].name}, or ${labelNode.name} in a row one column off`;
    throw new Refusal(`${doubt}. ${WITH_HEADINGS}`);
  }
  if (rival) {
    const cellOf = (node, way) => (way.includes(node) ? quoted(row.cells[way.indexOf(node)]) : "cut off");
    const given = layout.filter((node) => node && node !== labelNode);
    const node = given.find((node) => cellOf(node, layout) !== cellOf(node, rival)) ?? given[0];
    const doubt = `${node.name} could be ${cellOf(node, layout)} or ${cellOf(node, rival)}`;
    throw new Refusal(`it is not clear which cell is which: ${doubt}. ${WITH_HEADINGS}`);
  }
  return layout;
}

/** The headings that the model never saw, and the fields that have none. */
function unmatched() {
  const given = new Set(headings.map((heading) => nodeNames.find(heading)));
  const strangers = headings.filter((heading) => heading.trim() && !isColumnName(heading)).map(quoted);
  const unfilled = network.columns.filter((id) => nodes[id].ask && !given.has(id));
  const remarks = [
    strangers.length && `No field matches ${listed(strangers, "or")}.`,
    unfilled.length && `Left empty: ${listed(unfilled.map((id) => nodes[id].name))}.`,
  ];
  // Either alone is ordinary. Together they suggest a heading that is spelled another way.
  return { remarks: remarks.filter(Boolean), unfilled: strangers.length ? unfilled : [] };
}

function recordIn(text) {
  const separator = separatorOf(text);
  const rows = rowsIn(text, separator);
  const hasHeadings = startsWithHeadings(rows);
  if (hasHeadings) rememberHeadings(rows.shift());
  const { remarks = [], unfilled = [] } = headings ? unmatched() : {};
  if (!rows.length) return { message: ["Read the headings.", ...remarks, "Now paste a row."].join(" ") };
  if (rows.length > 1) throw new Refusal(tooManyRows(rows, hasHeadings));
  const row = rowOf(rows[0], separator);
  const layout = headings ? layoutOfHeadings(row) : layoutOfOrder(row);
  if (headings && !hasHeadings) checkPlaces(row, layout);
  const [evidence, refused] = [new Map(), new Map()];
  const used = [...layout.entries()].filter(([, node]) => node && node !== labelNode);
  for (const [at, node] of used) {
    const { value, isRefused } = row.read(node, at);
    if (isRefused) refused.set(node.id, row.cells[at].trim());
    else if (value !== undefined) evidence.set(node.id, [value]);
  }
  const how = `Read ${counted(used.length, "cell")} ${headings ? "by their headings" : "in their order"}.`;
  const doubt = unfilled.length ? { reason: remarks.join(" "), unfilled } : undefined;
  return { evidence, refused, doubt, message: [how, ...remarks, ...remarksOn(row, layout)].join(" ") };
}

/** What the reader should check: the cells that the page chose to pass over, and the numbers that are unusual. */
function remarksOn(row, layout) {
  const isField = (at) => layout[at] && layout[at] !== labelNode;
  const passed = headings ? [] : row.cells.filter((cell, at) => cell.trim() && !isField(at));
  const unusual = row.cells.flatMap((cell, at) => {
    const { value, misfit } = isField(at) ? row.read(layout[at], at) : {};
    return value !== undefined && misfit ? [stated(layout[at].name, cell.trim())] : [];
  });
  return [
    passed.length && `Not needed: ${listed(passed.map(quoted))}.`,
    unusual.length && `Unlike the training rows: ${listed(unusual)}.`,
  ].filter(Boolean);
}

function tooManyRows(rows, hasHeadings) {
  const advice = `that is ${rows.length} rows. Paste one at a time.`;
  if (hasHeadings || rows.length > 2) return advice;
  return `${advice} If the first has the headings, no field matches ${listed(rows[0].map(quoted), "or")}.`;
}

/** The `evidence` in the text, the cells that were `refused`, a `message` for the reader, and any `doubt` that must
 * hold the answer back. */
export function readRecord(pasted) {
  const text = pasted.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const nothing = { evidence: new Map(), refused: new Map(), doubt: undefined };
  try {
    if (!/[^\s,;|"]/.test(text)) throw new Refusal("the row is empty.");
    return { ...nothing, ...recordIn(text) };
  } catch (refusal) {
    if (!(refusal instanceof Refusal)) throw refusal;
    const doubt = { reason: "The pasted row was not read." };
    return { ...nothing, doubt, isRefused: true, message: `Not read: ${refusal.message}` };
  }
}
