// A node's card. A compact one shows only its `glance`, and a full or open one its `body`.

import { barOf, byBar, chosenBars, valueOfBar } from "./bars.js";
import { barRow, byId, element, percent, setBar, setText, svgElement } from "./elements.js";
import { largest, sum } from "./factors.js";
import { faultChances } from "./faults.js";
import { ValueField } from "./fields.js";
import { spreadInWords } from "./spread.js";

const CURVE_POINTS = 80;
const KEY_STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

export class Card {
  /** `actions` has select(id), toggle(id, bar, keepOthers), type(id, text), soften(id) and reveal(box). */
  constructor(node, actions) {
    this.node = node;
    this.actions = actions;
    const tooltip = [node.heading, node.description].filter(Boolean).join(": ");
    this.title = element("button", { class: "title", type: "button", title: tooltip });
    this.glance = barRow("");
    this.glance.className = "glance";
    for (const part of [this.title, this.glance])
      part.addEventListener("click", () => actions.select(node.id));
    this.body = element("div", { class: "body" });
    const group = {
      class: node.isDecision ? "card decision" : "card",
      role: "group",
      "aria-label": node.name,
    };
    this.box = element("div", group, this.title, this.glance, this.body);
    this.box.style.setProperty("--names", `${node.nameWidth}px`);
    if (node.description)
      this.body.append(element("p", { class: "about", title: tooltip }, node.description));
    this.rows = node.labels.map((_, state) => this.stateRow(state));
    if (node.histogram) this.addHistogram();
    if (node.rows) this.addList();
    if (node.mean) this.addCurve();
    if (node.takesNumbers || node.takesMessages || node.hasRareStates) {
      this.field = new ValueField(node, actions.type, "card");
      this.body.append(this.field.input, this.field.message);
    }
    this.addFoot();
    byId("stage").append(this.box);
  }

  stateRow(state) {
    const row = barRow(this.node.shortLabels[state], "button");
    row.title = valueOfBar(this.node, state);
    row.tabIndex = state ? -1 : 0;
    row.addEventListener("click", (event) => {
      this.actions.toggle(this.node.id, state, event.shiftKey);
      if (!event.shiftKey) this.unfold(false);
    });
    row.addEventListener("keydown", (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      if (this.rows[state + KEY_STEPS[event.key]]) this.focus(state + KEY_STEPS[event.key]);
    });
    return row;
  }

  addHistogram() {
    const { histogram, shortLabels } = this.node;
    const bins = this.rows.slice(0, histogram);
    const ends = [0, histogram - 1].map((state) => element("span", {}, shortLabels[state]));
    this.reading = element("p", { class: "reading" });
    this.body.append(
      element("div", { class: "rows bins" }, ...bins),
      element("p", { class: "axis" }, ...ends),
      this.reading,
    );
    for (const [state, bin] of bins.entries()) {
      for (const type of ["pointerenter", "focus"]) bin.addEventListener(type, () => this.read(state));
      for (const type of ["pointerleave", "blur"]) bin.addEventListener(type, () => this.read());
    }
  }

  addList() {
    const listed = this.rows.slice(this.node.histogram);
    this.body.append(element("div", { class: "rows list" }, ...listed));
    if (listed.length <= this.node.rows) return;
    this.ranking = this.rows.map(() => 0); // until there is a belief, by the table's average row
    const { table = [], states } = this.node;
    for (const [cell, value] of table.entries())
      this.ranking[barOf(this.node, cell % states.length)] += value / table.length;
    this.more = this.body.appendChild(element("button", { class: "more", type: "button" }));
    this.more.addEventListener("click", () => {
      this.unfold(!this.box.matches(".unfolded"));
      this.actions.reveal(this.box);
    });
  }

  addCurve() {
    this.density = svgElement("path", { class: "density" });
    this.marker = svgElement("path", { class: "marker" });
    const frame = { class: "curve", viewBox: `0 -1.1 ${CURVE_POINTS} 1.15`, preserveAspectRatio: "none" };
    this.body.append(svgElement("svg", { ...frame, "aria-hidden": true }, this.density, this.marker));
  }

  addFoot() {
    this.remark = element("span", { class: "remark" });
    const foot = this.body.appendChild(element("p", { class: "foot" }, this.remark));
    if (!this.node.isVariable || this.node.isDecision) return;
    const label = `Soft evidence on ${this.node.name}`;
    foot.append(element("button", { type: "button", title: label, "aria-label": label }, "≈"));
    foot.lastChild.addEventListener("click", () => this.actions.soften(this.node.id));
  }

  focus(state) {
    if (this.rows[state]?.hidden) this.unfold(true);
    (this.rows[state] ?? this.field?.input ?? this.rows.find((row) => !row.hidden)).focus();
  }

  unfold(isWhole) {
    this.box.classList.toggle("unfolded", isWhole);
    this.showList();
  }

