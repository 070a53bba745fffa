// A scorecard's points and reasons, as in network/additive.py and scorecards/reason_codes.py.

import { element, note, table, tableRow } from "./elements.js";
import { sum } from "./factors.js";
import { network, nodes } from "./network.js";

const MOST_CODES = 4;

export const signedPoints = (points) => `${points < 0 ? "−" : points ? "+" : ""}${Math.abs(points)}`;

/** The base plus the lines. Where those do not cover the evidence, the total is the exact log-odds on their scale. */
export function scoreOf({ card, findings, logs }) {
  const lines = card.features.map(({ id, points }) => points[findings.get(id)?.state]);
  const added = card.base + sum(lines.map((points) => points ?? 0));
  const isWhole = !lines.includes(undefined) && [...findings.keys()].every((id) => nodes[id].isVariable);
  const exact = card.atEvenOdds + card.perWeight * (logs[network.caught] - logs[1 - network.caught]);
  return { added, isWhole, total: isWhole ? added : Math.round(exact) };
}

/** What each reason cost against its features' best ordinary lines, the dearest first, with its dearest feature as `id`. */
export function pointsLost({ card, findings }) {
  const lost = new Map();
  for (const { id, points, best } of card.features) {
    const state = findings.get(id)?.state;
    if (state !== undefined) lost.set(id, Math.max(best - points[state], 0));
  }
  for (const id of card.leaves.filter((id) => findings.has(id))) {
    const { logs } = findings.get(id);
    lost.set(
      id,
      Math.max(Math.round(-card.perWeight * (logs[network.caught] - logs[1 - network.caught])), 0),
    );
  }
  const reasons = network.reasons.map((reason) => {
    const losses = [...lost].filter(([id]) => reason.nodes.includes(id)).sort(([, a], [, b]) => b - a);
    return { id: losses[0]?.[0], code: reason.code, points: sum(losses.map(([, points]) => points)) };
  });
  return reasons.filter(({ points }) => points > 0).sort((a, b) => b.points - a.points);
}

export function cardPanel(result) {
  const { card, findings } = result;
  const { added, isWhole, total } = scoreOf(result);
  const rows = card.features.map(({ id, points, lines }) => {
    const state = findings.get(id)?.state;
    if (state === undefined)
      return tableRow(nodes[id].name, [findings.has(id) ? "uncertain" : "blank", ""], "note");
    const [line] = lines.find(([, states]) => states.includes(state));
    return tableRow(nodes[id].name, [line, signedPoints(points[state])]);
  });
  return [
    table(
      ["Feature", "Line", "Points"],
      [
        tableRow("Base", ["", String(card.base)]),
        ...rows,
        isWhole ? "" : tableRow("Allowance", ["for what has no line", signedPoints(total - added)]),
        tableRow("Total", ["", String(total)], "sum"),
      ],
    ),
    note(card.scale),
  ];
}

/** The whole card, with the record's lines marked. */
export function linesPanel({ card, findings }) {
  const rows = card.features.flatMap(({ id, points, lines }) =>
    lines.map(([text, states], at) => {
      const marks = [at ? "" : "first", states.includes(findings.get(id)?.state) ? "live" : ""];
      return tableRow(
        at ? "" : nodes[id].name,
        [text, signedPoints(points[states[0]])],
        marks.join(" ").trim(),
      );
    }),
  );
  return [table(["Feature", "Line", "Points"], rows)];
}

export function reasonCodesPanel(result) {
  const rows = pointsLost(result)
    .slice(0, MOST_CODES)
    .map(({ id, code, points }) => {
      const reason = network.reasons.find((reason) => reason.code === code);
      const text =
        reason.otherTexts[id]?.[result.findings.get(id).state] ?? reason.text ?? nodes[id].description;
      return tableRow(code, [text ?? "", String(points)]);
    });
  return rows.length ? [element("div", { id: "codes" }, table(["Reason", "", "Points lost"], rows))] : [];
}
