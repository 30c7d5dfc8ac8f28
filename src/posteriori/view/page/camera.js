// Pan and zoom, by mouse, wheel and touch. A box is [x, y, width, height] in the drawing.

const MARGIN = 20;
const LARGEST_FIT = 1.5;
const LARGEST = 4;
const READABLE = 0.85;
const SMALLEST_READABLE = 0.45;
const CLICK_SLACK = 5; // pixels that a pointer may move in a click

export class Camera extends EventTarget {
  x = 0;
  y = 0;
  scale = 1;
  #pointers = new Map();
  #travelled = 0;

  constructor(svg, size) {
    super();
    Object.assign(this, { svg, size });
    this.#measure();
    new ResizeObserver(() => this.#resized()).observe(svg.parentElement);
    svg.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    svg.addEventListener("pointerdown", (event) => this.#press(event));
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, (event) => this.#pointers.delete(event.pointerId));
    }
  }

  /** Whether the latest press was a drag, and so no click. */
  get dragged() {
    return this.#travelled > CLICK_SLACK;
  }

  /** The box that is in view. */
  get view() {
    return [-this.x, -this.y, this.width, this.height].map((each) => each / this.scale);
  }

  get fittingScale() {
    const [across, down] = [this.width, this.height].map((room) => Math.max(room - 2 * MARGIN, 1));
    return Math.min(LARGEST_FIT, across / this.size[0], down / this.size[1]);
  }

  /** Shows everything if that can be read, and otherwise this box. */
  open(box) {
    if (this.fittingScale >= SMALLEST_READABLE) this.fit();
    else this.centre(box, READABLE);
  }

  fit() {
    this.centre([0, 0, ...this.size], this.fittingScale);
    this.fitted = true;
  }

  /** As near the middle as wastes no room above or to the left. */
  centre([x, y, width, height], scale = this.scale) {
    const offset = (middle, room, whole) =>
      Math.min(room / 2 - middle * scale, Math.max(MARGIN, (room - whole * scale) / 2));
    this.#set(
      offset(x + width / 2, this.width, this.size[0]),
      offset(y + height / 2, this.height, this.size[1]),
      scale,
    );
  }

  /** Brings the box near enough to read, and away from the edges unless all is in view. */
  approach(box, isSought = false) {
    const [left, top, across, down] = this.view;
    const [x, y, width, height] = box;
    const isAside =
      Math.abs(x + width / 2 - left - across / 2) > 0.25 * across ||
      Math.abs(y + height / 2 - top - down / 2) > 0.25 * down;
    if (this.scale < (isSought ? READABLE : SMALLEST_READABLE)) this.centre(box, READABLE);
    else if (isAside && this.scale > this.fittingScale) this.centre(box);
    this.reveal(box);
  }

  reveal([x, y, width, height]) {
    const shift = (start, extent, room) =>
      Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - extent * this.scale));
    const across = shift(this.x + x * this.scale, width, this.width);
    const down = shift(this.y + y * this.scale, height, this.height);
    if (Math.abs(across) + Math.abs(down) > 1) this.pan(across, down);
  }

  pan(across, down) {
    this.#set(this.x + across, this.y + down, this.scale);
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = Math.min(Math.max(this.scale * factor, this.fittingScale / 2), LARGEST);
    const ratio = scale / this.scale;
    this.#set(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  #set(x, y, scale) {
    Object.assign(this, { x, y, scale, fitted: false });
    this.dispatchEvent(new Event("move"));
  }

  #measure() {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    Object.assign(this, { left, top, width, height });
  }

  #resized() {
    this.#measure();
    if (this.fitted && this.fittingScale > Math.min(this.scale, READABLE) - 0.01) this.fit();
    else this.pan(0, 0);
    this.dispatchEvent(new Event("resize"));
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const pace = event.ctrlKey ? 0.01 : 0.002; // a pinch on a touchpad comes in small steps
    const factor = Math.min(Math.max(Math.exp(-pixels * pace), 0.7), 1.4);
    this.zoom(factor, event.clientX - this.left, event.clientY - this.top);
  }

  #press(event) {
    if (!this.#pointers.size) this.#travelled = 0;
    if (event.button !== 2) this.#pointers.set(event.pointerId, event);
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    this.#travelled += apart(event, before);
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find((each) => each !== event);
    if (other) {
      const factor = apart(event, other) / apart(before, other) || 1;
      this.zoom(factor, other.clientX - this.left, other.clientY - this.top);
    } else if (this.dragged) {
      this.pan(event.clientX - before.clientX, event.clientY - before.clientY);
    }
  }
}
