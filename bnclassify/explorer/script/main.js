// The page's entry point. It holds the evidence, and works everything out again whenever it changes.

import { readAddress, writeAddress } from "./address.js";
import {
  assignmentPanel,
  barsPanel,
  farWarnings,
  informationPanel,
  nextAmong,
  questionsPanel,
  verdictsPanel,
  waterfallPanel,
  worthPanel,
} from "./answer.js";
import { isSettled, mostProbable } from "./assignments.js";
import { chosenBars, labelOf, valueOfBar } from "./bars.js";
import { chainTerms, logPrior } from "./chain.js";
import { phone, showView } from "./controls.js";
import { amountOf, decisionOverview, policyPanel, utilityPanel } from "./deciding.js";
import { doubtLeft, doubtsPanel, isInDoubt } from "./doubts.js";
import { byId, element, note, refill, shortened, stated } from "./elements.js";
import { normalised } from "./factors.js";
import { faultOverview, faultQuestions, faults } from "./faults.js";
import { askLikelihoods } from "./fields.js";
import { afterGaps, readFinding } from "./findings.js";
import { Entry, filterEntries, orderEntries } from "./form.js";
import { Graph } from "./graph.js";
import { Beliefs, columnSums } from "./inference.js";
import { network, nodes } from "./network.js";
import { adopt, expectation, isStillToCome, laterFindings, solve } from "./policies.js";
import { entropy, rankQuestions } from "./questions.js";
import { readRecord } from "./record.js";
import { cardPanel, linesPanel, reasonCodesPanel } from "./scorecard.js";
import { search } from "./search.js";
import {
  answerSentence,
  blanksWarning,
  movedPanel,
  reasonsSentence,
  scoreMeaning,
  targetNote,
} from "./sentence.js";
import { spreadOf } from "./spread.js";
import { tablePanel, workPanel } from "./tables.js";

const MOST_BLAMED = 60;
const LONGEST_CHIP = 90; // characters
const SLOW = 300000; // values gone through, past which the page first shows that it is busy
const PANELS = [
  "said",
  "moved",
  "answer",
  "points",
  "lines",
  "questions",
  "work",
  "verdicts",
  "why",
  "information",
];

const PASTE_HINT = byId("pasted").textContent;

// `refused` holds the text that could not be read, by node, and `doubt` what is wrong with the last paste.
let state = readAddress();
let findings = new Map();
let policies = new Map();
let isPossible = true;
let hasAnswer = true; // the evidence is possible, and all of it was understood
let tabled; // the id of the node whose table is shown, or a utility
let isWaiting = false;
let isPasted = false; // whether a whole record has come since the last update
let orderedFor; // the target for which the form was put in order
let matches; // of the search, while there is one

const actions = { select, selectUtility, toggle, observe, type, soften };
const graph = new Graph(actions);
const entries = nodes.map((node) => new Entry(node, actions));

function change(changes) {
  state = { ...state, ...changes, ignored: [] };
  refresh();
  // A link to only the part that was understood would open with an answer.
  writeAddress(isInDoubt(state) ? { ...state, evidence: new Map() } : state);
}

function observe(id, values, refusedText) {
  const [evidence, refused] = [new Map(state.evidence), new Map(state.refused)];
  if (values.length) evidence.set(id, values);
  else evidence.delete(id);
  if (refusedText) refused.set(id, refusedText);
  else refused.delete(id);
  tabled = id;
  change({ evidence, refused, doubt: doubtLeft(state.doubt, evidence) });
}

function type(id, text) {
  const value = text.trim() ? afterGaps(nodes[id], text) : undefined;
  if (value !== undefined && readFinding(nodes[id], [value])) observe(id, [value]);
  else observe(id, [], text.trim());
}

function markEmpty(ids) {
  change({ evidence: new Map([...state.evidence, ...ids.map((id) => [id, [nodes[id].states.at(-1)]])]) });
  byId("result").focus();
}

function leaveOut(id) {
  observe(id, []);
  byId("result").focus();
}

function goOn() {
  change({ doubt: undefined });
  byId("result").focus();
}

