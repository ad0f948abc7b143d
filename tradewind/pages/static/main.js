// The dashboard's frame: signing in, the navigation, and which view is shown.

import { get, isSignedIn, signIn, signOut } from "./api.js";
import { complain, live, problem } from "./live.js";
import { fill, h } from "./parts/dom.js";
import { count } from "./parts/format.js";
import { alertsView } from "./views/alerts.js";
import { brandView } from "./views/brand.js";
import { healthView } from "./views/health.js";
import { marketView } from "./views/market.js";
import { playgroundView } from "./views/playground.js";
import { regionsView } from "./views/regions.js";
import { valueView } from "./views/value.js";

// A view takes {signal, params, onAlerts} and returns its elements.
const VIEWS = new Map([
  ["market", ["Market", marketView]],
  ["alerts", ["Alerts", alertsView]],
  ["regions", ["Regions", regionsView]],
  ["playground", ["Playground", playgroundView]],
  ["value", ["Value", valueView]],
  ["health", ["Health", healthView]],
  ["brand", ["Brand", brandView]],
]);

const logo = () =>
  h(".logo", h("img", { src: "static/logo.svg", alt: "", width: 28, height: 28 }), "Tradewind");
const linkCode = () => location.hash.match(/^#signin=(.+)/)?.[1];

function showDashboard() {
  const main = h("main", { tabindex: -1 });
  const badge = h("span.tag.warn", { hidden: true, title: "Open alerts" });
  const source = h("p.source", { hidden: true });
  const link = ([name, [title]]) =>
    h("a", { href: `#/${name}` }, title, name === "alerts" && badge);
  const nav = h("nav", [...VIEWS].filter(([name]) => name !== "brand").map(link));
  const tools = h(".row", h("button.small", "Sign out", { onclick: signOut }));
  document.body.replaceChildren(h("header.masthead", logo(), nav, tools), source, main, problem);

  const always = new AbortController().signal;
  const openAlerts = async () => (await get("alerts", { open: true })).alerts.length;
  const onAlerts = live(always, 5, openAlerts, (open) => {
    [badge.textContent, badge.hidden] = [count(open), !open];
  });
  live(
    always,
    600,
    () => get("about"),
    (about) => {
      [source.textContent, source.hidden] = [about.source, !about.source];
    },
  );

  let shown;
  function route() {
    const [path, query] = location.hash.slice(2).split("?");
    const name = VIEWS.has(path) ? path : "market";
    const [title, view] = VIEWS.get(name);
    shown?.abort();
    shown = new AbortController();
    for (const each of nav.children) {
      each.ariaCurrent = each.hash === `#/${name === "brand" ? "market" : name}` ? "page" : null;
    }
    document.title = `${title} · Tradewind`;
    main.replaceChildren();
    fill(main, view({ signal: shown.signal, params: new URLSearchParams(query), onAlerts }));
  }
  addEventListener("hashchange", () => {
    route();
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  route();
}

function showSignIn(fault) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const notice = h("p.notice", { role: "alert", hidden: !fault }, fault);
  async function onsubmit(event) {
    event.preventDefault();
    await signIn(key.value.trim()).then(showDashboard, (error) => {
      [notice.textContent, notice.hidden] = [error.message, false];
    });
  }
  const form = h(
    "form.card.stack",
    { onsubmit },
    logo(),
    h("h1", "Sign in"),
    h("label.field", "Secret key", key),
    notice,
    h("button.primary", "Sign in"),
    h(
      "p.muted",
      h("code", "tradewind key"),
      " prints the key, and ",
      h("code", "tradewind dashboard"),
      " a link that needs none.",
    ),
  );
  fill(document.body, h("main.sign-in", form));
  key.focus();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason);
});
addEventListener("hashchange", () => linkCode() && location.reload());

let fault;
const code = linkCode();
if (code) {
  history.replaceState(null, "", location.pathname);
  await signIn(code).catch((error) => (fault = error.message));
}
if (isSignedIn()) showDashboard();
else showSignIn(fault);
