// What the page says of an influence diagram: the best action, its policy, and what to observe first.

import { labelOf } from "./bars.js";
import { bold, element, figure, listed, note, stated, table, tableRow } from "./elements.js";
import { cut, multiply } from "./factors.js";
import { fixedBy } from "./inference.js";
import { nodes, settingAt, sizeOf } from "./network.js";
import {
  bestAmong,
  byLot,
  expectation,
  jointOver,
  laterFindings,
  openDecisions,
  valueOfObserving,
} from "./policies.js";

const MOST_POLICY_ROWS = 200;
const FEW_POLICY_ROWS = 8; // a longer policy is left to the table panel

export const amountOf = (value) => figure(value, 6);

/** The rows of a decision's policy that can still happen: the states of what is still in doubt, and the action. */
function policyRows(id, findings, policies) {
  const policy = cut(policies.get(id), fixedBy(findings, id));
  // A number goes last, so that its bins can be merged.
  const unseen = policy.scope
    .slice(0, -1)
    .sort((a, b) => (nodes[a].edges?.length ?? 0) - (nodes[b].edges?.length ?? 0));
  const [{ logs }, count] = [multiply([policy], [...unseen, id]), sizeOf([id])];
  const possible = jointOver(unseen, findings, byLot(policies, openDecisions(findings)));
  const rows = [...possible.keys()]
    .filter((row) => possible[row] > -Infinity)
    .map((row) => [settingAt(unseen, row), logs.subarray(row * count, (row + 1) * count).indexOf(0)]);
  const axes = [...unseen.keys()].filter((axis) =>
    rows.some(([states]) => states[axis] !== rows[0][0][axis]),
  );
  return {
    awaited: axes.map((axis) => unseen[axis]),
    rows: rows.map(([states, action]) => [axes.map((axis) => states[axis]), action]),
  };
}

/** Neighbouring bins of the last node that have one action are one row. */
function policyTable(node, { awaited, rows }) {
  const last = nodes[awaited.at(-1)];
  const runs = [];
  for (const [states, action] of rows) {
    const [key, state] = [String([states.slice(0, -1), action]), states.at(-1)];
    if (last?.firsts && state <= last.edges.length && runs.at(-1)?.key === key) runs.at(-1).end = state;
    else runs.push({ key, states, action, end: state });
  }
  const lines = runs.slice(0, MOST_POLICY_ROWS).map(({ states, action, end }) => {
    const labels = states.map((state, axis) =>
      labelOf(nodes[awaited[axis]], state, awaited[axis] === last.id ? end : state),
    );
    return tableRow(labels.join(", "), [node.labels[action]]);
  });
  return {
    sheet: table([`If ${awaited.map((id) => nodes[id].name).join(", ")}`, `then ${node.name}`], lines),
    count: runs.length,
  };
}

export function policyPanel(node, findings, policies) {
  if (findings.has(node.id))
    return [note(`${stated(node.name, findings.get(node.id).text)} has been decided.`)];
  const policy = policyRows(node.id, findings, policies);
  const about = node.description && note(node.description);
  if (!policy.awaited.length)
    return [about, ...policy.rows.map(([, action]) => note(`Its best action is ${node.labels[action]}.`))];
  const { sheet, count } = policyTable(node, policy);
  const rest = count > MOST_POLICY_ROWS ? ` These are the first ${MOST_POLICY_ROWS} of ${count} rows.` : "";
  return [about, sheet, note(`The best policy, given the evidence.${rest}`)];
}

export function utilityPanel({ name, description, parents, values }) {
  const rows = values.slice(0, MOST_POLICY_ROWS).map((value, at) => {
    const labels = settingAt(parents, at).map((state, axis) => labelOf(nodes[parents[axis]], state));
    return tableRow(labels.join(", "), [figure(value, 10)]);
  });
  const rest =
    values.length > rows.length ? ` These are the first ${rows.length} of ${values.length} rows.` : "";
  return [
    description && note(description),
    table([parents.map((id) => nodes[id].name).join(", "), name], rows),
    note(`The utilities add up, and more is better.${rest}`),
  ];
}

