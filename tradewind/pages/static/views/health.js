// Health: event rate, lag, latency, rejects and live accuracy.

import { get } from "../api.js";
import { live } from "../live.js";
import { heading, loading } from "../page.js";
import { card, empty, figures, table } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { clock, count, decimal } from "../parts/format.js";
import { lineChart } from "../parts/lines.js";

const rate = (value) => decimal(value, value % 1 && value < 100 ? 1 : 0);
const score = (value) => decimal(value, 3);
// A title, what it shows, the lines by their fields in a sample, and how values read.
const CHARTS = [
  [
    "Traffic",
    "How many each second.",
    { events_per_second: "Events", lists_per_second: "Lists", rejected_per_second: "Rejects" },
    rate,
  ],
  [
    "Latency",
    "Milliseconds to answer with a list.",
    { median_ms: "Median", p99_ms: "99th percentile" },
    rate,
  ],
  [
    "Live accuracy",
    "NDCG@10 on recent visits, each tested before it was learned.",
    { accuracy: "Accuracy" },
    score,
  ],
  ["Lag", "Records waiting in Kafka.", { lag: "Records" }, rate],
];

export function healthView({ signal }) {
  const [about, content] = [h("span"), loading()];
  live(
    signal,
    2,
    () => get("health"),
    (health) => {
      const { mode, unready, samples, status } = health;
      const now = samples.at(-1) ?? {};
      const timed = samples.findLast((sample) => sample.p99_ms != null);
      const isKafka = mode === "kafka";
      about.textContent = `${isKafka ? "Kafka" : "Embedded"} mode, up for ${duration(health.uptime_seconds)}. Charts show the last ten minutes.`;
      fill(
        content,
        unready && h("p.notice", unready),
        figures(
          ["State", unready ? "Not ready" : "Ready"],
          ["Events a second", rate(now.events_per_second)],
          [
            "Lag",
            isKafka ? count(now.lag) : "None",
            isKafka ? "records" : "No queue when embedded",
          ],
          ["Latency", timed ? `${decimal(timed.p99_ms, 1)} ms` : "–", "99th percentile"],
          ["Rejects", count(health.rejected), "since the start"],
          ["Live accuracy", score(status.accuracy), "NDCG@10"],
        ),
        h(
          ".columns",
          CHARTS.slice(0, isKafka ? 4 : 3).map((chart) => chartCard(samples, ...chart)),
          reasonsCard(health),
        ),
      );
    },
  );
  return [heading("Health", about), content];
}

function chartCard(samples, title, about, lines, showY) {
  const series = Object.entries(lines).map(([field, name]) => ({
    name,
    values: samples.map((each) => each[field]),
  }));
  if (samples.length < 2 || series[0].values.every((value) => value == null)) {
    return card({ title, about }, empty("Nothing has been measured yet."));
  }
  const xs = samples.map((sample) => Date.parse(sample.time));
  const leastTop = showY === rate ? 1 : 0;
  return card(
    { title, about },
    lineChart({ label: title, xs, series, showX: clock, showY, height: 170, leastTop }),
  );
}

function reasonsCard({ reasons }) {
  const rows = Object.entries(reasons).sort((a, b) => b[1] - a[1]);
  return card(
    { title: "Rejected or skipped", about: "Events sent to this process over HTTP, by reason." },
    table(
      rows,
      { Reason: ([reason]) => reason, "Events>": ([, events]) => count(events) },
      "None.",
    ),
  );
}

function duration(seconds) {
  const units = [
    ["days", 86_400],
    ["hours", 3600],
    ["minutes", 60],
  ];
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) ?? ["seconds", 1];
  return `${count(seconds / size)} ${unit}`;
}