  /** The view's `belief` is over the node's scope. It and a number's `spread` are absent when there is no answer. */
  show(view) {
    const { node } = this;
    const { finding, spread, refused, isIdle, isPasted } = view;
    const belief = view.belief && byBar(node, view.belief);
    const summary = spread ? spreadInWords(spread) : "";
    Object.assign(this, { finding, belief, summary, chosen: node.isVariable && chosenBars(node, finding) });
    Object.assign(this.box.dataset, { mean: spread?.mean ?? "", sd: spread?.sd ?? "" });
    this.box.classList.toggle("observed", finding !== undefined);
    this.box.classList.toggle("idle", isIdle);
    this.field?.show(finding, refused, isPasted);
    if (node.isVariable) this.showStates();
    if (spread) this.field.input.placeholder = `Number: ${summary}`;
    if (this.density && belief && !node.constant) this.showCurve();
    const [state, chances] = node.isVariable && belief && !finding ? this.glanceAt(view) : [];
    setBar(this.glance, chances?.[0] ?? 0, chances ? percent(chances[0], chances) : "");
    const known = finding?.words && `Known words: ${sum(finding.words.map((word) => word.count))}`;
    const words = node.takesMessages ? (known ?? `Vocabulary: ${node.states.length}`) : "";
    this.glance.title = finding?.text ?? state ?? (summary || words);
    setText(this.glance.firstChild, this.glance.title);
    const soft = finding?.likelihoods ? finding.text : "";
    this.remark.title = soft || (isIdle ? "changes nothing now" : words || node.origin);
    setText(this.remark, this.remark.title);
  }

  /** The state that a compact card shows, with its probability before the others: a fault, or the likeliest. */
  glanceAt({ belief, spread }) {
    const { node, belief: bars } = this;
    if (node.fault) return [node.fault.label, faultChances(node, belief)];
    const likeliest = bars.indexOf(largest(bars));
    return spread
      ? []
      : [node.shortLabels[likeliest], [bars[likeliest], ...bars.filter((_, at) => at !== likeliest)]];
  }

  showStates() {
    const { finding, belief, node } = this;
    const peak = belief && node.histogram ? largest(belief.slice(0, node.histogram)) : 1;
    for (const [state, row] of this.rows.entries()) {
      const probability = belief ? belief[state] / sum(belief) : Number.NaN;
      const pressed = String(this.chosen.has(state));
      if (row.getAttribute("aria-pressed") !== pressed) row.setAttribute("aria-pressed", pressed);
      // However rare, a bin shows.
      const share = state < node.histogram ? probability && Math.max(probability / peak, 0.03) : probability;
      setBar(row, probability, percent(probability, belief), share);
    }
    // An observation leaves the other rows where they were.
    if (belief && finding?.state === undefined) this.ranking = belief;
    this.showList();
    if (this.reading) this.read();
  }

  /** A long list keeps the observed and the likeliest states in sight, and counts the rest. */
  showList() {
    if (!this.more) return;
    const listed = [...this.rows.keys()].slice(this.node.histogram);
    const weight = (state) =>
      (this.finding?.logs[this.node.firsts?.[state] ?? state] > -Infinity ? 2 : 0) +
      this.ranking[state] +
      (this.rows[state] === document.activeElement ? 1 : 0);
    const shown = new Set(listed.toSorted((a, b) => weight(b) - weight(a)).slice(0, this.node.rows - 1));
    const isWhole = this.box.matches(".unfolded");
    for (const state of listed) this.rows[state].hidden = !isWhole && !shown.has(state);
    const first = this.rows.find((row) => !row.hidden);
    for (const row of this.rows) row.tabIndex = row === first ? 0 : -1;
    setText(this.more, isWhole ? "Show fewer" : `and ${listed.length - shown.size} more…`);
  }

  /** Writes out one bar of the histogram: by default the observed or likeliest, unless there is a mean to give. */
  read(pointed) {
    const { node, finding, belief, summary } = this;
    const bar = pointed ?? barOf(node, finding?.state) ?? belief?.indexOf(largest(belief));
    const text = bar === undefined ? "" : `${node.labels[bar]}: ${this.rows[bar].lastChild.textContent}`;
    setText(this.reading, (pointed === undefined && summary) || text);
  }

  showCurve() {
    const { finding, belief } = this;
    const { mean, variance } = this.node;
    const low = -largest(mean.map((value, at) => 3 * Math.sqrt(variance[at]) - value));
    const step = (largest(mean.map((value, at) => value + 3 * Math.sqrt(variance[at]))) - low) / CURVE_POINTS;
    // A peak narrower than a step is widened to one, or it would fall between the points.
    const sd = variance.map((value) => Math.max(Math.sqrt(value), step / 2));
    const heights = Array.from({ length: CURVE_POINTS + 1 }, (_, x) =>
      sum(
        mean.map(
          (value, at) => (belief[at] / sd[at]) * Math.exp(-0.5 * ((low + x * step - value) / sd[at]) ** 2),
        ),
      ),
    );
    const peak = largest(heights);
    const points = heights.map((height, x) => `L${x},${(-height / peak || 0).toFixed(3)}`);
    this.density.setAttribute("d", `M0,0${points.join("")}V0`);
    const x = finding && Math.min(Math.max((finding.number - low) / step || 0, 0), CURVE_POINTS);
    this.marker.setAttribute("d", finding ? `M${x},0V-1.05` : "");
  }
}
