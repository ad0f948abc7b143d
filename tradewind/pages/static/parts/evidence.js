// An alert's evidence, frozen when it was raised, as charts and a table.

import { bars, meter, table } from "./blocks.js";
import { h } from "./dom.js";
import { count, day, decimal, percent, sentenceCase, shortDay, signed } from "./format.js";
import { lineChart } from "./lines.js";
import { isNotice } from "./market.js";

const MOST_NAMED = 12;
const change = (value) => signed(value, percent);
const chance = (p) => (p < 1e-6 ? "Under 1 in a million" : `1 in ${count(1 / p)}`);

const FACTS = {
  since: ["Began about", day],
  reference_since: ["Earliest day compared", day],
  days: ["Days of evidence", count],
  visits: ["Visits", count],
  expected_visits: ["Visits expected", count],
  customers: ["Customers", count],
  share_before: ["Shared with the partner, before", percent],
  share_after: ["Shared with the partner, after", percent],
  market_share: ["The partner's share of the market", percent],
  similarity_before: ["Similarity to the partner, before", decimal],
  similarity_after: ["Similarity to the partner, after", decimal],
  volume_change: ["Change in visits", change],
  new_change: ["Change in visits by new customers", change],
  loyal_change: ["Change in visits by regulars", change],
  p_value: ["Chance of this on a quiet day", chance],
};
const FOR_PROGRAMS = ["until", "test", "z"];
// A title, the keys of an earlier and a later value, their labels, and how they read.
const CONTRASTS = [
  ["Customers shared with the partner", "share_before", "share_after", "Before", "After", percent],
  ["Visits", "expected_visits", "visits", "Expected", "Seen", count],
  ["Visits a day", "usual", "visits", "Usual", "Seen", count],
  ["Accuracy", "before", "after", "Before", "After", (value) => decimal(value, 3)],
];

const titled = (title, content) => h(".stack.tight", h("h3", title), content);

export const alertTags = (alert) => [
  h(isNotice(alert) ? "span.tag" : "span.tag.warn", sentenceCase(alert.kind)),
  h("span.muted", day(alert.time)),
];

/** Similarity over time to some brands; nothing while there is too little history. */
export function trendChart({ dates, trends }, mark, height) {
  if (dates.length < 2 || !trends.length) return null;
  return lineChart({
    label: "Similarity over time",
    xs: dates.map(Date.parse),
    series: trends.map((trend) => ({ name: trend.name, values: trend.similarities })),
    showX: shortDay,
    showY: decimal,
    mark,
    height,
  });
}

/** Unlike the evidence, this goes on past the alert. */
export function alertTrend(alert, history) {
  const chart = trendChart(history, { x: Date.parse(alert.time), label: "Alert" }, 220);
  return chart && titled("The brand's similarity to others, by week", chart);
}

/** `trend` is one more chart. */
export function evidenceOf({ evidence }, page, trend) {
  const contrasts = CONTRASTS.filter(
    ([, old, now]) => evidence[old] != null && evidence[now] != null,
  );
  const charts = contrasts.map(([title, old, now, oldLabel, label, show]) => {
    const rows = [
      { label: oldLabel, value: evidence[old], earlier: true },
      { label, value: evidence[now] },
    ];
    return titled(title, bars(rows, show));
  });
  const neighbours = ["before", "after"].map((side) => {
    const rows = evidence[`neighbours_${side}`] ?? [];
    const Similarity = ({ similarity }) =>
      meter(similarity, decimal(similarity), side === "before");
    return (
      rows.length > 0 &&
      titled(`Nearest brands ${side}`, table(rows, { Brand: page.brand, Similarity }))
    );
  });
  const groups = evidence.sides ?? (evidence.brands ? [evidence.brands] : []);
  const named = groups.map((brands) =>
    titled(
      `${count(brands.length)} brands`,
      h(
        "p",
        brands.slice(0, MOST_NAMED).map((brand, at) => [at > 0 && ", ", page.brand({ brand })]),
        brands.length > MOST_NAMED && " and more",
      ),
    ),
  );
  const pictures = h(".stack.pictures", charts, trend);
  return h(
    ".stack",
    h(".columns", pictures, titled("The facts", facts(evidence))),
    h(".columns", neighbours, named),
  );
}

/** Keys that are not known here are still shown, under their own names. */
function facts(evidence) {
  const isPlain = (key) => typeof (evidence[key] ?? {}) !== "object" && !FOR_PROGRAMS.includes(key);
  const keys = [...new Set([...Object.keys(FACTS), ...Object.keys(evidence)])].filter(isPlain);
  const asGiven = (value) => value.toLocaleString("en-US");
  const columns = {
    Measure: (key) => FACTS[key]?.[0] ?? sentenceCase(key),
    "Value>": (key) => (FACTS[key]?.[1] ?? asGiven)(evidence[key]),
  };
  return table(keys, columns, "The sentence says it all.");
}
