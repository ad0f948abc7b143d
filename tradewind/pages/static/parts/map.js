// The market map, with its search, legend and time slider.

import { fill, h, onResize } from "./dom.js";
import { count, plural } from "./format.js";
import { Camera } from "./map_camera.js";
import { paint } from "./map_paint.js";
import { symbol } from "./palette.js";
import { searchBox } from "./search.js";
import { timeline } from "./timeline.js";

const GLIDE_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : 480;
const MOST_FLAGGED = 6;
const byBrand = (points) => new Map(points.map((point) => [point.brand, point]));

export class MarketMap {
  #points = []; // largest first
  #submarkets = [];
  #flagged = new Set();
  #origins = new Map(); // where brands stood on the first date
  #glide = { from: new Map(), to: new Map(), start: 0 };
  #dots = [];
  #chosen = null;
  #hovered = null;
  #isolated = null; // a submarket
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
    this.timeline = timeline(async (date) => this.#glideTo(date ? await placesOn(date) : this.#points));
    const zoom = (text, label, factor) =>
      h("button.small", text, { "aria-label": label, onclick: () => this.camera.zoomBy(factor) });
    const buttons = [zoom("+", "Zoom in", 1.7), zoom("−", "Zoom out", 1 / 1.7), zoom("Fit", "Fit", 0)];
    const search = searchBox("Find on the map", (text) => this.#find(text), (point) => this.#visit(point));
    this.element = h(
      ".map",
      h(".stage", this.#canvas, h(".zoom.row", buttons)),
      h("aside", search, this.#details, h("p.eyebrow", "Submarkets"), this.#legend),
      this.timeline.element,
    );
    onResize(this.#canvas, () => this.#redraw());
  }

  /** `flagged` brands, the most important first, get a ring and a trail. */
  async show({ points, submarkets, dates }, flagged) {
    this.#points = points.toSorted((a, b) => b.customers - a.customers);
    this.#submarkets = submarkets;
    const mapped = byBrand(points);
    this.#flagged = new Set([...new Set(flagged)].filter((id) => mapped.has(id)).slice(0, MOST_FLAGGED));
    this.camera.frame(points);
    this.#drawLegend();
    await this.timeline.setDates(dates);
    this.#origins = byBrand(dates.length ? await this.placesOn(dates[0]) : []);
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
    this.camera.lookAt(this.#glide.to.get(point.brand) ?? point, zoom);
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
      const [heading, ...leaders] = name.split(": ");
      const size = `${count(brands.length)} brands`;
      const onclick = () => {
        this.#isolated = this.#isolated === id ? null : id;
        this.#drawLegend();
        this.#redraw();
      };
      const words = h("span", heading, h("small", [size, ...leaders].join(" · ")));
      return h("button", { onclick, "aria-pressed": String(this.#isolated === id) }, symbol(id), words);
    };
    fill(this.#legend, this.#submarkets.map(entry));
  }

  #glideTo(places) {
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
    const [places, project] = [this.#places(), this.camera.projection()];
    const room = Math.sqrt((this.#canvas.clientWidth * this.#canvas.clientHeight) / this.#points.length);
    const largest = Math.min(Math.max(room / 9, 6) * this.camera.zoom ** 0.3, 13);
    const size = ({ customers }) => (customers / (this.#points[0].customers || 1)) ** 0.4;
    const stressed = [this.#hovered, this.#chosen, ...this.#flagged];
    this.#dots = this.#points
      .filter(({ brand }) => places.has(brand))
      .map((point) => {
        const origin = stressed.includes(point.brand) && this.#origins.get(point.brand);
        return {
          point,
          ...project(places.get(point.brand)),
          radius: largest * (0.28 + 0.72 * size(point)),
          faded: this.#isolated != null && this.#isolated !== point.submarket,
          from: origin && project(origin),
        };
      });
    const dotOf = (brand) => this.#dots.filter((dot) => dot.point.brand === brand);
    // Only a name that starts with a category says more than its brands' own labels.
    const captions = this.#submarkets
      .filter(({ name }) => name.includes(": "))
      .map(({ id, name }) => ({ submarket: id, text: name.split(": ")[0] }));
    paint(this.#canvas, this.#dots, [...new Set(stressed)].flatMap(dotOf), captions);
  }
}
