// The market map, with its search, legend and time slider.

import { fill, h, onResize } from "./dom.js";
import { plural } from "./format.js";
import { Camera } from "./map_camera.js";
import { paint } from "./map_paint.js";
import { spread } from "./map_spread.js";
import { nameParts } from "./market.js";
import { symbol } from "./palette.js";
import { searchBox } from "./search.js";
import { timeline } from "./timeline.js";

const GLIDE_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : 480;
const MOST_MARKED = 6;
const MOST_INK = 0.055; // the share of the canvas that brands may cover
const TIES = {
  convergence: "converging",
  divergence: "diverging",
  merge: "merging",
  split: "splitting",
};
const byBrand = (points) => new Map(points.map((point) => [point.brand, point]));

export class MarketMap {
  #points = []; // largest first
  #submarkets = [];
  #shifts = [];
  #date = null;
  #nudges = new Map(); // the same on every date, so that only real moves show
  #origins = new Map(); // by alert: where its brand stood before the shift began
  #glide = { from: new Map(), to: new Map(), start: 0 };
  #dots = [];
  #chosen = null;
  #hovered = null;
  #isolated = null; // a submarket
  #largestRadius = 0;
  #frame = 0;

  #canvas = h("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Map of brands. Plus and minus zoom, and the arrow keys pan.",
  });
  #details = h(".chosen.stack.tight", { role: "status", hidden: true });
  #legend = h(".legend", { role: "group", "aria-label": "Submarkets" });

  /** `placesOn(date)` gives or promises [{brand, x, y}]. `describe(point)` adds to its details. */
  constructor({ placesOn, describe }) {
    this.placesOn = placesOn;
    this.describe = describe;
    this.camera = new Camera(this.#canvas, {
      onMove: () => this.#redraw(),
      onTap: (x, y) => this.#choose(this.#pointAt(x, y)),
      onHover: (x, y) => this.#hover(this.#pointAt(x, y)),
    });
    this.timeline = timeline((date) => this.#glideTo(date));
    const zoom = (text, label, factor) =>
      h("button.small", text, { "aria-label": label, onclick: () => this.camera.zoomBy(factor) });
    const buttons = [
      zoom("+", "Zoom in", 1.7),
      zoom("−", "Zoom out", 1 / 1.7),
      zoom("Fit", "Fit", 0),
    ];
    const search = searchBox(
      "Find on the map",
      (text) => this.#find(text),
      (point) => this.#visit(point),
    );
    this.element = h(
      ".map",
      h(".stage", this.#canvas, h(".zoom.row", buttons)),
      h("aside", search, this.#details, h("p.eyebrow", "Submarkets"), this.#legend),
      this.timeline.element,
    );
    onResize(this.#canvas, () => this.#layOut());
  }

  /** Of the structural alerts, latest first, a few are marked. */
  async show({ points, submarkets, dates }, shifts) {
    this.#points = points.toSorted((a, b) => b.customers - a.customers);
    this.#submarkets = submarkets;
    const mapped = byBrand(points);
    this.#shifts = shifts.filter(({ brands }) => mapped.has(brands[0])).slice(0, MOST_MARKED);
    this.#layOut();
    this.#drawLegend();
    await this.timeline.setDates(dates);
    for (const { id, brands, evidence } of this.#shifts) {
      const before = dates.findLast((date) => Date.parse(date) <= Date.parse(evidence.since));
      this.#origins.set(id, before && byBrand(await this.placesOn(before)).get(brands[0]));
    }
    this.#redraw();
  }

  #find(text) {
    const words = text.toLowerCase().split(/\s+/);
    const fits = ({ name, brand }) =>
      brand === text || words.every((word) => name.toLowerCase().includes(word));
    return this.#points.filter(fits).slice(0, 8);
  }

  #visit(point) {
    this.#choose(point);
    const zoom = Math.max(this.camera.zoom, Math.sqrt(this.#points.length) / 8, 1);
    this.camera.lookAt(this.#nudged(this.#glide.to.get(point.brand) ?? point), zoom);
  }

  #choose(point) {
    [this.#chosen, this.#details.hidden] = [point?.brand, !point];
    if (point) {
      const submarket = this.#submarkets.find(({ id }) => id === point.submarket);
      const facts = [point.category, plural(point.customers, "customer")].filter(Boolean);
      fill(
        this.#details,
        h("", h("h3", point.name), h("small", facts.join(" · "))),
        h("small", symbol(point.submarket), submarket?.name),
        this.describe?.(point),
      );
    }
    this.#redraw();
  }

  #hover(point) {
    if (this.#hovered === point?.brand) return;
    this.#hovered = point?.brand;
    this.#canvas.classList.toggle("pointing", Boolean(point));
    this.#redraw();
  }

  #pointAt(x, y) {
    let [nearest, least] = [null, 10];
    for (const dot of this.#dots) {
      const gap = Math.hypot(dot.x - x, dot.y - y) - dot.radius;
      if (gap < least && !dot.faded) [nearest, least] = [dot.point, gap];
    }
    return nearest;
  }

  #drawLegend() {
    if (!this.#submarkets.some(({ id }) => id === this.#isolated)) this.#isolated = null;
    const entry = ({ id, name, brands }) => {
      const [category, leaders] = nameParts({ name });
      const size = plural(brands.length, "brand");
      const onclick = () => {
        this.#isolated = this.#isolated === id ? null : id;
        this.#drawLegend();
        this.#redraw();
      };
      const words = h("span", category ?? leaders, h("small", size, category && ` · ${leaders}`));
      return h(
        "button",
        { onclick, title: name, "aria-pressed": String(this.#isolated === id) },
        symbol(id),
        words,
      );
    };
    fill(this.#legend, this.#submarkets.map(entry));
  }

  /** Pixels from a brand's middle to its edge, on the whole map. */
  #radius({ customers }, largest = this.#largestRadius) {
    return largest * (0.2 + 0.8 * (customers / (this.#points[0].customers || 1)) ** 0.4);
  }

  #layOut() {
    if (!this.#canvas.clientWidth || !this.#points.length) return;
    const { clientWidth, clientHeight } = this.#canvas;
    const ink = this.#points.reduce((sum, point) => sum + Math.PI * this.#radius(point, 1) ** 2, 0);
    this.#largestRadius = Math.min(Math.sqrt((MOST_INK * clientWidth * clientHeight) / ink), 11);
    this.camera.frame(this.#points);
    const [across, down] = this.camera.scale();
    const gap = Math.min(clientWidth / this.#points.length / 2.5, 5);
    const discs = this.#points.map((at) => ({
      x: at.x * across,
      y: at.y * down,
      radius: this.#radius(at) + gap,
    }));
    spread(discs).forEach(({ x, y }, index) => {
      const point = this.#points[index];
      this.#nudges.set(point.brand, [x / across - point.x, y / down - point.y]);
    });
    this.camera.frame(this.#points.map((point) => this.#nudged(point)));
    this.#redraw();
  }

  #nudged({ brand, x, y }) {
    const [across, down] = this.#nudges.get(brand) ?? [0, 0];
    return { x: x + across, y: y + down };
  }

  async #glideTo(date) {
    const places = date ? await this.placesOn(date) : this.#points;
    this.#date = date;
    this.#glide = { from: this.#places(), to: byBrand(places), start: performance.now() };
    this.#redraw();
  }

  #places() {
    const { from, to, start } = this.#glide;
    const time = Math.min((performance.now() - start) / GLIDE_MS, 1);
    const eased = time * time * (3 - 2 * time);
    const between = ({ brand, x, y }) => {
      const old = from.get(brand) ?? { x, y };
      return { brand, x: old.x + (x - old.x) * eased, y: old.y + (y - old.y) * eased };
    };
    return byBrand([...to.values()].map(between));
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (performance.now() < this.#glide.start + GLIDE_MS) this.#redraw();
      if (this.#canvas.clientWidth) this.#draw();
    });
  }

  #draw() {
    const [places, projection] = [this.#places(), this.camera.projection()];
    const project = (place) => projection(this.#nudged(place));
    const shifts = this.#shifts.filter(
      ({ time }) => !this.#date || Date.parse(time) <= Date.parse(this.#date),
    );
    const stressed = [this.#hovered, this.#chosen, ...shifts.map(({ brands }) => brands[0])];
    // Small brands wander by chance, so only a move that raised an alert gets an arrow.
    const origins = new Map(shifts.map(({ id, brands }) => [brands[0], this.#origins.get(id)]));
    this.#dots = this.#points
      .filter(({ brand }) => places.has(brand))
      .map((point) => {
        const origin = origins.get(point.brand);
        return {
          point,
          ...project(places.get(point.brand)),
          radius: Math.min(this.#radius(point) * this.camera.zoom ** 0.6, 14),
          faded: this.#isolated != null && this.#isolated !== point.submarket,
          from: origin && project(origin),
        };
      });
    const dotOf = (brand) => this.#dots.filter((dot) => dot.point.brand === brand);
    // Only a name that starts with a category says more than its brands' own labels.
    const captions = this.#submarkets
      .map((submarket) => ({ submarket: submarket.id, text: nameParts(submarket)[0] }))
      .filter(({ text }) => text);
    const ties = shifts
      .filter(({ kind }) => TIES[kind])
      .map(({ kind, brands }) => ({ text: TIES[kind], ends: brands.flatMap(dotOf) }))
      .filter(({ ends }) => ends.length === 2);
    paint(this.#canvas, this.#dots, {
      stressed: [...new Set(stressed)].flatMap(dotOf),
      captions,
      ties,
    });
  }
}
