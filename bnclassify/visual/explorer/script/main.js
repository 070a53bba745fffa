// Holds the evidence, and works everything out again whenever it changes.

import { readAddress, writeAddress } from "./address.js";
import { answerPanel, assignmentPanel, questionsPanel, waterfallPanel } from "./answer.js";
import { isSettled, mostProbable } from "./assignments.js";
import { chainTerms, logPrior } from "./chain.js";
import { phone, showView } from "./controls.js";
import { byId, element, note, refill } from "./elements.js";
import { askLikelihoods } from "./fields.js";
import { afterGaps, readFinding } from "./findings.js";
import { Entry, orderEntries } from "./form.js";
import { Graph } from "./graph.js";
import { Beliefs, columnSums } from "./inference.js";
import { network, nodes } from "./network.js";
import { rankQuestions } from "./questions.js";
import { search } from "./search.js";
import { tablePanel, workPanel } from "./tables.js";

const MOST_BLAMED = 60;
const LONGEST_CHIP = 90; // characters
const SLOW = 300000; // values gone through, past which the page first shows that it is busy

// `refused` holds typed text that could not be read, by node.
let state = { ...readAddress(), refused: new Map() };
let findings = new Map();
let isPossible = true;
let tabled;
let isWaiting = false;

const actions = { select, toggle, observe, type, soften };
const graph = new Graph(actions);
const entries = nodes.map((node) => new Entry(node, actions));

function change(changes) {
  state = { ...state, ...changes, ignored: [] };
  refresh();
  writeAddress(state);
}

function observe(id, values, refusedText) {
  const [evidence, refused] = [new Map(state.evidence), new Map(state.refused)];
  if (values.length) evidence.set(id, values);
  else evidence.delete(id);
  if (refusedText) refused.set(id, refusedText);
  else refused.delete(id);
  tabled = id;
  change({ evidence, refused });
}

function type(id, text) {
  const value = text.trim() ? afterGaps(nodes[id], text) : undefined;
  if (value !== undefined && readFinding(nodes[id], [value])) observe(id, [value]);
  else observe(id, [], text.trim());
}

function toggle(id, position, keepOthers) {
  const { states } = nodes[id];
  const finding = state.evidence.has(id) ? readFinding(nodes[id], state.evidence.get(id)) : undefined;
  const chosen = states.filter((_, at) => finding && !finding.likelihoods && finding.logs[at] === 0);
  const others = chosen.filter((other) => other !== states[position]);
  if (others.length < chosen.length) observe(id, others);
  else observe(id, [...(keepOthers ? others : []), states[position]]);
}

function soften(id) {
  askLikelihoods(nodes[id], findings.get(id), observe);
}

function select(id) {
  tabled = id === graph.chosen ? undefined : id;
  graph.choose(tabled);
  showTable();
  // On a phone the panel lies below the graph, which should not scroll away.
  if (tabled !== undefined && !phone.matches) byId("table").scrollIntoView({ block: "nearest" });
}

function openGraph() {
  showView("graph");
  if (graph.viewport.fitted) graph.start();
}

function goTo(id, position) {
  tabled = id;
  showTable();
  if (position === undefined && entries[id].box.checkVisibility()) return entries[id].control.focus();
  openGraph();
  graph.choose(id);
  graph.cards[id].focus(position);
}

function refresh() {
  if (isWaiting) return;
  if (network.work * (1 + state.evidence.size) < SLOW) return update();
  isWaiting = true;
  document.body.setAttribute("aria-busy", true);
  requestAnimationFrame(() => setTimeout(update));
}

function update() {
  isWaiting = false;
  const { evidence, target, refused } = state;
  findings = new Map([...evidence].map(([id, values]) => [id, readFinding(nodes[id], values)]));
  const beliefs = new Beliefs(findings, target, nodes.keys());
  isPossible = beliefs.possible;
  const joints = new Map(isPossible ? nodes.map((node) => [node, beliefs.jointOf(node)]) : []);
  const isOpen = isPossible && findings.get(target)?.state === undefined;
  const costs = target === network.label ? network.costs : null;
  const unobserved = [...joints].filter(([{ id }]) => isOpen && id !== target && !findings.has(id));
  const ranked = rankQuestions(unobserved, costs?.rows);
  const questions = ranked.filter(({ node }) => node.ask);
  for (const node of nodes) {
    const question = ranked.find((question) => question.node === node);
    const belief = isPossible ? columnSums(joints.get(node)) : undefined;
    const own = { finding: findings.get(node.id), refused: refused.get(node.id), belief, question };
    for (const view of [graph.cards, entries]) view[node.id].show({ ...own, isIdle: question?.bits === 0 });
    graph.cards[node.id].box.classList.toggle("target", node.id === target);
  }
  graph.showHint();
  const unranked = nodes.filter((node) => node.ask && node.id !== target).map((node) => node.id);
  const order = new Set([...findings.keys(), ...questions.map(({ node }) => node.id), ...unranked]);
  orderEntries([...order].map((id) => entries[id]));
  showEvidence();
  const observed = isPossible && [note(`${nodes[target].name} is observed, so the bars show what follows.`)];
  const panels = isOpen ? panelsFor(beliefs, costs, questions) : { answer: observed };
  for (const id of ["answer", "why", "questions", "work"]) refill(byId(id), panels[id] || []);
  showTable();
  showAssignment();
  document.body.setAttribute("aria-busy", false);
}