function tooEarly(late, findings) {
  const { name } = nodes[openDecisions(findings).find(({ below }) => below.includes(late)).id];
  const text = `${nodes[late].name} comes after the decision ${name}. Say what was decided there, or clear ${nodes[late].name}.`;
  return { said: [element("p", { id: "best-action", class: "warning" }, text)], answer: [] };
}

const bestActionLine = (...parts) => element("p", { id: "best-action", class: "headline" }, ...parts);

/** An open decision's policy, if it has a few rows. */
function shortPolicy(node, policy) {
  const { sheet, count } = policyTable(node, policy);
  return count > 1 && count <= FEW_POLICY_ROWS && element("div", { class: "policy" }, sheet);
}

/** `take(id, action)` sets a decision. */
function actionsTable(node, values, heading, take, chosen) {
  const lines = node.labels.map((label, at) => {
    const button = element("button", { type: "button", title: `Decide ${stated(node.name, label)}` }, label);
    button.addEventListener("click", () => take(node.id, at));
    const line = tableRow(button, [amountOf(values[at])], at === chosen ? "strong" : "");
    line.dataset.value = values[at];
    return line;
  });
  return element("div", { id: "actions" }, table([heading, "Expected utility"], lines));
}

/** The best action of a decision, or what it waits for. `worth` shows the best policy's expected utility. */
function firstDecision(decision, findings, policies, worth, take) {
  const [node, policy] = [nodes[decision.id], policyRows(decision.id, findings, policies)];
  // What it only remembers need not be waited for, if the action is the same whatever that is.
  const isSure = new Set(policy.rows.map(([, action]) => action)).size === 1;
  const awaited = policy.awaited
    .filter((id) => !isSure || decision.given.includes(id))
    .map((id) => nodes[id]);
  const byAction = expectation([node.id], findings, byLot(policies, [decision]));
  const [chosen, ...ties] = bestAmong(byAction, 0, node.labels.length);
  if (!awaited.length) {
    const tie = ties.length ? ` It ties with ${listed(ties.map((at) => node.labels[at]))}.` : "";
    const action = bold(stated(node.name, node.labels[chosen]), "decision");
    const line = bestActionLine("Best action: ", action, ", with an expected utility of ", worth, `.${tie}`);
    return { said: [line], answer: [actionsTable(node, byAction.values, node.name, take, chosen)], awaited };
  }
  const waits = ` waits for ${listed(awaited.map(({ name }) => name))}. The best policy has an expected utility of `;
  const anyway = isSure ? ` Whatever is seen, the best action is ${node.labels[chosen]}.` : "";
  return {
    said: [bestActionLine(bold(node.name), waits, worth, `.${anyway}`)],
    answer: [
      !isSure && shortPolicy(node, policy),
      actionsTable(node, byAction.values, `${node.name}, if decided now`, take),
    ],
    awaited,
  };
}

/** The open decisions, in words and as tables. `questions` are for the `tests` that could be made before the first. */
export function decisionOverview(findings, policies, tests, beliefs, take) {
  const [late] = laterFindings(findings);
  if (late !== undefined) return tooEarly(late, findings);
  const [first, ...later] = openDecisions(findings);
  const now = expectation([], findings, policies);
  const worth = bold(amountOf(now.values[0]), "expected-utility");
  worth.dataset.value = now.values[0];
  if (!first)
    return {
      said: [bestActionLine("No decision is open. The expected utility is ", worth, ".")],
      answer: [],
    };
  const questions = tests.map((node) => ({
    node,
    saving: first.known.includes(node.id) ? 0 : valueOfObserving(node, beliefs.get(node), findings, now),
  }));
  const net = ({ node, saving }) => Number((saving - (node.cost ?? 0)).toPrecision(10));
  questions.sort((a, b) => !a.saving - !b.saving || net(b) - net(a));
  const { said, answer, awaited } = firstDecision(first, findings, policies, worth, take);
  const then = later.map(({ id }) => shortPolicy(nodes[id], policyRows(id, findings, policies)));
  return { said, answer: [...answer, ...then], questions, awaited, first: nodes[first.id] };
}