function showPasted(message, isRefused) {
  byId("pasted").textContent = message;
  byId("pasted").className = isRefused ? "complaint" : "note";
}

function fill(text) {
  const { message, isRefused, ...record } = readRecord(text);
  byId("record").hidden = false;
  showPasted(message, isRefused);
  isPasted = true;
  change(record);
  if (isRefused) byId("paste").focus();
}

function toggle(id, bar, keepOthers) {
  const node = nodes[id];
  const chosen = chosenBars(
    node,
    state.evidence.has(id) ? readFinding(node, state.evidence.get(id)) : undefined,
  );
  const bars = chosen.delete(bar) ? [...chosen] : [...(keepOthers && !node.isDecision ? chosen : []), bar];
  observe(
    id,
    bars.map((at) => valueOfBar(node, at)),
  );
}

function soften(id) {
  askLikelihoods(nodes[id], findings.get(id), observe);
}

function select(id) {
  tabled = id === graph.chosen ? undefined : id;
  graph.choose(tabled);
  showTable();
  // On a phone the panel lies below the graph, which should not scroll away.
  if (tabled !== undefined && !phone.matches) byId("table-panel").scrollIntoView({ block: "nearest" });
}

function selectUtility(utility) {
  graph.choose(undefined);
  tabled = utility;
  showTable();
  if (!phone.matches) byId("table-panel").scrollIntoView({ block: "nearest" });
}

function askAbout(target) {
  tabled = undefined;
  change({ target: target ?? network.target, isOverview: target === undefined });
}

function openGraph() {
  showView("graph");
  if (graph.viewport.fitted) graph.start();
}

/** To the node's field if the form is showing and asks for it, and otherwise to its card. */
function goTo(id, position) {
  tabled = id;
  showTable();
  if (entries[id].box.checkVisibility()) {
    entries[id].control.focus();
    return entries[id].box.scrollIntoView({ block: "nearest" });
  }
  openGraph();
  graph.choose(id);
  graph.cards[id].focus(position);
  byId("graph").scrollIntoView({ block: "nearest" });
}

function refresh() {
  if (isWaiting) return;
  if (network.work * (1 + state.evidence.size) < SLOW) return update();
  isWaiting = true;
  document.body.setAttribute("aria-busy", true);
  requestAnimationFrame(() => setTimeout(update));
}

/** The variable that stands for the target: its bars, unless costs or a positive state go by its own states. */
function askedVariable() {
  const { id, summary } = nodes[state.target];
  const goesByState = id === network.label && (network.costs || network.positive !== null);
  return summary && !goesByState ? summary.id : id;
}

