// Zooms and pans the map, by wheel, drag, pinch and keys.

const MARGIN = 46;
const MOST_ZOOM = 80;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Camera {
  zoom = 1;
  #centre = [0.5, 0.5]; // as shares of the bounds
  #bounds = [-1, -1, 2, 2];

  /** `onTap` and `onHover` are given pixels; `onHover` gets none when the pointer leaves. */
  constructor(canvas, { onMove, onTap, onHover }) {
    Object.assign(this, { canvas, onMove });
    this.#followPointers(onTap, onHover);
    canvas.addEventListener("dblclick", (event) => this.zoomBy(2, event.offsetX, event.offsetY));
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.#key(event));
  }

  /** Distances on the map mean nothing exact, so it may stretch to fill the canvas. */
  frame(points) {
    const [[left, wide], [top, high]] = ["x", "y"].map((axis) => {
      const values = points.map((point) => point[axis]);
      const [low, extent] = [Math.min(...values), Math.max(...values) - Math.min(...values)];
      return extent > 0.01 ? [low, extent] : [-1, 2];
    });
    this.#bounds = [left, top, wide, high];
  }

  /** Pixels to a unit of the map, across and down, when all of it is shown. */
  scale() {
    return this.#extent().map((pixels, axis) => pixels / this.zoom / this.#bounds[2 + axis]);
  }

  /** A function from a place on the map to pixels. */
  projection() {
    const [left, top, wide, high] = this.#bounds;
    const [across, down] = this.#extent();
    const [middle, centre] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    return ({ x, y }) => ({
      x: middle + ((x - left) / wide - this.#centre[0]) * across,
      y: centre + ((y - top) / high - this.#centre[1]) * down,
    });
  }

  lookAt({ x, y }, zoom) {
    const [left, top, wide, high] = this.#bounds;
    this.zoom = zoom;
    this.#centre = [(x - left) / wide, (y - top) / high];
    this.#pan(0, 0);
  }

  zoomBy(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    const slip = 1 - zoom / this.zoom;
    this.zoom = zoom;
    this.#pan((x - this.canvas.clientWidth / 2) * slip, (y - this.canvas.clientHeight / 2) * slip);
  }

  #extent() {
    const { clientWidth, clientHeight } = this.canvas;
    return [clientWidth, clientHeight].map((size) => (size - 2 * MARGIN) * this.zoom);
  }

  #pan(...pixels) {
    const [extent, reach] = [this.#extent(), 0.5 / this.zoom ** 2];
    this.#centre = this.#centre.map((share, axis) =>
      Math.min(Math.max(share - pixels[axis] / extent[axis], reach), 1 - reach),
    );
    this.canvas.classList.toggle("zoomed", this.zoom > 1);
    this.onMove();
  }

  #wheel(event) {
    // Until the map is clicked, the wheel scrolls the page.
    if (!event.ctrlKey && document.activeElement !== this.canvas) return;
    event.preventDefault();
    this.zoomBy(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
  }

  #key(event) {
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (factor != null) this.zoomBy(factor);
    else if (ARROWS[event.key]) this.#pan(...ARROWS[event.key].map((sign) => 60 * sign));
    else return;
    event.preventDefault();
  }

  #followPointers(onTap, onHover) {
    const down = new Map();
    const place = (event) => [event.offsetX, event.offsetY];
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const on = (name, listener) => this.canvas.addEventListener(name, listener);
    let dragged = 0;
    on("pointerdown", (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      down.set(event.pointerId, place(event));
      dragged = 0;
    });
    on("pointermove", (event) => {
      const [before, now] = [down.get(event.pointerId), place(event)];
      if (!before) return onHover(...now);
      down.set(event.pointerId, now);
      dragged += apart(before, now);
      const other = [...down.values()].find((each) => each !== now);
      if (other) this.zoomBy(apart(now, other) / (apart(before, other) || 1), ...other);
      else this.#pan(now[0] - before[0], now[1] - before[1]);
    });
    on("lostpointercapture", (event) => down.delete(event.pointerId));
    on("pointerleave", () => onHover());
    on("click", (event) => dragged < 6 && onTap(...place(event)));
  }
}
