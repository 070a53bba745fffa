// The answer in words: how likely it is, what to do, why, and what else the evidence changed.

import { byBar } from "./bars.js";
import { barRow, bold, element, note, percent, setBar, shortened, stated } from "./elements.js";
import { best, normalised, sum } from "./factors.js";
import { isEmpty, withGaps } from "./findings.js";
import { Beliefs, beliefBefore, priorBeliefs } from "./inference.js";
import { network, nodes } from "./network.js";
import { cheapest } from "./questions.js";
import { pointsLost, scoreOf } from "./scorecard.js";
import { spreadInWords, spreadOf } from "./spread.js";
import { rivalOf, weightsOf } from "./weights.js";

const MOST_REASONS = 3;
const LEAST_WEIGHT = 0.05; // of evidence: a twentieth more or less of the odds is not worth a mention
const MOST_NAMED = 3;
const MOST_MOVED = 4;
const LEAST_MOVE = 0.05; // of probability, from one state to others

/** The state that the answer is about: the one to be caught, the rarer of two, or else the most probable. */
function subjectOf({ target, logs, prior }) {
  if (target === network.label && network.positive !== null) return network.positive;
  return logs.length === 2 ? Number(prior[1] <= prior[0]) : best(logs);
}

function chanceOf(state, logs) {
  const probabilities = normalised(logs);
  return percent(probabilities[state], probabilities);
}

function isAboutNumber({ target, spread }) {
  return spread && !(target === network.label && network.positive !== null);
}

/** The answer about a number: its mean and its standard deviation. */
function numberInWords({ node, target, findings, spread }) {
  const usual = spreadOf(node, beliefBefore(node, target), new Map(), priorBeliefs(target));
  return [
    findings.size ? "" : "Before any evidence, ",
    bold(node.name),
    " is about ",
    bold([spreadInWords(spread), node.unit].filter(Boolean).join(" "), "amount"),
    findings.size ? `, against ${spreadInWords(usual)} usually.` : ".",
  ];
}

function chanceInWords(result) {
  const { node, states, logs, prior, findings } = result;
  const subject = subjectOf(result);
  const parts = [
    findings.size ? "The chance of " : "Before any evidence, the chance of ",
    bold(stated(node.name, states[subject])),
    " is ",
    bold(chanceOf(subject, logs), "chance"),
    findings.size ? `, against ${chanceOf(subject, prior)} usually.` : ".",
  ];
  if (states.length > 2 && best(logs) !== subject) {
    parts.push(` The likeliest is ${states[best(logs)]}, at ${chanceOf(best(logs), logs)}.`);
  }
  return parts;
}

export function answerSentence(result) {
  const { logs, findings, costs } = result;
  const parts = isAboutNumber(result) ? numberInWords(result) : chanceInWords(result);
  if (result.card?.hasScore && findings.size) {
    parts.push(" The score is ", bold(String(scoreOf(result).total), "score"), ".");
  }
  if (costs) {
    parts.push(
      " Best decision: ",
      bold(costs.actions[cheapest(normalised(logs), costs.rows)], "decision"),
      ".",
    );
  }
  return element("p", { id: "sentence", class: "headline" }, ...parts);
}

/** What the node that the answer is about means. */
export function targetNote({ node: { name, description } }) {
  return description ? element("p", { id: "about-target", class: "note" }, `${name}: ${description}`) : "";
}

function bandInWords({ card, target, states }, score) {
  const { bands } = card;
  const at = bands.findIndex(({ low }, at) => score >= low || at === bands.length - 1);
  const [low, high] = [
    at < bands.length - 1 ? bands[at].low : undefined,
    at ? bands[at - 1].low - 1 : undefined,
  ];
  let scores = low === high ? `Scores of ${low}` : `Scores from ${low} to ${high}`;
  if (low === undefined) scores = high === undefined ? "All scores" : `Scores up to ${high}`;
  else if (high === undefined) scores = `Scores from ${low} up`;
  const rate = percent(bands[at].predicted, [1, 1]);
  const outcome = element(
    "span",
    { class: "unbroken" },
    `${stated(nodes[target].name, states[network.caught])}.`,
  );
  return [`${scores}: ${/^[<>]/.test(rate) ? "" : "about "}${rate} have `, outcome];
}

function cutoffsInWords({ card: { cutoffs }, costs, logs }, score) {
  const steps = cutoffs.slice(0, -1).map(([action, lowest]) => `${action} from ${lowest}`);
  if (!steps.length) return "";
  const [byScore] = cutoffs.find(([, lowest]) => lowest === null || score >= lowest);
  const isRoundedOver = byScore !== costs.actions[cheapest(normalised(logs), costs.rows)];
  const caveat = isRoundedOver ? " This score is rounded, and the decision follows the exact chance." : "";
  return `${steps.length > 1 ? "Cut-offs" : "Cut-off"}: ${steps.join(", ")}.${caveat}`;
}

/** What a card's score means: the rate in its band, and where the decision changes. */
export function scoreMeaning(result) {
  if (!result.card?.hasScore || !result.findings.size) return "";
  const { total } = scoreOf(result);
  return element("p", { id: "meaning" }, ...bandInWords(result, total), " ", cutoffsInWords(result, total));
}

