// A line chart. Its legend gives the values under the pointer, or where the arrow keys lead.

import { fill, h, onResize, svg } from "./dom.js";
import { colour, dash, marker } from "./palette.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [46, 22, 18, 22];
const MOST_MARKERS = 12;

/** `xs` are rising numbers, `series` are {name, values}, and `mark` is an upright {x, label}. */
export function lineChart({ label, xs, series, showX, showY, mark, height = 220, leastTop = 0 }) {
  const plot = svg("svg.plot", { height, role: "img", "aria-label": label, tabindex: 0 });
  const legend = h("figcaption");
  const values = series.flatMap((each) => each.values).filter((value) => value != null);
  const levels = roundLevels(Math.min(0, ...values), Math.max(leastTop, ...values));
  const width = () => plot.clientWidth - LEFT - RIGHT;
  const x = (value) => LEFT + (width() * (value - xs[0])) / (xs.at(-1) - xs[0] || 1);
  const y = (value) =>
    TOP + ((height - TOP - BOTTOM) * (levels.at(-1) - value)) / (levels.at(-1) - levels[0]);
  const upright = (at) => `M${x(at)} ${TOP}V${height - BOTTOM}`;
  const cursor = svg("path", { stroke: "#8d9ba6" });
  let at = xs.findLastIndex((_, index) => series.some((each) => each.values[index] != null));

  function draw() {
    const grid = levels.map((level) => [
      svg("path", { d: `M${LEFT} ${y(level)}h${width()}`, stroke: level ? "#e8edf0" : "#c4ced5" }),
      svg("text", { x: LEFT - 8, y: y(level) + 4, "text-anchor": "end" }, showY(level)),
    ]);
    const every = Math.ceil(xs.length / Math.max(width() / 64, 1));
    const ticks = xs
      .filter((_, index) => index % every === 0)
      .map((value) =>
        svg("text", { x: x(value), y: height - 5, "text-anchor": "middle" }, showX(value)),
      );
    fill(plot, grid, ticks, mark && markLine(), cursor, series.map(line));
  }

  function markLine() {
    const place = Math.min(Math.max(mark.x, xs[0]), xs.at(-1));
    const anchor = x(place) > LEFT + width() / 2 ? "end" : "start";
    return [
      svg("path", { d: upright(place), stroke: "#16242f", "stroke-dasharray": "3 3" }),
      svg("text", { x: x(place), y: TOP - 6, "text-anchor": anchor }, mark.label),
    ];
  }

  function line({ values }, index) {
    const every = Math.ceil(xs.length / MOST_MARKERS);
    const dots = [];
    let path = "";
    values.forEach((value, step) => {
      if (value == null) return;
      const [starts, ends] = [values[step - 1] == null, values[step + 1] == null];
      path += `${starts ? "M" : "L"}${x(xs[step])} ${y(value)}`;
      if (ends || (series.length > 1 && (step + index) % every === 0)) {
        dots.push(marker(index, x(xs[step]), y(value), 3.4));
      }
    });
    return [stroke(path, index), dots];
  }

  function read(index) {
    at = Math.min(Math.max(index, 0), xs.length - 1);
    const entries = series.map(({ name, values }, line) =>
      h(
        "span",
        svg("svg", { width: 28, height: 10 }, stroke("M0 5H28", line), marker(line, 14, 5, 3.6)),
        `${name} `,
        h("strong", showY(values[at])),
      ),
    );
    fill(legend, h("span.muted", showX(xs[at])), entries);
  }

  function point(index) {
    read(index);
    cursor.setAttribute("d", upright(xs[at]));
  }

  plot.addEventListener("pointermove", ({ clientX }) => {
    const gaps = xs.map((value) => Math.abs(x(value) + plot.getBoundingClientRect().x - clientX));
    point(gaps.indexOf(Math.min(...gaps)));
  });
  plot.addEventListener("keydown", ({ key }) =>
    point(at + ({ ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0)),
  );
  const chart = h("figure.chart", plot, legend);
  onResize(chart, draw);
  read(at);
  return chart;
}

const stroke = (d, index) =>
  svg("path", {
    d,
    fill: "none",
    stroke: colour(index),
    "stroke-width": 2,
    "stroke-linejoin": "round",
    "stroke-dasharray": dash(index),
  });

/** A few round values that span a range. */
function roundLevels(low, high) {
  const rough = (high - low || 1) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}