function update() {
  isWaiting = false;
  const { evidence, target, refused, isOverview } = state;
  findings = new Map([...evidence].map(([id, values]) => [id, readFinding(nodes[id], values)]));
  policies = solve(findings);
  adopt(policies);
  const beliefs = new Beliefs(findings, askedVariable(), nodes.keys());
  isPossible = beliefs.possible;
  hasAnswer = isPossible && !isInDoubt(state);
  const joints = new Map(hasAnswer ? nodes.map((node) => [node, beliefs.jointOf(node)]) : []);
  const isOpen = hasAnswer && !isOverview && findings.get(target)?.state === undefined;
  const costs = target === network.label ? network.costs : null;
  const card = hasAnswer && !isOverview && target === network.label ? network.card : null;
  // Soft evidence, a range or a choice of states leaves a node still to be asked about.
  const isAnswered = ({ id, isVariable }) =>
    findings.has(id) && !(isVariable && findings.get(id).logs.filter(Number.isFinite).length > 1);
  const unanswered = [...joints].filter(([node]) => !isAnswered(node) && !isStillToCome(node.id, findings));
  const marginals = new Map([...joints].map(([node, joint]) => [node, columnSums(joint)]));
  const tests = unanswered.map(([node]) => node).filter(isTest);
  const overview = hasAnswer && isOverview && overviewOf(tests, marginals);
  const others = unanswered.filter(([node]) => isOpen && node.id !== target);
  const ranked = overview ? overview.ranked : rankQuestions(others, costs?.rows);
  const questions = ranked.filter(({ node }) => isTest(node));
  const spreads = new Map(
    [...marginals].map(([node, belief]) => [node, spreadOf(node, belief, findings, beliefs)]),
  );
  const [awaited] = overview?.awaited ?? [];
  const next = awaited ? questions.find(({ node }) => node === awaited) : nextAmong(questions);
  const isSubject = (node) => (isOverview ? Boolean(node.fault) : node.id === target);
  for (const node of nodes) {
    const [finding, question] = [findings.get(node.id), ranked.find((question) => question.node === node)];
    const view = { finding, refused: refused.get(node.id), belief: marginals.get(node), question, isPasted };
    view.spread = spreads.get(node);
    view.isIdle = question?.bits === 0 && !finding;
    graph.cards[node.id].show(view);
    graph.cards[node.id].box.classList.toggle("target", isSubject(node));
    const isKept = orderedFor === subject() && entries[node.id].isWanted;
    entries[node.id].show({
      ...view,
      isWanted:
        isKept ||
        finding !== undefined ||
        refused.has(node.id) ||
        (node.ask && (isOverview || node.id !== target)),
      isNext: question !== undefined && question === next,
      points: card?.features.find(({ id }) => id === node.id)?.points[finding?.state],
    });
  }
  isPasted = false;
  byId("next").hidden = !next;
  byId("next").title = next?.node.name ?? "";
  byId("next").onclick = () => goTo(next.node.id);
  graph.showHint();
  showUtilities();
  if (orderedFor !== subject())
    arrangeForm([...(overview?.leading ?? []), ...questions.map(({ node }) => node)]);
  filterEntries(entries, matches);
  showEvidence();
  const observed = hasAnswer && [note(`${nodes[target].name} is observed, so the bars show what follows.`)];
  const extras = { costs, card, spread: spreads.get(nodes[target]) };
  const panels = isOpen ? panelsFor(beliefs, marginals, extras, questions) : overview || { said: observed };
  byId("calculation").hidden = isOverview;
  for (const id of PANELS) refill(byId(id), panels[id] || []);
  for (const id of ["card-panel", "lines-panel"]) byId(id).hidden = !panels.points;
  showTable();
  showAssignment();
  document.body.setAttribute("aria-busy", false);
}

/** What the answer is about, as the menu of targets has it. */
function subject() {
  return state.isOverview ? "" : String(state.target);
}

/** A fault is a test itself only if it has a cost. */
function isTest(node) {
  return node.ask && (!node.fault || node.cost !== null);
}

/** The panels about the decision and the faults. The questions are for the decision while one is open. */
function overviewOf(tests, marginals) {
  const decision = network.utilities.length
    ? decisionOverview(findings, policies, tests, marginals, toggle)
    : undefined;
  const diagnosis = faults.length ? faultOverview(findings, marginals, askedVariable(), askAbout) : undefined;
  const [parts, awaited] = [[decision, diagnosis].filter(Boolean), decision?.awaited ?? []];
  const ranked = decision?.questions ?? (diagnosis ? faultQuestions(findings, tests) : []);
  return {
    said: parts.flatMap(({ said }) => said),
    answer: parts.flatMap(({ answer }) => answer),
    questions: decision?.questions
      ? worthPanel(ranked, awaited, goTo)
      : questionsPanel(diagnosis?.doubt, ranked, goTo),
    ranked,
    awaited,
    leading: [...awaited, decision?.first].filter(Boolean),
  };
}

function showUtilities() {
  for (const [at, utility] of network.utilities.entries()) {
    const value = hasAnswer ? expectation([], findings, policies, [utility]).values[0] : undefined;
    graph.diamonds[at].dataset.value = value;
    graph.diamonds[at].lastChild.textContent = hasAnswer ? `expected ${amountOf(value)}` : "";
  }
}

