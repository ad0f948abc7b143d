// An alert's evidence, frozen when it was raised, as charts and a table.

import { bars, meter, table } from "./blocks.js";
import { h } from "./dom.js";
import { count, day, decimal, percent, sentenceCase, signed } from "./format.js";
import { isNotice } from "./market.js";

const MOST_NAMED = 12;
const change = (value) => signed(value, percent);
const chance = (p) => (p < 1e-6 ? "Under 1 in a million" : `1 in ${count(1 / p)}`);

const FACTS = {
  since: ["Began about", day],
  reference_since: ["Compared with the time since", day],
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
  p_value: ["Chance of this in a quiet market", chance],
};
const FOR_PROGRAMS = ["until", "test", "z"];
// A title, the keys of an earlier and a later value, their labels, and how they read.
const CONTRASTS = [
  ["Customers shared with the partner", "share_before", "share_after", "Before", "After", percent],
  ["Similarity to the partner", "similarity_before", "similarity_after", "Before", "After", decimal],
  ["Visits", "expected_visits", "visits", "Expected", "Seen", count],
  ["Visits a day", "usual", "visits", "Usual", "Seen", count],
  ["Accuracy", "before", "after", "Before", "After", (value) => decimal(value, 3)],
];

export const titled = (title, content) => h(".stack.tight", h("h3", title), content);

export const alertTags = (alert) => [
  h(isNotice(alert) ? "span.tag" : "span.tag.warn", sentenceCase(alert.kind)),
  h("span.muted", day(alert.time)),
];

/** `extra` is one more chart, to go first. */
export function evidenceOf({ evidence }, page, extra) {
  const contrasts = CONTRASTS.filter(([, old, now]) => evidence[old] != null && evidence[now] != null);
  const charts = contrasts.map(([title, old, now, oldLabel, label, show]) => {
    const rows = [{ label: oldLabel, value: evidence[old], earlier: true }, { label, value: evidence[now] }];
    return titled(title, bars(rows, show, show === count ? undefined : 1));
  });
  const neighbours = ["before", "after"].map((side) => {
    const rows = evidence[`neighbours_${side}`] ?? [];
    const Similarity = ({ similarity }) => meter(similarity, decimal(similarity), side === "before");
    return rows.length > 0 && titled(`Nearest brands ${side}`, table(rows, { Brand: page.brand, Similarity }));
  });
  const groups = evidence.sides ?? (evidence.brands ? [evidence.brands] : []);
  const named = groups.map((brands) =>
    titled(
      `${count(brands.length)} brands`,
      h("p", brands.slice(0, MOST_NAMED).map((brand, at) => [at > 0 && ", ", page.brand({ brand })]),
        brands.length > MOST_NAMED && " and more"),
    ),
  );
  const pictures = h(".stack", extra, charts);
  return h(".columns", pictures, titled("The facts", facts(evidence)), neighbours, named);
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
