// The pieces that pages are made of: cards, figures, tables and bars.

import { h } from "./dom.js";

export const empty = (...words) => h("p.empty", words);

export const card = ({ title, about, action }, ...content) =>
  h(
    "section.card.stack",
    h("header", h("", h("h2", title), about && h("p", about)), action),
    content,
  );

/** Each figure is [label, value, note]. */
export const figures = (...all) =>
  h(
    "dl.figures",
    all.map(([label, value, note]) =>
      h("", h("dt", label), h("dd", value, note && h("small", note))),
    ),
  );

/** `columns` maps a heading to its cell. A heading that ends in > is aligned right. */
export function table(rows, columns, ifEmpty) {
  if (!rows.length) return empty(ifEmpty);
  const line = (tag, content) =>
    h(
      "tr",
      Object.keys(columns).map((name) =>
        h(name.endsWith(">") ? `${tag}.number` : tag, content(name)),
      ),
    );
  const head = line("th", (name) => name.replace(/>$/, ""));
  const body = rows.map((row) => line("td", (name) => columns[name](row)));
  return h(".scrolls", h("table", h("thead", head), h("tbody", body)));
}

const along = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;

export const meter = (share, text, earlier = false) =>
  h(
    "span.meter",
    h("span", text),
    h("span.track", h(earlier ? "i.earlier" : "i", { style: { width: along(share) } })),
  );

/** Labelled bars on one scale, which for shares ends at 1. Each row is {label, value, earlier}. */
export function bars(rows, show) {
  const most = Math.max(1, ...rows.map((row) => row.value));
  const bar = ({ label, value, earlier }) =>
    h("", h("small", label), meter(value / most, show(value), earlier));
  return h(".bars.stack.tight", rows.map(bar));
}

/** A span of a scale from 0 to 1, with a filled dot and perhaps a hollow, earlier one. */
export function range(from, to, dot, earlierDot) {
  const [left, right] = [along(Math.min(from, to)), along(1 - Math.max(from, to))];
  const mark = (name, at) => at != null && h(name, { style: { left: along(at) } });
  return h(
    "span.track.range",
    h("i", { style: { left, right } }),
    mark("b.earlier", earlierDot),
    mark("b", dot),
  );
}
