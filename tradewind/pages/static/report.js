// Draws the report from the data in its own file.

import { card, empty, table } from "./parts/blocks.js";
import { fill, h } from "./parts/dom.js";
import { alertTags, alertTrend, evidenceOf } from "./parts/evidence.js";
import { count, day } from "./parts/format.js";
import { MarketMap } from "./parts/map.js";
import { aboutMap, marketFigures, moversCard, submarketsCard } from "./parts/market.js";

const MOST_OPEN = 3;
const content = JSON.parse(document.getElementById("content").textContent);
const { status, map, frames, shifts, notices, since } = content;
const names = new Map(map.points.map(({ brand, name }) => [brand, name]));
const page = {
  brand: ({ brand, name }) => name ?? names.get(brand) ?? brand,
  csv: (name) =>
    h("a.button.small", "CSV", {
      href: content.exports[name],
      download: `${name}.csv`,
      "aria-label": `Download ${name} as CSV`,
    }),
};

function mapCard() {
  const heading = { title: "Market map", about: aboutMap(status, map), action: page.csv("brands") };
  if (!map.points.length) return card(heading, empty("There are too few events for a map."));
  const drawn = new MarketMap({
    placesOn: (date) => frames[date].map(([brand, x, y]) => ({ brand, x, y })),
  });
  drawn.show({ ...map, dates: Object.keys(frames).sort() }, shifts);
  return card(heading, drawn.element);
}

function alertsCard() {
  const shown = shifts.length + notices.length;
  const some =
    shown < content.alert_count ? ` These are ${shown} of ${count(content.alert_count)}.` : "";
  const about = `What the monitor found${since ? ` since ${day(since)}` : ""}, latest first.${some}`;
  const shift = (alert, index) =>
    h(
      "article.alert.card.stack.tight",
      h(".row", alertTags(alert)),
      h("p.sentence", alert.summary),
      h(
        "details",
        { open: index < MOST_OPEN },
        h("summary", "Evidence"),
        evidenceOf(alert, page, alertTrend(alert, content.trends[index])),
      ),
    );
  return card(
    { title: "Alerts", about, action: page.csv("alerts") },
    shifts.length ? shifts.map(shift) : empty("No brand has shifted."),
    notices.length > 0 &&
      table(notices, { Notice: (each) => each.summary, "Date>": (each) => day(each.time) }),
  );
}

fill(
  document.querySelector("main"),
  marketFigures(status, map, ["Alerts", count(content.alert_count)]),
  mapCard(),
  alertsCard(),
  h(".columns", moversCard(content.movers, page), submarketsCard(map, page)),
);
