// Panning and zooming, by mouse, touch and keyboard.

import { byId } from "./elements.js";
import { network } from "./network.js";

const MARGIN = 24;
const FOOTER = 28; // the hint and the zoom buttons
const DRAG = 5; // pixels before a press stops being a click
const ZOOM_STEP = 1.3;
const KEY_PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const KEY_ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

export class Viewport {
  constructor() {
    this.frame = byId("viewport");
    this.pointers = new Map();
    this.fit();
    new ResizeObserver(() => this.fitted && this.fit()).observe(this.frame);
    byId("zoom-in").addEventListener("click", () => this.zoom(ZOOM_STEP));
    byId("zoom-out").addEventListener("click", () => this.zoom(1 / ZOOM_STEP));
    byId("zoom-fit").addEventListener("click", () => this.fit());
    this.frame.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.frame.addEventListener("keydown", (event) => this.onKey(event));
    this.frame.addEventListener("focusin", (event) => this.onFocus(event));
    this.frame.addEventListener("pointerdown", (event) => this.onPress(event));
    this.frame.addEventListener("pointermove", (event) => this.onMove(event));
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, (event) => this.pointers.delete(event.pointerId));
    }
  }

  place(x, y, scale) {
    Object.assign(this, { x, y, scale, fitted: false });
    byId("stage").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }

  centreOn([left, top, width, height], scale) {
    const x = this.frame.clientWidth / 2 - scale * (left + width / 2);
    this.place(x, (this.frame.clientHeight - FOOTER) / 2 - scale * (top + height / 2), scale);
  }

  fit() {
    const [width, height] = network.size;
    const across = (this.frame.clientWidth - 2 * MARGIN) / width;
    const down = (this.frame.clientHeight - 2 * MARGIN - FOOTER) / height;
    this.centreOn([0, 0, width, height], Math.max(Math.min(across, down, 1.6), 0.01));
    this.fitted = true;
  }

  /** Brings a card to the middle at a readable size, unless it can be read where it is. */
  reveal(box) {
    const [left, top, width, height] = box.map((length) => length * this.scale);
    const across = this.x + left >= 0 && this.x + left + width <= this.frame.clientWidth;
    const down = this.y + top >= 0 && this.y + top + height <= this.frame.clientHeight;
    if (!across || !down || this.scale < 0.75) this.centreOn(box, Math.max(this.scale, 1));
  }

  pan(across, down) {
    this.place(this.x + across, this.y + down, this.scale);
  }

  zoom(factor, [x, y] = [this.frame.clientWidth / 2, this.frame.clientHeight / 2]) {
    const ratio = Math.min(Math.max(this.scale * factor, 0.01), 4) / this.scale;
    this.place(x - (x - this.x) * ratio, y - (y - this.y) * ratio, this.scale * ratio);
  }

  pointOf(event) {
    const { left, top } = this.frame.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  onWheel(event) {
    const list = event.target.closest(".rows, textarea");
    if (list && list.scrollHeight > list.clientHeight + 1) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.0015)), this.pointOf(event));
  }

  onKey(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, textarea")) return;
    if (event.key in KEY_PANS) this.pan(...KEY_PANS[event.key]);
    else if (event.key in KEY_ZOOMS) this.zoom(KEY_ZOOMS[event.key]);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }

  /** The keyboard's focus must not leave the view. */
  onFocus({ target }) {
    if (!target.closest(".card") || !target.matches(":focus-visible")) return;
    const inner = target.getBoundingClientRect();
    const outer = this.frame.getBoundingClientRect();
    const shift = (start, end) =>
      inner[start] < outer[start]
        ? outer[start] - inner[start] + MARGIN
        : inner[end] > outer[end]
          ? outer[end] - inner[end] - MARGIN
          : 0;
    const shifts = [shift("left", "right"), shift("top", "bottom")];
    if (shifts.some(Boolean)) this.pan(...shifts);
  }

  onPress(event) {
    if (event.button || event.target.matches("input, textarea")) return;
    this.pointers.set(event.pointerId, this.pointOf(event));
  }

  onMove(event) {
    const from = this.pointers.get(event.pointerId);
    if (!from) return;
    const to = this.pointOf(event);
    const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    if (!this.frame.hasPointerCapture(event.pointerId) && distance(from, to) < DRAG) return;
    this.frame.setPointerCapture(event.pointerId); // which also keeps the drag from ending in a click
    const other = [...this.pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) this.zoom(distance(to, other) / (distance(from, other) || 1), other);
    else this.pan(to[0] - from[0], to[1] - from[1]);
    this.pointers.set(event.pointerId, to);
  }
}