/** Nothing is assumed of a blank field, where `predict` would count an empty cell. `markEmpty` takes their ids. */
export function blanksWarning(result, markEmpty) {
  const { findings, node, target, logs } = result;
  const blank = nodes.filter(
    ({ id, gapIsState, ask }) => gapIsState && ask && id !== node.id && !findings.has(id),
  );
  if (!blank.length) return "";
  const named = blank.length > MOST_NAMED ? blank.slice(0, MOST_NAMED - 1) : blank;
  const rest = blank.length > named.length ? ` and ${blank.length - named.length} more` : "";
  const names = `${named.map(({ name }) => name).join(", ")}${rest} ${blank.length > 1 ? "are" : "is"}`;
  const emptied = new Beliefs(withGaps(findings, blank), target, []);
  const subject = subjectOf(result);
  const effect =
    findings.size && emptied.possible && chanceOf(subject, emptied.logs) !== chanceOf(subject, logs)
      ? `If empty in the record, the chance is ${chanceOf(subject, emptied.logs)}.`
      : "A field that is empty in the record counts as evidence.";
  const button = element("button", { type: "button" }, "Mark as empty");
  button.addEventListener("click", () => markEmpty(blank.map(({ id }) => id)));
  const text = `${names} still blank. ${effect} `;
  return element(
    "p",
    { id: "blanks", class: "warning", "data-nodes": blank.map(({ id }) => id) },
    text,
    findings.size ? button : "",
  );
}

function findingInWords(node, finding) {
  if (isEmpty(node, finding)) return `${node.name} is empty`;
  return stated(node.name, shortened(finding.text));
}

/** A `reason` is written for a letter, so it fits only an ordinary value that speaks for the positive label. */
function inWords({ id, word, points }, findings, mayBlame) {
  const node = nodes[id];
  const found = word ?? findingInWords(node, findings.get(id));
  const reason = network.reasons.find((reason) => reason.nodes.includes(id));
  const written = mayBlame && !reason?.otherTexts[id]?.[findings.get(id).state] && reason?.text;
  const asides = [written ? found : !word && node.description, points && `${points} points`].filter(Boolean);
  return `${written || found}${asides.length ? ` (${asides.join(", ")})` : ""}`;
}

function reasonList(opening, reasons) {
  const parts = reasons.flatMap((reason, at) => [at ? "; " : "", reason]);
  return reasons.length ? [element("span", { class: "note" }, opening), ...parts, ". "] : [];
}

/** The pieces of evidence that push by `sign`, the strongest first. Nodes that share a code count as one. */
function strongest(pieces, sign, isShared) {
  const byReason = Map.groupBy(
    pieces,
    (piece) =>
      (isShared && !piece.word && network.reasons.find((reason) => reason.nodes.includes(piece.id))) || piece,
  );
  const pushes = [...byReason.values()].map((group) => ({
    ...group.toSorted((a, b) => sign * (b.weight - a.weight) || 0)[0],
    push: sign * sum(group.map(({ weight }) => weight)),
  }));
  return pushes.filter(({ push }) => push > LEAST_WEIGHT).sort((a, b) => b.push - a.push || 0);
}

export function reasonsSentence(result) {
  const { findings, states, logs, prior, target } = result;
  if (!findings.size || states.length < 2 || isAboutNumber(result)) return "";
  const paragraph = (parts) => (parts.length ? element("p", { id: "reasons" }, ...parts) : "");
  if (result.card) {
    const lost = pointsLost(result).slice(0, MOST_REASONS);
    const reasons = lost.map((loss) => inWords(loss, findings, true));
    return paragraph(reasonList("Most points lost: ", reasons));
  }
  const subject = subjectOf(result);
  const rival = rivalOf(subject, logs);
  const pieces = weightsOf(result, subject, rival);
  const hasRisen = logs[subject] - logs[rival] >= prior[subject] - prior[rival];
  const [raising, lowering] = [subject, rival].map((state) => {
    const mayBlame = target === network.label && state === network.caught;
    const isMain = hasRisen === (state === subject);
    const shown = strongest(pieces, state === subject ? 1 : -1, mayBlame).slice(0, isMain ? MOST_REASONS : 1);
    return shown.map((piece) => inWords(piece, findings, mayBlame));
  });
  const [favoured, other] = [states[subject], states[rival]];
  const sides =
    states.length > 2
      ? [
          reasonList(`For ${favoured} rather than ${other}: `, raising),
          reasonList(raising.length ? `For ${other}: ` : `For ${other} rather than ${favoured}: `, lowering),
        ]
      : [reasonList("Raised by ", raising), reasonList("Lowered by ", lowering)];
  return paragraph((hasRisen || states.length > 2 ? sides : sides.toReversed()).flat());
}

/** The unobserved nodes furthest from their priors by total variation, each with the state that gained most. */
export function movedPanel({ node: asked, target, findings }, beliefs, goTo) {
  const open = nodes.filter(({ id, isVariable }) => isVariable && id !== asked.id && !findings.has(id));
  const moves = (findings.size ? open : []).map((node) => {
    const [before, after] = [beliefBefore(node, target), beliefs.get(node)].map((shares) =>
      byBar(node, shares),
    );
    const gains = Array.from(after, (probability, state) => probability - before[state]);
    const distance = Number((sum(gains.map(Math.abs)) / 2).toFixed(12));
    return { node, before, after, state: best(gains), distance };
  });
  const most = moves.filter(({ distance }) => distance >= LEAST_MOVE).sort((a, b) => b.distance - a.distance);
  const rows = most.slice(0, MOST_MOVED).map(({ node, before, after, state }) => {
    const row = barRow(stated(node.name, node.labels[state]), "button");
    row.addEventListener("click", () => goTo(node.id));
    return setBar(row, after[state], `${percent(before[state], before)} → ${percent(after[state], after)}`);
  });
  return rows.length
    ? [note("What else the evidence changed"), element("div", { class: "rows" }, ...rows)]
    : [];
}
