// The cards and edges in one of the layouts that Python worked out, with as much detail as can be read.

import { Card } from "./cards.js";
import { byId, element, setText, svgElement } from "./elements.js";
import { network, nodes } from "./network.js";
import { READABLE, Viewport } from "./viewport.js";

const OPENS_AT = 1.5; // compact cards give way to full ones when they are zoomed in by so much
const CLOSES_AT = 0.8;

const [FULL] = network.layouts;

/** A utility: its name, and below that a place for what it is expected to be. */
function diamondOf(utility, select) {
  const frame = { viewBox: "-1 -1 2 2", preserveAspectRatio: "none", "aria-hidden": true };
  const shape = svgElement("svg", frame, svgElement("path", { d: "M0,-1L1,0L0,1L-1,0Z" }));
  const title = [utility.name, utility.description].filter(Boolean).join(": ");
  const diamond = element(
    "button",
    { class: "utility", type: "button", title },
    shape,
    element("b"),
    element("span"),
  );
  diamond.addEventListener("click", () => select(utility));
  return byId("stage").appendChild(diamond);
}

export class Graph {
  constructor(actions) {
    const reveal = (box) => this.viewport.bringIntoView(box);
    this.cards = nodes.map((node) => new Card(node, { ...actions, reveal }));
    this.diamonds = network.utilities.map((utility) => diamondOf(utility, actions.selectUtility));
    this.viewport = new Viewport({
      onResize: () => this.start(),
      onFit: () => this.start(true),
      onZoom: (point, factor) => this.matchZoom(point, factor),
    });
    for (const { box, node } of this.cards) {
      box.addEventListener("pointerenter", () => this.traceEdges(node.id));
      box.addEventListener("pointerleave", () => this.traceEdges(this.chosen));
    }
    this.start();
  }

  /** The first layout that fits at a readable size. If none does, as much as fits of the smallest, or all of it. */
  start(isWhole = false) {
    const scaleOf = (layout) => this.viewport.scaleFor(layout.size);
    this.home =
      network.layouts.find((layout) => scaleOf(layout) >= READABLE) ??
      network.layouts.reduce((best, layout) => (scaleOf(layout) > scaleOf(best) ? layout : best));
    this.arrange(this.home);
    this.viewport.frameAll(
      this.home.size,
      isWhole ? 0 : READABLE,
      this.home.boxes[this.chosen ?? network.target],
    );
    if (this.chosen !== undefined && !isWhole) this.viewport.bringIntoView(this.cards[this.chosen].box);
  }

  arrange(layout) {
    if (layout === this.layout) return;
    this.layout = layout;
    byId("stage").classList.toggle("tangled", layout.tangled);
    for (const card of this.cards) this.place(card);
    for (const [at, { style, children }] of this.diamonds.entries()) {
      const [left, top, width, height] = layout.boxes[nodes.length + at].map((length) => `${length}px`);
      Object.assign(style, { left, top, width, height });
      children[1].textContent = layout.titles[nodes.length + at];
    }
    this.edges = layout.edges.map(({ line, head, faint }) =>
      svgElement(
        "g",
        { class: faint ? "edge faint" : "edge" },
        svgElement("path", { class: "line", d: line }),
        svgElement("path", { class: "head", d: head }),
      ),
    );
    byId("edges").replaceChildren(...this.edges);
    this.traceEdges(this.chosen);
    this.showHint();
  }

  place({ box, title, node: { id } }) {
    const isOpen = this.layout.compact && id === this.chosen;
    const shape = isOpen ? FULL : this.layout;
    const [left, top] = this.layout.boxes[id].map((length) => `${length}px`);
    const [, , width, minHeight] = shape.boxes[id].map((length) => `${length}px`);
    Object.assign(box.style, { left, top, width, minHeight });
    box.classList.toggle("compact", shape.compact);
    box.classList.toggle("selected", id === this.chosen);
    title.textContent = shape.titles[id];
  }

  /** Changes between compact and full cards, keeping the card nearest to `point` where it is. */
  matchZoom(point, factor) {
    const { viewport, layout, home } = this;
    const opensAt = OPENS_AT * Math.max(viewport.scaleFor(home.size), 1);
    const opens = layout.compact && factor > 1 && viewport.scale > opensAt;
    const closes = layout !== home && factor < 1 && viewport.scale < CLOSES_AT;
    if (!opens && !closes) return;
    const middles = layout.boxes.map((box) => viewport.middleOf(box));
    const distances = middles.map(([x, y]) => Math.hypot(x - point[0], y - point[1]));
    const nearest = distances.indexOf(Math.min(...distances));
    this.arrange(opens ? FULL : home);
    viewport.pin(this.layout.boxes[nearest], middles[nearest], opens ? 1 : 0.85 * opensAt);
  }

  /** Marks a card and its edges, and opens it if it is compact. */
  choose(id) {
    const before = this.cards[this.chosen];
    this.chosen = id;
    before?.unfold(false);
    for (const card of [before, this.cards[id]]) if (card) this.place(card);
    this.traceEdges(id);
    if (id === undefined) return this.viewport.fitted && this.start(this.viewport.scale < READABLE);
    if (this.viewport.scale < READABLE) this.viewport.centreOn(this.layout.boxes[id], 1);
    this.viewport.bringIntoView(this.cards[id].box);
    this.cards[id].field?.grow();
  }

  traceEdges(id) {
    const near = this.edges.filter((_, at) => this.layout.edges[at].ends.includes(id));
    byId("traced").replaceChildren(...near.map((edge) => edge.cloneNode(true)));
  }

  showHint() {
    const hint = this.layout.compact
      ? "Click a card to open it, or zoom in."
      : "Click a state to observe it, and again to clear it.";
    const idle = this.cards.some(({ box }) => box.matches(".idle"));
    setText(byId("hint"), hint + (idle ? " A dashed card changes nothing now." : ""));
  }
}
