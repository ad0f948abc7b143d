// The market's cards, which the dashboard and the report share.
// A `page` says how it shows a brand, {brand({brand, name})}, and offers a table, {csv(name)}.

import { card, figures, meter, table } from "./blocks.js";
import { h } from "./dom.js";
import { count, day, decimal, plural } from "./format.js";
import { symbol } from "./palette.js";

const LEADERS = 3;

export const isNotice = (alert) => ["volume", "data"].includes(alert.kind);

/** A submarket's name is "Category: Brand & Brand", or only the brands. */
export function nameParts({ name }) {
  const colon = name.indexOf(": ");
  return colon < 0 ? [null, name] : [name.slice(0, colon), name.slice(colon + 2)];
}

export const marketFigures = (status, map, ...more) =>
  figures(
    ["Brands", count(status.brands)],
    ["Submarkets", count(map.submarkets.length)],
    ["Customers", count(status.users)],
    ["Events", count(status.events)],
    ...more,
    ["Data up to", day(status.time)],
  );

export function aboutMap(status, map) {
  const some = map.points.length < status.brands;
  return (
    `${some ? `The ${count(map.points.length)} largest brands. ` : ""}` +
    "Brands lie close when they share customers, and size is audience. " +
    "A ring marks an alert, and an arrow where that brand came from."
  );
}

export function submarketsCard(map, page, most = Infinity) {
  const points = new Map(map.points.map((point) => [point.brand, point]));
  const total = map.submarkets.reduce((sum, each) => sum + each.customers, 0);
  const leaders = ({ brands }) =>
    brands
      .slice(0, LEADERS)
      .map((brand, index) => [index > 0 && ", ", page.brand(points.get(brand) ?? { brand })]);
  const columns = {
    Submarket: (each) => [
      h("strong", symbol(each.id), nameParts(each)[0] ?? each.name),
      h("small", leaders(each)),
    ],
    "Brands>": (each) => count(each.brands.length),
    "Share of audience": ({ customers }) =>
      meter(customers / map.submarkets[0].customers, `${decimal((100 * customers) / total, 0)}%`),
  };
  const cut = map.submarkets.length > most;
  const about = cut ? `The ${most} largest of ${plural(map.submarkets.length, "group")}` : "Groups";
  return card(
    {
      title: "Submarkets",
      about: `${about} of brands that share customers.`,
      action: page.csv("submarkets"),
    },
    table(map.submarkets.slice(0, most), columns, "Submarkets appear once brands share customers."),
  );
}

export function moversCard(movers, page) {
  const since = movers.length ? ` since ${day(movers[0].since)}` : "";
  const about = `Whose neighbours changed most${since}, allowing for size. A move with no alert may be chance.`;
  const columns = {
    Brand: (mover) => h("strong", page.brand(mover)),
    Direction: ({ toward, away_from }) => [
      ["Toward ", page.brand(toward)],
      h("small", "Away from ", page.brand(away_from)),
    ],
    Distance: ({ distance }) => meter(distance, decimal(distance)),
  };
  return card(
    { title: "Movers", about, action: page.csv("movers") },
    table(movers, columns, "Movers appear after about six weeks of events."),
  );
}
