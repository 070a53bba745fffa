// The panels of numbers: the worked calculation, and a node's table.

import { leading } from "./answer.js";
import { exponential, figure, note, table, tableRow } from "./elements.js";
import { best, normalised } from "./factors.js";
import { nodes, sizeOf } from "./network.js";

const MOST_COLUMNS = 3;
const ROOM_FOR_HEADINGS = 28; // characters, past which they break within words
const MOST_TABLE_COLUMNS = 12;
const MOST_TABLE_ROWS = 200;
const FEW_ROWS = 18; // a longer table keeps only the rows that fit the evidence
const FEW_COLUMNS = 4; // a wider one starts with the observed state
const BY_NUMBER = new Intl.Collator("en", { numeric: true });

export function workPanel({ states, logs, offset, prior, terms }) {
  const shown = leading(logs, MOST_COLUMNS);
  const line = (name, values, className) =>
    tableRow(
      name,
      shown.map((state) => exponential(values[state])),
      className,
    );
  const posterior = normalised(logs);
  const logTotal = logs[best(logs)] - Math.log(posterior[best(logs)]);
  const rows = [
    line("prior", prior),
    ...terms.map((term) =>
      line(
        `× ${term.name}${term.local ? "" : " *"}`,
        term.logs.map((log) => log + term.offset),
      ),
    ),
    line(
      "= joint",
      logs.map((log) => log + offset),
      "sum",
    ),
    line(
      `÷ ${exponential(logTotal + offset)} = posterior`,
      logs.map((log) => log - logTotal),
      "sum",
    ),
  ];
  const notes = [
    `The divisor is the sum of ${shown.length < states.length ? `all ${states.length}` : "the"} joints.`,
    terms.some((term) => !term.local) ? "* Given the rows above, with unobserved nodes summed out." : "",
  ];
  const headings = shown.map((state) => states[state]);
  const sheet = table(["", ...headings], rows);
  sheet.classList.toggle("crowded", headings.join("").length > ROOM_FOR_HEADINGS);
  return [sheet, note(notes.join(" "))];
}

/** The positions of a node's states, by number where each starts with one. Bins are in order already. */
function inOrder(node) {
  const positions = [...node.states.keys()];
  if (node.edges || !node.states.every((state) => /^-?\d/.test(state))) return positions;
  const [numbers, { states }] = [node.states.map(Number.parseFloat), node];
  return positions.sort((a, b) => numbers[a] - numbers[b] || BY_NUMBER.compare(states[a], states[b]));
}

/** The headings of a node's table, and a function that gives a row of it. */
function columnsOf(node, finding) {
  if (node.mean) return [["mean", "sd"], (at) => [node.mean[at], Math.sqrt(node.variance[at])]];
  const count = node.states.length;
  let columns = inOrder(node);
  if (finding?.words?.length) {
    columns = finding.words.map(({ column }) => column);
  } else if (count > MOST_TABLE_COLUMNS && !node.edges) {
    const totals = new Float64Array(count);
    for (const [cell, probability] of node.table.entries()) totals[cell % count] += probability;
    if (finding?.state !== undefined) totals[finding.state] = Infinity;
    const kept = new Set(leading(totals, MOST_TABLE_COLUMNS));
    columns = columns.filter((state) => kept.has(state));
  }
  if (columns.length > FEW_COLUMNS && finding?.state !== undefined) {
    columns = [finding.state, ...columns.filter((state) => state !== finding.state)];
  }
  return [
    columns.map((state) => node.labels[state] ?? node.states[state]),
    (at) => columns.map((state) => node.table[at * count + state]),
  ];
}

function causesPanel(node) {
  const [headings, causes] = node.causes;
  const rows = causes.map(([name, values]) =>
    tableRow(
      name,
      values.map((value) => figure(value, 4, 1 - value)),
    ),
  );
  const source = note(`Source: ${node.method}.`);
  return [node.description && note(node.description), table(["Each cause alone", ...headings], rows), source];
}

export function tablePanel(node, findings) {
  if (node.causes) return causesPanel(node);
  const [headings, valuesAt] = columnsOf(node, findings.get(node.id));
  const settings = sizeOf(node.parents);
  const observed = node.parents.map((parent) => findings.get(parent)?.state);
  const orders = node.parents.map((parent, axis) =>
    settings > FEW_ROWS && observed[axis] !== undefined ? [observed[axis]] : inOrder(nodes[parent]),
  );
  const countOf = (some) => some.reduce((count, order) => count * order.length, 1);
  const fitting = countOf(orders);
  const rows = Array.from({ length: Math.min(fitting, MOST_TABLE_ROWS) }, (_, line) => {
    const setting = orders.map(
      (order, axis) => order[Math.floor(line / countOf(orders.slice(axis + 1))) % order.length],
    );
    const at = setting.reduce((cell, state, axis) => cell * sizeOf([node.parents[axis]]) + state, 0);
    const name = setting.map((state, axis) => nodes[node.parents[axis]].labels[state]).join(", ");
    const matches = setting.every((state, axis) => (observed[axis] ?? state) === state);
    const live = matches && observed.some((state) => state !== undefined);
    return tableRow(
      name,
      // A mean is as fine as its sd needs, and a probability just under 1 is not rounded to it.
      valuesAt(at).map((value, _, row) => figure(value, 4, node.mean ? row[1] : 1 - value)),
      live ? "live" : "",
    );
  });
  const notes = [
    `Source: ${node.method}.`,
    fitting < settings ? `Of its ${settings} rows, the evidence leaves ${fitting}.` : "",
    rows.length < fitting ? `These are the first ${rows.length} of ${fitting} rows.` : "",
    headings.length < node.states?.length ? `${headings.length} of ${node.states.length} columns.` : "",
  ];
  const corner = node.parents.map((parent) => nodes[parent].name).join(", ");
  return [
    node.description && note(node.description),
    table([corner, ...headings], rows),
    note(notes.join(" ")),
  ];
}
