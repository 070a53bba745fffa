// The form: a field for each finding. No answer moves a field, or changes its height.

import { priceOf } from "./answer.js";
import { byBar, chosenBars, statesIn, valueOfBar } from "./bars.js";
import { byId, element, percent, setText } from "./elements.js";
import { best } from "./factors.js";
import { ValueField } from "./fields.js";
import { complaint, isEmpty } from "./findings.js";
import { signedPoints } from "./scorecard.js";
import { spreadInWords } from "./spread.js";

const OTHER = "other"; // the option that stands for one-of or soft evidence, or for a rare or refused value

export class Entry {
  /** `actions` has observe(id, values), type(id, text) and soften(id). */
  constructor(node, actions) {
    this.node = node;
    this.remark = element("p", { class: "note" });
    const controls = element("div", { class: "controls" });
    if (node.takesNumbers || node.takesMessages) {
      this.field = new ValueField(node, actions.type, "form");
      controls.append(this.field.input);
    }
    if (node.isVariable)
      controls.append(this.makeMenu(actions), node.isDecision ? "" : this.makeSoftButton(actions));
    if (node.hasRareStates) {
      this.field = new ValueField(node, actions.type, "form");
      this.menu.after(this.field.input);
    }
    this.control = controls.firstChild;
    this.control.id = `entry-${node.id}`;
    const about = node.description ? element("p", {}, node.description) : "";
    const label = element("label", { for: this.control.id }, node.heading);
    const words = element("div", { class: "words" }, label, about);
    this.message = this.field?.message ?? element("p", { class: "complaint" });
    const status = element("div", { class: "status" }, this.message, this.remark);
    if (node.gapIsState) status.append(this.makeGapBox(actions));
    this.box = element("div", { class: "entry", "data-name": node.name }, words, controls, status);
  }

  makeGapBox({ observe }) {
    const { id, name, states } = this.node;
    this.gap = element("input", { type: "checkbox", "aria-label": `${name} is empty in the record` });
    this.gap.addEventListener("change", () => observe(id, this.gap.checked ? [states.at(-1)] : []));
    return element("label", { class: "gap" }, this.gap, "empty in the record");
  }

  makeMenu({ observe }) {
    const { id, name, labels } = this.node;
    this.other = element("option", { value: OTHER });
    const options = labels.map((label, bar) => element("option", { value: bar }, label));
    if (this.node.gapIsState) options.at(-1).textContent = "empty in the record";
    const named = options.filter((_, bar) => !this.node.rareStates.has(statesIn(this.node, bar)[0]));
    const unknown = this.node.isDecision ? "not decided" : "not known";
    const blank = element("option", { value: "" }, this.field ? "or a range" : unknown);
    this.menu = element("select", { "aria-label": `State of ${name}` }, blank, ...named);
    this.menu.addEventListener("change", ({ target: { value } }) =>
      observe(id, value ? [valueOfBar(this.node, Number(value))] : []),
    );
    return this.menu;
  }

  makeSoftButton({ soften }) {
    const label = `Soft evidence on ${this.node.name}`;
    const button = element("button", { type: "button", title: label, "aria-label": label }, "≈");
    button.addEventListener("click", () => soften(this.node.id));
    return button;
  }

  /** `isWanted` keeps it in the form, and `points` are those of a scorecard's line. */
  show(view) {
    const { finding, refused, isWanted, isPasted } = view;
    this.isWanted = isWanted;
    this.box.classList.toggle("observed", finding !== undefined);
    if (this.field) this.field.show(finding, refused, isPasted);
    else setText(this.message, refused === undefined ? "" : complaint(this.node, refused));
    if (this.gap) this.gap.checked = isEmpty(this.node, finding);
    setText(this.remark, this.remarkOn(view));
    if (!this.menu) return;
    // With no box to hold a refused value the menu does, so that choosing "not known" clears it.
    const isRefused = refused !== undefined && !this.field;
    const bars = chosenBars(this.node, finding);
    const isOther = isRefused || (finding !== undefined && (bars.size !== 1 || finding.isRare));
    this.menu.setAttribute("aria-invalid", isRefused);
    if (isOther) this.menu.appendChild(this.other).textContent = finding?.text ?? refused;
    else this.other.remove();
    this.menu.value = isOther ? OTHER : !finding || finding.isExact ? "" : [...bars][0];
  }

  remarkOn({ finding, belief, spread, question, isIdle, isNext, points }) {
    if (points !== undefined) return `${signedPoints(points)} points`;
    if (!this.node.ask && this.node.isVariable && belief && !finding) {
      if (spread) return `About ${spreadInWords(spread)}`;
      const shares = byBar(this.node, belief);
      return `Likeliest: ${this.node.labels[best(shares)]}, ${percent(shares[best(shares)], shares)}`;
    }
    if (isIdle) return "Changes nothing now";
    if (!question) return "";
    const worth = isNext ? "Ask this next" : question.saving > 0 ? "Could change the decision" : "";
    return [worth, priceOf(question)].filter(Boolean).join(": ");
  }
}

export function orderEntries(entries) {
  byId("entries").replaceChildren(...entries.map((entry) => entry.box));
}

/** Leaves the wanted entries in sight, or during a search those that match. */
export function filterEntries(entries, matches) {
  for (const { box, node, isWanted } of entries) {
    const isHidden = matches ? !matches.has(node.id) : !isWanted;
    if (box.hidden !== isHidden) box.hidden = isHidden;
  }
}
