// Where a value is typed: a box for a number, a message or a rare value, and the dialog for soft evidence.

import { statesIn, valueOfBar } from "./bars.js";
import { byId, element } from "./elements.js";
import { complaint } from "./findings.js";
import { anyNumber, writtenNumber } from "./values.js";

export class ValueField {
  /** `type(id, text)` hears each change. */
  constructor(node, type, place) {
    this.node = node;
    this.message = element("p", { class: "complaint", id: `${place}-complaint-${node.id}`, role: "status" });
    const wanted = node.takesMessages ? "message" : node.takesNumbers ? "number" : "rare value";
    this.input = element(node.takesMessages ? "textarea" : "input", {
      placeholder: place === "form" && node.takesNumbers ? "Number" : `Type a ${wanted}`,
      autocomplete: "off",
      "aria-label": `Value of ${node.name}`,
      "aria-describedby": this.message.id,
    });
    this.input.addEventListener("input", () => {
      this.grow();
      type(node.id, this.input.value);
    });
  }

  /** `refused` is text that could not be read. It stays, with the reason, until it is changed. What is being typed
   * is left alone, unless a whole record `isPasted` over it. */
  show(finding, refused, isPasted) {
    const { node, input } = this;
    const message = refused === undefined ? "" : complaint(node, refused);
    if (this.message.textContent !== message) this.message.textContent = message;
    input.setAttribute("aria-invalid", refused !== undefined);
    const isTyped =
      finding && (!node.isVariable || finding.number !== undefined || finding.isRange || finding.isRare);
    const text = refused ?? (isTyped ? finding.text : "");
    if ((input === document.activeElement && !isPasted) || input.value === text) return;
    input.value = text;
    this.grow();
  }

  grow() {
    if (!this.node.takesMessages) return;
    this.input.style.height = "";
    if (this.input.scrollHeight) this.input.style.height = `${this.input.scrollHeight + 2}px`;
  }
}

/** As a model file has it, or with a decimal comma. */
function likelihoodIn(text) {
  const number = writtenNumber(text) ?? anyNumber(text.replace(/%\s*$/, "")) / (/%\s*$/.test(text) ? 100 : 1);
  return Number.isFinite(number) ? number : undefined;
}

/** Asks for a likelihood for each bar, and gives them to `observe(id, values)`. */
export function askLikelihoods(node, finding, observe) {
  const inputs = node.labels.map((_, bar) => {
    const likelihood = (state) => finding.likelihoods?.[state] ?? Math.exp(finding.logs[state]);
    const value = finding ? Math.max(...statesIn(node, bar).map(likelihood)) : 1;
    return element("input", { value, autocomplete: "off" });
  });
  byId("soft-title").textContent = `Soft evidence on ${node.name}`;
  byId("soft-complaint").textContent = "";
  byId("soft-states").replaceChildren(
    ...inputs.map((input, bar) => element("label", {}, element("span", {}, node.labels[bar]), input)),
  );
  byId("soft-apply").onclick = () => {
    const numbers = inputs.map((input) => likelihoodIn(input.value));
    const wrong = numbers.findIndex((number) => !(number >= 0));
    if (wrong >= 0 || !numbers.some(Boolean)) {
      byId("soft-complaint").textContent =
        wrong >= 0
          ? `${node.labels[wrong]} needs a number from 0 up, such as 0.8, 4/5 or 80%.`
          : "At least one must be above 0.";
      return;
    }
    byId("soft").close();
    observe(
      node.id,
      numbers.map((number, bar) => `${valueOfBar(node, bar)}:${number}`),
    );
  };
  byId("soft").showModal();
}

byId("soft-cancel").addEventListener("click", () => byId("soft").close());
byId("soft-states").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  byId("soft-apply").click();
});
