// Panning and zooming, by mouse, touch and keyboard.

import { byId } from "./elements.js";

export const READABLE = 0.92; // the scale at which a card's 12-pixel text is still 11 pixels high
const MARGIN = 12;
const LARGEST_FIT = 1.5;
const DRAG = 5; // pixels before a press stops being a click
const ZOOM_STEP = 1.3;
const KEY_PANS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
const KEY_ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };

export class Viewport {
  /** It calls onResize() unless it has been moved by hand, onFit(), and onZoom(point, factor). */
  constructor(listeners) {
    Object.assign(this, listeners);
    this.frame = byId("viewport");
    this.pointers = new Map();
    new ResizeObserver(() => this.fitted && this.onResize()).observe(this.frame);
    byId("zoom-in").addEventListener("click", () => this.zoom(ZOOM_STEP));
    byId("zoom-out").addEventListener("click", () => this.zoom(1 / ZOOM_STEP));
    byId("zoom-fit").addEventListener("click", () => this.onFit());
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

  middleOf([left, top, width, height]) {
    return [this.x + this.scale * (left + width / 2), this.y + this.scale * (top + height / 2)];
  }

  /** Puts the middle of a box at a point of the frame. */
  pin([left, top, width, height], [x, y], scale) {
    this.place(x - scale * (left + width / 2), y - scale * (top + height / 2), scale);
  }

  centreOn(box, scale) {
    this.pin(box, [this.frame.clientWidth / 2, this.frame.clientHeight / 2], scale);
  }

  scaleFor([width, height]) {
    const across = (this.frame.clientWidth - 2 * MARGIN) / width;
    return Math.max(Math.min(across, (this.frame.clientHeight - 2 * MARGIN) / height, LARGEST_FIT), 0.01);
  }

  /** Shows the whole graph, or as much of it around `box` as fits at the `least` scale. */
  frameAll(size, least, box) {
    const scale = Math.max(this.scaleFor(size), least);
    const [x, y] = [this.frame.clientWidth, this.frame.clientHeight].map((room, axis) => {
      const spare = room - scale * size[axis];
      const centred = room / 2 - scale * (box[axis] + box[axis + 2] / 2);
      return spare >= 0 ? spare / 2 : Math.min(Math.max(centred, spare - MARGIN), MARGIN);
    });
    this.place(x, y, scale);
    this.fitted = true;
  }

  /** Moves just far enough for an element to be seen. */
  bringIntoView(target) {
    const inner = target.getBoundingClientRect();
    const outer = this.frame.getBoundingClientRect();
    const shift = (start, end) =>
      Math.max(outer[start] - inner[start] + MARGIN / 2, Math.min(outer[end] - inner[end] - MARGIN / 2, 0));
    const { fitted } = this;
    this.pan(shift("left", "right"), shift("top", "bottom"));
    this.fitted = fitted;
  }

  pan(across, down) {
    this.place(this.x + across, this.y + down, this.scale);
  }

  zoom(factor, [x, y] = [this.frame.clientWidth / 2, this.frame.clientHeight / 2]) {
    const ratio = Math.min(Math.max(this.scale * factor, 0.01), 4) / this.scale;
    this.place(x - (x - this.x) * ratio, y - (y - this.y) * ratio, this.scale * ratio);
    this.onZoom([x, y], factor);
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
    else if (event.key === "0") this.onFit();
    else return;
    event.preventDefault();
  }

  /** The keyboard's focus must not leave the view. */
  onFocus({ target }) {
    if (target.closest(".card") && target.matches(":focus-visible")) this.bringIntoView(target);
  }

  onPress(event) {
    this.wasDragged = false;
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
    this.wasDragged = true;
    const other = [...this.pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) this.zoom(distance(to, other) / (distance(from, other) || 1), other);
    else this.pan(to[0] - from[0], to[1] - from[1]);
    this.pointers.set(event.pointerId, to);
  }
}
