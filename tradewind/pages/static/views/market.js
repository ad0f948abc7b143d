// The market: the map, the latest alerts, movers and submarkets.

import { download, get } from "../api.js";
import { live } from "../live.js";
import { alertFeed, brandFinder, heading, loading, page } from "../page.js";
import { card, empty } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { count } from "../parts/format.js";
import { MarketMap } from "../parts/map.js";
import { aboutMap, isNotice, marketFigures, moversCard, submarketsCard } from "../parts/market.js";

const ROWS_SHOWN = 8;
// Redrawing the map costs the server up to seconds, so it is asked for less often than the counts.
const MAP_SECONDS = 30;

export function marketView({ signal }) {
  const [counts, mapHolder, latest, tables] = [h(".stack"), loading(), h(".stack"), h(".columns")];
  const frames = new Map();
  const drawn = new MarketMap({
    async placesOn(date) {
      if (!frames.has(date)) frames.set(date, (await get("map", { date })).points);
      return frames.get(date);
    },
    describe: ({ brand }) => h("strong", page.brand({ brand, name: "Open the brand's page →" })),
  });
  const about = h("span");
  const mapCard = card({ title: "Market map", about, action: page.csv("brands") }, drawn.element);
  let [market, fetched] = [null, 0];

  async function load() {
    const [status, { alerts }] = await Promise.all([get("status"), get("alerts")]);
    const isStale = Date.now() - fetched > 1000 * MAP_SECONDS;
    if (!market?.map.points.length || isStale) {
      const [map, { movers }] = await Promise.all([get("map"), get("movers", { k: ROWS_SHOWN })]);
      [market, fetched] = [{ map, movers }, Date.now()];
    }
    return { status, alerts: alerts.filter((alert) => !alert.muted).reverse(), ...market };
  }

  let before = {};
  live(signal, 3, load, async (now) => {
    const { status, alerts, map, movers } = now;
    const earlier = before;
    const changed = (...parts) =>
      parts.some((part) => JSON.stringify(now[part]) !== JSON.stringify(earlier[part]));
    const open = alerts.filter((alert) => !alert.acknowledged).length;
    before = now;
    fill(counts, marketFigures(status, map, ["Open alerts", count(open)]));
    if (!map.points.length) return fill(mapHolder, firstSteps(status));
    about.textContent = aboutMap(status, map);
    if (!mapCard.isConnected) fill(mapHolder, mapCard);
    if (changed("alerts", "map")) fill(latest, latestCard(alerts));
    if (changed("map", "movers"))
      fill(tables, moversCard(movers, page), submarketsCard(map, page, ROWS_SHOWN));
    if (changed("map")) frames.clear();
    if (changed("map", "alerts"))
      await drawn.show(
        map,
        alerts.filter((alert) => !isNotice(alert)),
      );
  });

  const report = h("button.primary", "Download report", { onclick: () => download("report") });
  const top = heading(
    "Market",
    "Who competes with whom, as told by their customers.",
    brandFinder(),
    report,
  );
  return [top, counts, mapHolder, latest, tables];
}

function latestCard(alerts) {
  const shifts = alerts.filter((alert) => !isNotice(alert));
  return card(
    { title: "Latest shifts", action: h("a.button.small", { href: "#/alerts" }, "All alerts") },
    shifts.length ? alertFeed(shifts) : empty("No brand has shifted."),
  );
}

function firstSteps({ events }) {
  const about = events
    ? "The map appears once several brands share customers. Events need a brand, or a catalogue that gives one. Without brands, set market_level to category or item."
    : "Import an export of your orders, and this page fills in by itself.";
  const commands = "tradewind ingest orders.csv\ntradewind catalogue items products.csv";
  return card({ title: events ? "No map yet" : "No events yet", about }, h("pre", commands));
}