function panelsFor({ logs, offset }, costs, questions) {
  const { target } = state;
  const result = { states: nodes[target].labels, logs, offset, costs, findings, target };
  Object.assign(result, { prior: logPrior(target), terms: chainTerms(findings, target) });
  return {
    answer: answerPanel({ ...result, outlook: costs && outlook(questions, costs) }),
    why: waterfallPanel(result),
    questions: questionsPanel(questions, goTo),
    work: workPanel(result),
  };
}

/** Whether more questions could change the decision. */
function outlook(questions, costs) {
  if (questions.some(({ saving }) => saving > 0)) return "";
  const askable = questions.map(({ node }) => node);
  return askable.length < 2 || isSettled(findings, state.target, askable, costs.rows)
    ? "No further question can change the decision."
    : "No single question can change the decision, though several together might.";
}

function showEvidence() {
  if (byId("target").value !== String(state.target)) byId("target").value = state.target;
  byId("clear").disabled = !state.evidence.size && !state.refused.size;
  refill(byId("evidence"), [...findings].map(chip));
  const notices = [
    isPossible ? "" : impossibility(),
    state.ignored.length ? `Not in this model, so ignored: ${state.ignored.join("; ")}.` : "",
  ];
  byId("notice").textContent = notices.join(" ").trim();
  const unread = [...state.refused].map(([id, text]) => `${nodes[id].name} = ${text}`);
  byId("unread").textContent = unread.length ? `Not used: ${unread.join("; ")}.` : "";
}

/** Names the observations that the contradiction needs. */
function impossibility() {
  let needed = [...findings];
  for (const [id] of findings.size <= MOST_BLAMED ? findings : []) {
    const fewer = needed.filter(([other]) => other !== id);
    if (!new Beliefs(new Map(fewer), state.target, []).possible) needed = fewer;
  }
  const names = needed.map(([id, finding]) => `${nodes[id].name} = ${finding.text}`).join(" together with ");
  return `This evidence is impossible: the model gives probability 0 to ${names}. Clear an observation to go on.`;
}

function chip([id, finding]) {
  const text = `${nodes[id].name} = ${finding.text}`;
  const button = element(
    "button",
    { class: "chip", type: "button", "aria-label": `Clear ${text}` },
    `× ${text.length > LONGEST_CHIP ? `${text.slice(0, LONGEST_CHIP)}…` : text}`,
  );
  button.addEventListener("click", () => {
    observe(id, []);
    (byId("evidence").firstChild ?? byId("target")).focus();
  });
  return button;
}

function showTable() {
  const node = nodes[tabled ?? state.target];
  byId("table-title").textContent = `Table of ${node.name}`;
  refill(byId("table"), tablePanel(node, findings));
}

function showAssignment() {
  const isWanted = isPossible && byId("assignment").parentNode.open;
  refill(byId("assignment"), isWanted ? assignmentPanel(mostProbable(findings)) : []);
}

/** Dims what does not match the text, and returns the best match. */
function showMatches(text) {
  const { matches, best } = search(text);
  for (const view of [...graph.cards, ...entries]) {
    view.box.classList.toggle("unmatched", !matches.has(view.node.id));
  }
  byId("search").setAttribute("aria-invalid", !best);
  return best;
}

byId("description").textContent = network.description;
byId("tuned").hidden = !network.isTuned;
for (const node of nodes) {
  byId("names").append(element("option", { value: node.name }));
  if (node.isVariable) byId("target").append(element("option", { value: node.id }, node.name));
}
byId("show-graph").addEventListener("click", openGraph);
byId("show-form").addEventListener("click", (event) => {
  showView("form");
  for (const entry of entries) entry.field?.grow();
  // Only from the keyboard: on a phone, the focus would bring up the keys.
  if (!event.detail) byId("form").querySelector("input, select, textarea")?.focus();
});
byId("target").addEventListener("change", (event) => change({ target: Number(event.target.value) }));
byId("clear").addEventListener("click", () => change({ evidence: new Map(), refused: new Map() }));
byId("assignment").parentNode.addEventListener("toggle", showAssignment);
byId("viewport").addEventListener("click", ({ target }) => {
  if (!target.closest(".card") && !graph.viewport.wasDragged) graph.choose(undefined);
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
  state = { ...readAddress(), refused: new Map() };
  refresh();
});
refresh();
