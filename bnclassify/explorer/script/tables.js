// The panels of numbers: the worked calculation, and a node's table.

import { leading } from "./answer.js";
import { byBar, labelOf } from "./bars.js";
import { exponential, figure, note, stated, table, tableRow } from "./elements.js";
import { best, normalised } from "./factors.js";
import { formulaAt, rowAt } from "./formulas.js";
import { nodes, sizeOf } from "./network.js";

const MOST_COLUMNS = 3;
const ROOM_FOR_HEADINGS = 28; // characters, past which they break within words
const MOST_TABLE_COLUMNS = 12;
const MOST_TABLE_ROWS = 200;
const FEW_ROWS = 18; // a longer table keeps only the rows that fit the evidence
const FEW_COLUMNS = 4; // a wider one starts with the observed state
const BY_NUMBER = new Intl.Collator("en", { numeric: true });

export function workPanel({ states, logs, offset, prior, terms, findings }) {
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
    [...findings].some(([id, { isExact }]) => isExact && nodes[id].formula)
      ? "A number gives a density."
      : "",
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
  if (node.firsts) return [node.labels, (at) => byBar(node, node.table.slice(at * count, (at + 1) * count))];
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

/** A formula's numbers, and once its parents are observed, what it gives there. */
function formulaPanel(node, findings) {
  const [headings, terms] = node.formula.written;
  const rows = terms.map(([name, values]) =>
    tableRow(
      name,
      values.map((value) => (value === null ? "" : figure(value, 6))),
    ),
  );
  const states = node.parents.map((id) => findings.get(id)?.state);
  const parts = [node.description && note(node.description), table(headings, rows)];
  if (states.length && !states.includes(undefined)) {
    const found = formulaAt(node, states, findings);
    const given = node.parents.map((id) => stated(nodes[id].name, findings.get(id).text)).join(", ");
    const [columns, values] =
      node.formula.kind === "normal"
        ? [
            ["mean", "sd"],
            [figure(found.mean, 4, found.sd), figure(found.sd)],
          ]
        : [node.labels, rowAt(node, found).map((log) => figure(Math.exp(log), 4, -Math.expm1(log)))];
    parts.push(table(["Given", ...columns], [tableRow(given, values, "live")]));
  }
  return [...parts, note(`Source: ${node.method}.`)];
}

/** The first of each run of a parent's many bins over which the table stays the same, and the last of that run. */
function runsOf(node, axis) {
  const { states, firsts, edges } = nodes[node.parents[axis]];
  const starts = new Set([0]);
  for (const values of firsts ? (node.mean ? [node.mean, node.variance] : [node.table]) : []) {
    const stride = values.length / sizeOf(node.parents.slice(0, axis + 1));
    for (let cell = stride; cell < values.length; cell++) {
      if (values[cell] !== values[cell - stride]) starts.add(Math.floor(cell / stride) % states.length);
    }
  }
  const kept = inOrder(nodes[node.parents[axis]]).filter(
    (at) => !firsts || starts.has(at) || at > edges.length,
  );
  return new Map(kept.map((first, at) => [first, firsts ? (kept[at + 1] ?? states.length) - 1 : first]));
}

export function tablePanel(node, findings) {
  if (node.formula) return formulaPanel(node, findings);
  if (node.causes) return causesPanel(node);
  const [headings, valuesAt] = columnsOf(node, findings.get(node.id));
  const countOf = (some) => some.reduce((count, order) => count * order.length, 1);
  const runs = node.parents.map((_, axis) => runsOf(node, axis));
  const starts = runs.map((run) => [...run.keys()]);
  const settings = countOf(starts);
  const observed = node.parents.map((parent, axis) => {
    const state = findings.get(parent)?.state;
    return starts[axis].find((first) => first <= state && state <= runs[axis].get(first));
  });
  const orders = starts.map((order, axis) =>
    settings > FEW_ROWS && observed[axis] !== undefined ? [observed[axis]] : order,
  );
  const fitting = countOf(orders);
  const rows = Array.from({ length: Math.min(fitting, MOST_TABLE_ROWS) }, (_, line) => {
    const setting = orders.map(
      (order, axis) => order[Math.floor(line / countOf(orders.slice(axis + 1))) % order.length],
    );
    const at = setting.reduce((cell, state, axis) => cell * sizeOf([node.parents[axis]]) + state, 0);
    const name = setting
      .map((state, axis) => labelOf(nodes[node.parents[axis]], state, runs[axis].get(state)))
      .join(", ");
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
    headings.length < node.states?.length && !node.firsts
      ? `${headings.length} of ${node.states.length} columns.`
      : "",
  ];
  const corner = node.parents.map((parent) => nodes[parent].name).join(", ");
  return [
    node.description && note(node.description),
    table([corner, ...headings], rows),
    note(notes.join(" ")),
  ];
}
