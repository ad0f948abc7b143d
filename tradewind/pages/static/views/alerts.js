// Alerts, with their evidence and what people decide about them.

import { get, post, remove } from "../api.js";
import { live } from "../live.js";
import { heading, loading, page } from "../page.js";
import { card, empty, table } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { alertTags, alertTrend, evidenceOf } from "../parts/evidence.js";
import { count, day } from "../parts/format.js";
import { isNotice } from "../parts/market.js";

const [PAGE, MUTE_DAYS] = [20, 30];
const FILTERS = {
  Open: (alert) => !alert.acknowledged && !alert.muted,
  Shifts: (alert) => !isNotice(alert),
  Notices: isNotice,
  Watched: (alert) => alert.watch_lists.length > 0,
  All: () => true,
};

export function alertsView({ signal, params, onAlerts }) {
  const [filters, list, muted] = [
    h(".row", { role: "group", "aria-label": "Filter" }),
    loading(),
    h(".stack"),
  ];
  const cards = new Map(); // kept, so that an update spares open evidence and half-typed notes
  const wanted = params.get("id");
  let [filter, most, alerts] = [wanted ? "All" : "Open", PAGE, []];
  const act = (request) => request.then(() => Promise.all([refresh(), onAlerts()]));

  function draw() {
    const chip = ([name, passes]) =>
      h("button.chip.small", `${name} ${count(alerts.filter(passes).length)}`, {
        "aria-pressed": String(name === filter),
        onclick: () => (([filter, most] = [name, PAGE]), draw()),
      });
    fill(filters, Object.entries(FILTERS).map(chip));
    const passing = alerts.filter(FILTERS[filter]);
    const shown = passing.slice(0, most).map((alert, index) => {
      if (!cards.has(alert.id)) cards.set(alert.id, alertCard(alert, index === 0, act));
      return cards.get(alert.id)(alert);
    });
    const more = h("button", "Show more", { onclick: () => ((most += PAGE), draw()) });
    const none = alerts.length
      ? "No alerts here."
      : "No alerts so far. Monitoring begins after some weeks of events.";
    fill(list, shown, passing.length > most && more, !passing.length && empty(none));
  }

  const refresh = live(
    signal,
    5,
    () => Promise.all([get("alerts"), get("mutes")]),
    ([found, { mutes }]) => {
      alerts = found.alerts.toReversed().sort((a, b) => (b.id === wanted) - (a.id === wanted));
      draw();
      fill(muted, mutes.length > 0 && mutesCard(mutes, act));
    },
  );
  const about = "Shifts in who shops with whom, and notices about volume and the feed.";
  return [heading("Alerts", about, page.csv("alerts")), filters, list, muted];
}

/** Returns a function that brings the card up to date with the alert's review. */
function alertCard(alert, open, act) {
  const [tags, actions] = [h(".row"), h(".stack.tight")];
  const trend = h(".stack");
  const details = h("details", { open }, h("summary", "Evidence"), evidenceOf(alert, page, trend));
  const ontoggle = async () =>
    fill(trend, alertTrend(alert, await get("alerts/trends", { id: alert.id })));
  details.addEventListener("toggle", ontoggle, { once: true });
  const element = h(
    "article.alert.card.stack",
    h(".stack.tight", tags, h("p.sentence", alert.summary)),
    details,
    actions,
  );
  let drawn;
  return (reviewed) => {
    const { acknowledged, muted, note, deliveries } = reviewed;
    const state = JSON.stringify([acknowledged, muted]);
    const sent = deliveries.map((each) =>
      h("span.tag", { title: each.fault }, `${each.webhook}: ${each.state}`),
    );
    const done = acknowledged && h("span.tag.accent", `✓ Acknowledged ${day(acknowledged)}`);
    fill(tags, alertTags(alert), done, muted && h("span.tag", "Muted"), sent);
    if (state !== drawn)
      fill(actions, note && h("p.muted", `Note: ${note}`), decisions(reviewed, act));
    drawn = state;
    return element;
  };
}

function decisions({ id, kind, brands: [brand], acknowledged, muted }, act) {
  const note = h("input", {
    placeholder: "Note (optional)",
    "aria-label": "Note",
    maxlength: 2000,
  });
  function onsubmit(event) {
    event.preventDefault();
    act(
      acknowledged
        ? remove("alerts/acknowledge", { id })
        : post("alerts/acknowledge", { id, note: note.value }),
    );
  }
  const onclick = () => act(post("mutes", { ...(brand ? { brand } : { kind }), days: MUTE_DAYS }));
  return h(
    "form.row",
    { onsubmit },
    acknowledged ? h("button", "Reopen") : [note, h("button.primary", "Acknowledge")],
    !muted &&
      h(
        "button",
        { type: "button", onclick },
        `Mute this ${brand ? "brand" : "kind"} for ${MUTE_DAYS} days`,
      ),
    brand && page.brand({ brand, name: "Open the brand's page →" }),
  );
}

function mutesCard(mutes, act) {
  const columns = {
    Brand: ({ brand }) => (brand ? page.brand({ brand }) : "Any"),
    Kind: ({ kind }) => kind ?? "Any",
    Until: ({ until }) => (until ? day(until) : "Lifted"),
    "Action>": ({ brand, kind }) =>
      h("button.small", "Unmute", { onclick: () => act(remove("mutes", { brand, kind })) }),
  };
  return card(
    { title: "Mutes", about: "Muted alerts are kept, but not sent." },
    table(mutes, columns),
  );
}