/** A fitted model's form has the table's order, and a written one's that of the questions when it opens. */
function arrangeForm(leading) {
  orderedFor = subject();
  const first = network.isFitted ? [] : [...findings.keys(), ...leading.map(({ id }) => id)];
  orderEntries([...new Set([...first, ...nodes.keys()])].map((id) => entries[id]));
}

function panelsFor({ logs, offset, target }, marginals, { costs, card, spread }, questions) {
  const node = nodes[state.target];
  const states = target === node.id ? node.states.map((_, at) => labelOf(node, at)) : node.labels;
  const result = { node, states, logs, offset, costs, card, spread, findings, target, memo: new Map() };
  Object.assign(result, { prior: logPrior(target), terms: chainTerms(findings, target, result.memo) });
  return {
    said: [
      answerSentence(result),
      costs && outlookSentence(questions, costs),
      blanksWarning(result, markEmpty),
      ...farWarnings(result),
      targetNote(result),
      scoreMeaning(result),
      reasonsSentence(result),
    ],
    // What a classifier expects of its other columns is no diagnosis.
    moved: network.isFitted && network.label !== null ? [] : movedPanel(result, marginals, goTo),
    answer: barsPanel(result),
    points: card && [...cardPanel(result), ...reasonCodesPanel(result)],
    lines: card && linesPanel(result),
    questions: questionsPanel(entropy(normalised(logs)), questions, goTo),
    work: workPanel(result),
    verdicts: verdictsPanel(result),
    why: waterfallPanel(result),
    information: informationPanel(questions),
  };
}

/** Whether more questions could change the decision. */
function outlookSentence(questions, costs) {
  if (questions.some(({ saving }) => saving > 0)) return "";
  const askable = questions.map(({ node }) => node);
  const text =
    askable.length < 2 || isSettled(findings, state.target, askable, costs.rows)
      ? "No further question can change the decision."
      : "No single question can change the decision, though several together might.";
  return element("p", { id: "outlook" }, text);
}

function showEvidence() {
  if (byId("target").value !== subject()) byId("target").value = subject();
  if (network.isNamedByTarget && !state.isOverview)
    document.title = byId("title").textContent = `Predicting ${nodes[state.target].name}`;
  byId("clear").disabled = !state.evidence.size && !state.refused.size && !state.doubt;
  refill(byId("evidence"), [...findings].map(chip));
  const notices = [
    isPossible ? "" : impossibility(),
    state.ignored.length ? `Not in this model, so ignored: ${state.ignored.join("; ")}.` : "",
  ];
  byId("notice").textContent = notices.join(" ").trim();
  refill(byId("unread"), doubtsPanel(state, leaveOut, goOn));
}

/** Names the observations that the contradiction needs. */
function impossibility() {
  let needed = [...findings];
  for (const [id] of findings.size <= MOST_BLAMED ? findings : []) {
    const fewer = needed.filter(([other]) => other !== id);
    if (!new Beliefs(new Map(fewer), askedVariable(), []).possible) needed = fewer;
  }
  const names = needed.map(([id, finding]) => stated(nodes[id].name, finding.text)).join(" together with ");
  const advice = needed.some(([id]) => laterFindings(findings).includes(id))
    ? "An open decision takes its best action, so say what was decided."
    : "Clear an observation to go on.";
  return `This evidence is impossible: the model gives probability 0 to ${names}. ${advice}`;
}

function chip([id, finding]) {
  const text = stated(nodes[id].name, finding.text);
  const button = element(
    "button",
    { class: "chip", type: "button", "aria-label": `Clear ${text}` },
    `× ${shortened(text, LONGEST_CHIP)}`,
  );
  button.addEventListener("click", () => {
    observe(id, []);
    (byId("evidence").firstChild ?? byId("target")).focus();
  });
  return button;
}

function showTable() {
  const isUtility = network.utilities.includes(tabled);
  const node = isUtility ? tabled : nodes[tabled ?? state.target];
  byId("table-title").textContent = `Table of ${node.name}`;
  const panel = isUtility ? utilityPanel : node.isDecision ? policyPanel : tablePanel;
  refill(byId("table"), panel(node, findings, policies));
}

