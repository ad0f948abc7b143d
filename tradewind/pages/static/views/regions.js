// Region segments, and what sets each apart.

import { get } from "../api.js";
import { live } from "../live.js";
import { heading, loading, page } from "../page.js";
import { card, empty, meter, table } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { count, decimal, percent, plural } from "../parts/format.js";
import { lineChart } from "../parts/lines.js";
import { symbol } from "../parts/palette.js";

const NAMED = 10;
const share = (value) => percent(value, value < 0.01 ? 2 : 1);

export function regionsView({ signal }) {
  const content = loading();
  live(
    signal,
    60,
    () => get("segments"),
    (found) => {
      if (!found.k)
        return fill(
          content,
          empty("Give events a ", h("code", "region"), ", and regions are grouped here."),
        );
      fill(
        content,
        found.notes.map((note) => h("p.muted", note)),
        h(".columns", found.segments.map(segmentCard), found.elbow.length > 1 && elbowCard(found)),
      );
    },
  );
  return [
    heading(
      "Regions",
      "Regions, grouped by the mix of brands that they buy.",
      page.csv("segments"),
    ),
    content,
  ];
}

function segmentCard({ label, name, size, markets, traits }) {
  const most = Math.max(...traits.flatMap((trait) => [trait.value, trait.overall]));
  const columns = {
    "Share of events": (trait) => trait.column,
    Here: ({ value }) => meter(value / most, share(value)),
    Everywhere: ({ overall }) => meter(overall / most, share(overall), true),
    "Ratio>": ({ value, overall }) => h("strong", `${decimal(value / overall, 1)}×`),
  };
  const rest = size > NAMED && h("span.muted", `and ${count(size - NAMED)} more`);
  return card(
    {
      title: [symbol(label), name],
      about: `${plural(size, "region")}${size > 1 ? ", the most typical first" : ""}`,
    },
    h(
      ".row",
      markets.slice(0, NAMED).map((market) => h("span.tag", market)),
      rest,
    ),
    traits.length > 0 && table(traits, columns),
  );
}

const elbowCard = ({ k, elbow }) =>
  card(
    {
      title: `Why ${plural(k, "segment")}`,
      about: "The number is taken at the elbow of this curve.",
    },
    lineChart({
      label: "Variation left within segments, by their number",
      xs: elbow.map((point) => point.k),
      series: [
        {
          name: "Variation left",
          values: elbow.map((point) => point.inertia / (elbow[0].inertia || 1)),
        },
      ],
      showX: (value) => `k = ${value}`,
      showY: percent,
      mark: { x: k, label: "Chosen" },
      height: 180,
    }),
  );
