// What the dashboard's views share.

import { download, get } from "./api.js";
import { h } from "./parts/dom.js";
import { alertTags } from "./parts/evidence.js";
import { searchBox } from "./parts/search.js";

export const address = (view, params) => `#/${view}?${new URLSearchParams(params)}`;

export const page = {
  brand: ({ brand, name }) => h("a", { href: address("brand", { id: brand }) }, name ?? brand),
  csv: (table, params) =>
    h("button.small", "CSV", {
      "aria-label": `Download ${table} as CSV`,
      onclick: () => download("export", { table, ...params }),
    }),
};

export const heading = (title, about, ...tools) =>
  h(
    ".heading.row.apart",
    h("", h("h1", title), h("p.muted", about)),
    tools.length > 0 && h(".row", tools),
  );

export const loading = () => h(".stack", h("p.empty", "Loading…"));

export const finder = (label, what, choose) =>
  searchBox(label, async (q) => (await get(`${what}/search`, { q, k: 8 })).matches, choose);

export const brandFinder = () =>
  finder("Go to a brand", "brands", ({ id }) => (location.hash = address("brand", { id })));

export function alertFeed(alerts) {
  const entry = (alert) =>
    h(
      "a",
      { href: address("alerts", { id: alert.id }) },
      h(".row", alertTags(alert)),
      h("p", alert.summary),
    );
  return h(".feed", alerts.slice(0, 3).map(entry));
}
