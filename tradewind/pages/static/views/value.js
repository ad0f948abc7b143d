// Proof of value: shoppers who saw recommendations, beside those who saw best sellers.

import { get } from "../api.js";
import { live } from "../live.js";
import { heading, loading } from "../page.js";
import { card, empty, range, table } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { count, decimal, percent, signed } from "../parts/format.js";

const FEWEST_SHOPPERS = 100; // in each group, for an interval to mean what it says
const share = (value) => percent(value, 1);
const points = (value) => `${decimal(100 * value, 1)} points`;
const RATES = [
  ["click_rate", "Click rate", "Clicks for each list shown.", share, points],
  ["conversion", "Conversion", "The share of shoppers who bought anything.", share, points],
  [
    "revenue_per_shopper",
    "Revenue per shopper",
    "All spent since a first list, less returns.",
    decimal,
    decimal,
  ],
];
const TOTALS = [
  ["shoppers", "Shoppers shown a list", count],
  ["impressions", "Lists shown", count],
  ["clicks", "Clicks", count],
  ["carts", "Carts that cite a list", count],
  ["purchases", "Purchases that cite a list", count],
  ["cited_revenue", "Revenue that cites a list", decimal],
  ["revenue", "All revenue", decimal],
];
const SIMULATED =
  "These shoppers are simulated, by a rule that favours brands they know. The figures show how this page reads, and prove nothing.";

export function valueView({ signal }) {
  const [results, setUp] = [loading(), h(".stack")];
  const load = () => Promise.all([get("outcomes"), get("about")]);
  live(signal, 5, load, ([outcomes, about]) => {
    if (!setUp.children.length) fill(setUp, widgetCard(about));
    if (!outcomes.recommended.shoppers && !outcomes.holdout.shoppers) {
      return fill(
        results,
        empty("No list has been shown to a shopper yet. The widget reports that by itself."),
        noHoldout(outcomes),
      );
    }
    fill(
      results,
      about.simulated && h("p.notice", SIMULATED),
      noHoldout(outcomes),
      h(
        ".columns.narrow",
        RATES.map((rate) => rateCard(outcomes, ...rate)),
      ),
      totalsCard(outcomes),
    );
  });
  return [
    heading("Proof of value", "Do recommendations sell more than a list of best sellers?"),
    results,
    setUp,
  ];
}

const noHoldout = ({ holdout_share }) =>
  !holdout_share &&
  h(
    "p.notice",
    "There is no hold-out group to compare with. Set ",
    h("code", "holdout = 0.1"),
    " to keep one.",
  );

function rateCard(outcomes, rate, title, about, show, showGap) {
  const groups = [
    ["Recommendations", outcomes.recommended[rate]],
    ["Best sellers", outcomes.holdout[rate]],
  ];
  const most = Math.max(...groups.map(([, found]) => found?.high ?? 0));
  const row = ([name, found], index) => {
    if (!found) return null;
    const dots = index ? [null, found.value / most] : [found.value / most];
    return h(
      "",
      h(".row.apart", name, h("strong", show(found.value))),
      range(found.low / most, found.high / most, ...dots),
      h("small", `95% interval: ${show(found.low)} to ${show(found.high)}`),
    );
  };
  const gap = outcomes.differences[rate];
  const isEnough =
    Math.min(outcomes.recommended.shoppers, outcomes.holdout.shoppers) >= FEWEST_SHOPPERS;
  const difference =
    gap &&
    h(
      "",
      h(".row", h("span.verdict", signed(gap.value, showGap)), verdict(gap, isEnough)),
      h("small", `95% interval: ${signed(gap.low, showGap)} to ${signed(gap.high, showGap)}`),
    );
  return card({ title, about }, difference, groups.map(row));
}

function verdict({ low, high }, isEnough) {
  if (!isEnough) return h("span.tag", "Too few shoppers");
  if (low > 0) return h("span.tag.accent", "▲ Better");
  return high < 0 ? h("span.tag.warn", "▼ Worse") : h("span.tag", "Not yet clear");
}

function totalsCard({ recommended, holdout, holdout_share }) {
  const columns = {
    Measure: ([, label]) => label,
    "Recommendations>": ([key, , show]) => show(recommended[key]),
    "Best sellers>": ([key, , show]) => show(holdout[key]),
  };
  const about = `The hold-out group is a stable ${percent(holdout_share)} of shoppers, so compare the rates and not these totals.`;
  return card({ title: "Totals", about: holdout_share ? about : null }, table(TOTALS, columns));
}

function widgetCard({ publishable_key, allowed_origins }) {
  const snippet =
    `<script src="${new URL("widget.js", location.href)}" data-key="${publishable_key}" async></script>\n` +
    '<tradewind-list heading="Picked for you"></tradewind-list>';
  const origins = allowed_origins.length
    ? `It works on ${allowed_origins.join(", ")}.`
    : [
        "No site may use it yet: start the server with ",
        h("code", "--allow-origin https://your.shop"),
        ".",
      ];
  return card(
    {
      title: "Put a list on your shop",
      about: "Paste this into any page. Its key is safe to publish.",
    },
    h("pre", snippet),
    h("p.muted", origins),
  );
}
