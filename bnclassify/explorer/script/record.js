// A row pasted from a spreadsheet, read cell by cell as `predict` reads a table.

import { afterGaps, nodeNames, readCell } from "./findings.js";
import { network, nodes } from "./network.js";

const SEPARATORS = ["\t", ";", ","]; // a spreadsheet's, then those of a CSV file
let headings; // the last that were pasted, which later rows may leave out

/** Rows of cells, with quotes as in RFC 4180. */
function rowsIn(text, separator) {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\n]*))(${separator}|\\n|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (!end) break;
    if (end === "\n") rows.push([]);
  }
  return rows;
}

function isReadable(node, cell) {
  const value = afterGaps(node, cell);
  return value === undefined || readCell(node, value) !== undefined;
}

function isHeadings(cells) {
  const named = cells.filter((cell) => nodeNames.find(cell) !== undefined).length;
  return named > Math.min(cells.length, network.columns.length) / 2;
}

/** The node of each cell of a row without headings. The label, if it is there, stands first or last. */
function columnsFor(cells) {
  const { columns, label } = network;
  if (!network.isFitted) return undefined;
  if (cells.length === columns.length) return columns;
  if (label === null || cells.length !== columns.length + 1) return undefined;
  const fitting = [
    [...columns, label],
    [label, ...columns],
  ].filter((ids) => isReadable(nodes[label], cells[ids.indexOf(label)]));
  const misfits = (ids) => ids.filter((id, at) => !isReadable(nodes[id], cells[at])).length;
  fitting.sort((a, b) => misfits(a) - misfits(b));
  return fitting.length === 2 && misfits(fitting[0]) === misfits(fitting[1]) ? undefined : fitting[0];
}

/** A `message` for the reader and, if the text holds one record, its `evidence` and the cells that were `refused`. */
export function readRecord(pasted) {
  const text = pasted
    .replace(/^\ufeff/, "")
    .replace(/\r\n?/g, "\n")
    .replace(/^\n+|\n+$/g, "");
  // A lone message or number may have commas of its own.
  const possible = network.columns.length > 1 ? SEPARATORS : [];
  const separator = possible.find((mark) => rowsIn(text, mark)[0].length > 1) ?? "\t";
  const rows = rowsIn(text, separator);
  if (isHeadings(rows[0])) {
    const given = rows.shift().map((cell) => nodeNames.find(cell));
    const twice = given.find((id, at) => id !== undefined && given.indexOf(id) < at);
    if (twice !== undefined) return { message: `Not used: the headings name ${nodes[twice].name} twice.` };
    headings = given;
    if (!rows.length) return { message: "Read the headings. Now paste a row." };
  }
  if (rows.length > 1) return { message: `Not used: that is ${rows.length} rows. Paste one at a time.` };
  const [cells] = rows;
  const columns = headings ?? columnsFor(cells);
  if (!columns && (!network.isFitted || cells.length === network.columns.length + 1)) {
    return { message: "Not used: it is not clear which cell is which. Paste the row's headings first." };
  }
  if (columns?.length !== cells.length) {
    const room = headings
      ? `the headings had ${headings.length}`
      : `the form has ${network.columns.length} fields`;
    const count = `${cells.length} ${cells.length > 1 ? "cells" : "cell"}`;
    return { message: `Not used: the row has ${count}, and ${room}. Paste its headings first.` };
  }
  const [evidence, refused] = [new Map(), new Map()];
  const used = [...columns.entries()].filter(([, id]) => id !== undefined && id !== network.label);
  for (const [at, id] of used) {
    const value = afterGaps(nodes[id], cells[at]);
    if (value === undefined) continue;
    if (readCell(nodes[id], value)) evidence.set(id, [value]);
    else refused.set(id, cells[at].trim());
  }
  const how = headings ? "by their headings" : "in the table's order";
  return { evidence, refused, message: `Read ${used.length} ${used.length > 1 ? "cells" : "cell"} ${how}.` };
}
