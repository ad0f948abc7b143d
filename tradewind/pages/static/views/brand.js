// One brand: its neighbours, their overlap, similarity over time, and before and after a date.

import { get, post, remove } from "../api.js";
import { live } from "../live.js";
import { alertFeed, brandFinder, heading, loading, page } from "../page.js";
import { card, empty, figures, meter, range, table } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { trendChart } from "../parts/evidence.js";
import { count, day, decimal, percent, sentenceCase, shortDay, signed } from "../parts/format.js";
import { isNotice } from "../parts/market.js";
import { symbol } from "../parts/palette.js";

const UNWATCHED = {
  "warming up": "Alerts begin after some weeks of history.",
  "too small": "It has too few visits to test.",
};

export function brandView({ signal, params }) {
  const brand = params.get("id") ?? "";
  const [title, about, top, rest] = [h("span", "Brand"), h("span"), loading(), h(".stack")];
  const [trends, changes] = [h(".stack"), h(".stack")];
  const watch = h("button", { hidden: true }, "Watch");
  const date = h("input", { type: "date", min: "1970-01-01", max: "9998-01-01" });
  const history = h(
    ".columns",
    { hidden: true },
    card(
      {
        title: "Similarity over time",
        about: "To its nearest brands of then and now, over four-week windows.",
      },
      trends,
    ),
    card(
      {
        title: "Before and after",
        about: "Similarity in the four weeks before (○) and after (●) a date.",
      },
      h("label.row", "Date", date),
      changes,
    ),
  );

  async function load() {
    const profile = await get("brands/profile", { brand }).catch((error) =>
      [400, 404].includes(error.status) ? null : Promise.reject(error),
    );
    if (!profile) return {};
    const [{ alerts }, { lists }] = await Promise.all([get("alerts", { brand }), get("watch")]);
    const shift = alerts.findLast((alert) => !isNotice(alert));
    const partners =
      shift?.brands[0] === brand ? await get("alerts/trends", { id: shift.id }) : null;
    if (partners?.dates.length === profile.dates.length) {
      const isMissing = (trend) => !profile.trends.some((other) => other.brand === trend.brand);
      profile.trends.push(...partners.trends.filter(isMissing));
    }
    const usual = shift?.evidence.since ?? profile.dates[profile.dates.length >> 1];
    if (document.activeElement !== date) date.value ||= usual?.slice(0, 10) ?? "";
    const comparison =
      date.value && date.checkValidity()
        ? await get("brands/compare", { brand, date: date.value })
        : null;
    return { profile, alerts, comparison, watched: lists.default?.includes(brand) ?? false };
  }

  const refresh = live(signal, 10, load, ({ profile, alerts, comparison, watched }) => {
    if (!profile) return fill(top, empty("There is no such brand."));
    title.textContent = profile.name;
    fill(
      about,
      profile.submarket == null
        ? profile.category
        : [symbol(profile.submarket), profile.submarket_name],
    );
    [watch.hidden, watch.textContent] = [false, watched ? "Stop watching" : "Watch"];
    watch.onclick = () =>
      (watched ? remove("watch", { brand }) : post("watch", { brand: [brand] })).then(refresh);
    fill(
      top,
      profileFigures(profile),
      alerts.length > 0 && card({ title: "Alerts" }, alertFeed(alerts.toReversed())),
    );
    const mark = comparison && { x: Date.parse(comparison.date), label: day(comparison.date) };
    history.hidden = false;
    fill(
      trends,
      trendChart(profile, mark, 340) ?? empty("This needs five weeks of steady visits."),
    );
    fill(changes, changesTable(comparison));
    fill(rest, neighboursCard(profile), profile.partnership_leads.length > 0 && leadsCard(profile));
  });
  date.addEventListener("change", refresh);
  return [heading(title, about, brandFinder(), watch), top, history, rest];
}

function profileFigures({ customers, visits_a_week, category, status, smallest_shift }) {
  const reach = UNWATCHED[status] ?? `A shift of ${count(100 * smallest_shift)} points would show.`;
  return figures(
    ["Customers", count(customers)],
    ["Visits a week", count(visits_a_week), "A visit is one customer's day."],
    ["Category", category ?? "–"],
    ["Monitoring", status === "watched" ? "Active" : sentenceCase(status), reach],
  );
}

function changesTable(comparison) {
  if (!comparison?.changes.length) return empty("The brand was not monitored around this date.");
  const { before, after, changes } = comparison;
  const period = (name, side) =>
    side
      ? `${name}: ${shortDay(side.start)} to ${shortDay(side.end)}, ${count(side.visits_a_week)} visits a week.`
      : `${name}: not monitored.`;
  const complete = changes.filter((row) => row.before != null && row.after != null);
  const known = complete.length ? complete : changes;
  const rows = known.length > 8 ? [...known.slice(0, 4), ...known.slice(-4)] : known;
  const low = Math.min(0, ...rows.flatMap((row) => [row.before, row.after]));
  const place = (value) => (value == null ? null : (value - low) / (1 - low));
  const columns = {
    Brand: page.brand,
    "○ to ●": ({ before, after }) =>
      range(place(before ?? after), place(after ?? before), place(after), place(before)),
    "Before>": (row) => decimal(row.before),
    "After>": (row) => decimal(row.after),
    "Change>": ({ before, after }) =>
      h("strong", signed(before == null || after == null ? null : after - before)),
  };
  return [table(rows, columns), h("small", period("Before", before), " ", period("After", after))];
}

const share = (value) => (value == null ? "–" : meter(value, percent(value)));
const named = (near) => [page.brand(near), h("small", near.category)];
const overlap = {
  Similarity: ({ similarity }) => meter(similarity, decimal(similarity)),
  "Shared customers>": (near) => count(near.shared_customers),
  "Of this brand's audience": (near) => share(near.share_of_ours),
  "Of theirs": (near) => share(near.share_of_theirs),
};

function neighboursCard({ brand, neighbours }) {
  const Relation = ({ relation }) =>
    h(relation === "rival" ? "span.tag.warn" : "span.tag", sentenceCase(relation));
  return card(
    {
      title: "Neighbours and audience overlap",
      about: "The brands whose customers are most like this one's.",
      action: page.csv("neighbours", { brand }),
    },
    table(
      neighbours,
      { Brand: named, Relation, ...overlap },
      "It has too few customers to have neighbours.",
    ),
  );
}

const leadsCard = ({ partnership_leads }) =>
  card(
    { title: "Partnership leads", about: "Brands in other categories with a like audience." },
    table(partnership_leads.slice(0, 5), { Brand: named, ...overlap }),
  );
