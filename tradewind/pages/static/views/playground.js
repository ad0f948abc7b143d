// Try the recommender: choose a customer or fill a cart, send an event, and see the list change.

import { get, post } from "../api.js";
import { live } from "../live.js";
import { finder, heading, loading } from "../page.js";
import { card, empty } from "../parts/blocks.js";
import { fill, h } from "../parts/dom.js";
import { decimal } from "../parts/format.js";

const ACTIONS = { view: ["View", "Viewed"], purchase: ["Buy", "Bought"] };
const newVisitor = () => `playground-${crypto.getRandomValues(new Uint32Array(1))[0].toString(16)}`;

export function playgroundView({ signal }) {
  let tester = newVisitor();
  const user = h("input", { value: tester, autocomplete: "off", maxlength: 300 });
  const newOnly = h("input", { type: "checkbox" });
  const [recent, held, list] = [h(".row"), h(".row"), loading()];
  const sent = h("strong", { role: "status" });
  const cart = new Map();
  let earlier = null; // the list as it was before the latest change
  let shown = [];

  const ask = () =>
    post("recommendations", {
      user: user.value,
      cart: [...cart.keys()],
      new_only: newOnly.checked,
    });

  async function load() {
    const { items, holdout } = await ask();
    if (!holdout || user.value !== tester) return { items, holdout, earlier };
    // A test visitor who is held out would make the recommender look deaf.
    user.value = tester = newVisitor();
    return load();
  }

  const refresh = live(signal, 5, load, ({ items, holdout }) => {
    shown = items.map(({ item }) => item);
    fill(
      list,
      holdout && h("p.notice", "This customer is in the hold-out group, and so sees best sellers."),
      items.length ? h("ol.offers", items.map(offer)) : empty("There is nothing to recommend yet."),
    );
  });

  function choose(id) {
    [user.value, earlier, sent.textContent] = [id, null, ""];
    refresh();
  }

  function changeCart(change) {
    change();
    earlier = shown;
    const chip = ([id, name]) =>
      h("button.chip.small", `× ${name}`, {
        "aria-label": `Remove ${name}`,
        onclick: () => changeCart(() => cart.delete(id)),
      });
    fill(held, [...cart].map(chip));
    refresh();
  }

  async function send(type, item, name) {
    const isTest = user.value.startsWith("playground-");
    if (
      !isTest &&
      !confirm(`This is stored in the history of ${user.value}, as a real event. Send it?`)
    )
      return;
    // At the market's own time, so that trying out an old log does not move its clock to today.
    const { time } = await get("status");
    const report = await post("events", { user: user.value, type, item, time, anonymous: isTest });
    sent.textContent = report.problems[0]?.reason ?? `${ACTIONS[type][1]} ${name}.`;
    earlier = shown;
    refresh();
  }

  function offer({ item, title: name = item, price, reason, quantity }, rank) {
    const facts = [
      reason,
      name !== item && item,
      price != null && decimal(price),
      quantity > 1 && `likely quantity ${quantity}`,
    ];
    const button = (text, onclick) =>
      h("button.small", text, { onclick, "aria-label": `${text}: ${name}` });
    return h(
      "li",
      h("span.rank", rank + 1),
      h(
        "",
        h("strong", name),
        " ",
        movement(earlier, item, rank),
        h("small", facts.filter(Boolean).join(" · ")),
      ),
      h(
        ".row",
        button("Add to cart", () => changeCart(() => cart.set(item, name))),
        Object.entries(ACTIONS).map(([type, [text]]) => button(text, () => send(type, item, name))),
      ),
    );
  }

  user.addEventListener("change", () => choose(user.value));
  newOnly.addEventListener("change", () => changeCart(() => {}));
  get("users/recent", { k: 6 }).then(({ users }) => {
    const chip = (text, id) =>
      h("button.chip.small", text, { onclick: () => choose(id ?? (tester = newVisitor())) });
    fill(
      recent,
      chip("New visitor"),
      users.map((id) => chip(id, id)),
    );
  });
  const controls = h(
    ".stack",
    card(
      { title: "Customer" },
      h("label.field", "Id or e-mail address", user),
      recent,
      h("label.row", newOnly, "Only what is new to them"),
    ),
    card(
      { title: "Cart", about: "A cart is not stored." },
      finder("Add an item", "items", ({ id, name }) => changeCart(() => cart.set(id, name))),
      held,
    ),
  );
  const about = "View and Buy send real events, which the engine keeps and learns from.";
  return [
    heading("Playground", "See what a customer would be shown, and why."),
    h(".split", controls, card({ title: "Recommendations", about: [about, " ", sent] }, list)),
  ];
}

function movement(earlier, item, rank) {
  const was = earlier?.indexOf(item) ?? rank;
  if (was < 0) return h("span.tag.accent", "New");
  if (was > rank) return h("span.tag.accent", `▲ ${was - rank}`);
  return was < rank && h("span.tag", `▼ ${rank - was}`);
}