function showAssignment() {
  const isWanted = hasAnswer && byId("assignment").parentNode.open;
  refill(byId("assignment"), isWanted ? assignmentPanel(mostProbable(findings)) : []);
}

/** Dims the cards that do not match the text, leaves only the fields that do, and returns the best match. */
function showMatches(text) {
  const { matches: found, best } = search(text);
  for (const { box, node } of graph.cards) box.classList.toggle("unmatched", !found.has(node.id));
  matches = text.trim() ? found : undefined;
  filterEntries(entries, matches);
  byId("record").hidden = matches !== undefined || !network.isFitted;
  if (matches && best && document.body.dataset.view === "graph")
    graph.viewport.bringIntoView(graph.cards[best.id].box);
  byId("search").setAttribute("aria-invalid", !best);
  byId("no-match").textContent = best ? "" : `No name, state or description has “${shortened(text.trim())}”.`;
  return best;
}

byId("description").textContent = network.description;
byId("record").hidden = !network.isFitted;
byId("tuned").hidden = !network.isTuned;
for (const id of ["calculation", "table-panel"]) byId(id).open = !network.isTuned;
if (network.overview) byId("target").append(element("option", { value: "" }, network.overview));
for (const node of nodes) {
  byId("names").append(element("option", { value: node.name }));
  if (node.isVariable) byId("target").append(element("option", { value: node.id }, node.name));
}
byId("show-graph").addEventListener("click", openGraph);
byId("show-form").addEventListener("click", (event) => {
  showView("form");
  for (const entry of entries) entry.field?.grow();
  // Only from the keyboard: on a phone, the focus would bring up the keys.
  if (!event.detail) byId("entries").querySelector(".entry:not([hidden]) .controls > *")?.focus();
});
byId("target").addEventListener("change", ({ target: { value } }) =>
  askAbout(value ? Number(value) : undefined),
);
byId("paste").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  if (event.target.value.trim()) fill(event.target.value);
});
// A phone's keyboard may insert what was copied without a paste event.
byId("paste").addEventListener("input", ({ target }) => {
  if (!/[\t\n]/.test(target.value)) return;
  fill(target.value);
  target.value = "";
});
addEventListener("paste", (event) => {
  const text = event.clipboardData.getData("text/plain");
  // Cells with tabs between them are a row wherever they land, except in a message.
  const isRow = text.includes("\t") && !byId("soft").open && !event.target.matches?.("textarea");
  if (!isRow && event.target !== byId("paste")) return;
  event.preventDefault();
  byId("paste").value = "";
  showView("form");
  fill(text);
});
// The browser would count a field as seen while its name is still behind the answer.
byId("entries").addEventListener("keyup", ({ key, target }) => {
  if (key === "Tab") target.closest(".entry").scrollIntoView({ block: "nearest" });
});
byId("clear").addEventListener("click", () => {
  showPasted(PASTE_HINT, false);
  change({ evidence: new Map(), refused: new Map(), doubt: undefined });
});
byId("assignment").parentNode.addEventListener("toggle", showAssignment);
byId("viewport").addEventListener("click", ({ target }) => {
  if (!target.closest(".card, .utility") && !graph.viewport.wasDragged) graph.choose(undefined);
});
byId("search").addEventListener("input", (event) => showMatches(event.target.value));
byId("search").addEventListener("keydown", (event) => {
  const found = event.key === "Enter" && event.target.value.trim() && showMatches(event.target.value);
  if (!found) return;
  event.preventDefault();
  event.target.value = "";
  showMatches("");
  goTo(found.id, found.state);
});
addEventListener("keydown", (event) => {
  if (byId("soft").open) return;
  if (event.key === "Escape" && graph.chosen !== undefined) {
    graph.cards[graph.chosen].title.focus();
    graph.choose(undefined);
  }
  if (event.key !== "/" || event.target.matches("input, textarea")) return;
  event.preventDefault();
  byId("search").focus();
});
addEventListener("hashchange", () => {
  state = readAddress();
  refresh();
});
refresh();
