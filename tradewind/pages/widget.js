// The Tradewind widget: <tradewind-list> shows a list, and reports what shoppers do with it.
(() => {
  "use strict";
  if (customElements.get("tradewind-list")) return;

  const { src, dataset: options } = document.currentScript;
  const COOKIE = "tradewind_visitor";
  const CLICKS = "tradewind-clicks";
  const [VISITOR_DAYS, CITED_DAYS, MOST_CLICKS, MOST_IDS, WAIT_MS] = [365, 7, 50, 100, 5000];
  const STYLE = `
    :host { display: block; }
    :host([hidden]) { display: none; }
    h2 { margin: 0 0 .7em; font-size: 1.25em; }
    ul { display: grid; gap: 1em; margin: 0; padding: 0; list-style: none;
         grid-template-columns: repeat(auto-fill, minmax(var(--tradewind-width, 150px), 1fr)); }
    a { display: flex; flex-direction: column; gap: .2em; box-sizing: border-box; height: 100%;
        padding: .9em; border: 1px solid #8884; border-radius: 10px; color: inherit;
        text-decoration: none; overflow-wrap: anywhere; }
    a[href]:hover { border-color: currentColor; }
    img { width: 100%; aspect-ratio: 1; margin-bottom: .4em; border-radius: 6px; object-fit: contain; }
    [part="title"] { font-weight: 600; }
    [part="brand"], [part="reason"] { font-size: .85em; opacity: .75; }`;

  let mayTrack = options.consent !== "required";
  let customer =
    options.user && options.token ? { user: options.user, token: options.token } : null;

  // Who is shopping

  const storedVisitor = () =>
    document.cookie.match(`(?:^|; )${COOKIE}=(visitor-[0-9a-f]{32})(?:;|$)`)?.[1];
  let visitor;

  function setCookie(value, days) {
    const secure = location.protocol === "https:" ? "; Secure" : "";
    document.cookie = `${COOKIE}=${value}; Max-Age=${days * 86400}; Path=/; SameSite=Lax${secure}`;
  }

  function newVisitor() {
    const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
    visitor = `visitor-${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
    setCookie(visitor, VISITOR_DAYS);
    return visitor;
  }

  function shopper() {
    if (!mayTrack) return {};
    return customer ?? { user: (visitor ??= storedVisitor() ?? newVisitor()) };
  }

  async function call(route, fields, isRetry = false) {
    const who = shopper();
    // A body of plain text needs no preflight request.
    const reply = await fetch(
      new URL(`v1/widget/${route}?${new URLSearchParams({ key: options.key })}`, src),
      {
        method: "POST",
        body: JSON.stringify({ ...who, ...fields }),
        credentials: "omit",
        keepalive: route === "events",
        signal: AbortSignal.timeout(WAIT_MS),
      },
    ).catch((error) => {
      // A browser hides the server's refusal of an origin, and reports only a failed fetch.
      const advice = `Is the server up, and started with --allow-origin ${location.origin}?`;
      const cause = location.protocol === "file:" ? "Serve this page over HTTP." : advice;
      throw new Error(`${error.message}. ${cause}`);
    });
    const result = await reply.json();
    if (!reply.ok) throw new Error(result.error);
    if (!result.retired || isRetry) return result;
    // This browser's visitor has logged in since, and whoever is here now may be someone else.
    if (visitor === who.user) newVisitor();
    return call(route, fields, true);
  }

  // What they do

  const warn = (error) => console.warn(`Tradewind: ${error.message}`);

  async function report(type, item, list) {
    if (mayTrack)
      await call("events", { events: [{ type, item: String(item), list }] }).catch(warn);
  }

  /** A browser may refuse a page its storage. */
  function withStorage(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  }

  /** The latest clicks on lists, as {item, list, time}. */
  const clicks = () => withStorage((storage) => JSON.parse(storage.getItem(CLICKS))) ?? [];

  function noteClick(item, list) {
    const latest = [{ item, list, time: Date.now() }, ...clicks()].slice(0, MOST_CLICKS);
    withStorage((storage) => storage.setItem(CLICKS, JSON.stringify(latest)));
  }

  function forgetVisitor() {
    visitor = undefined;
    setCookie("", 0);
    withStorage((storage) => storage.removeItem(CLICKS));
  }

  const clickOn = (item, withinMs) =>
    clicks().find((click) => click.item === String(item) && Date.now() - click.time < withinMs);
  const listFor = (item) => clickOn(item, CITED_DAYS * 86400e3)?.list;
  const cart = (item) => report("cart", item, listFor(item));
  // A click has reported the view already.
  const view = async (item) => clickOn(item, 15e3) || report("view", item);

  // The list

  function part(tag, name, ...children) {
    const element = document.createElement(tag);
    element.part = name;
    element.append(...children.filter(Boolean));
    return element;
  }

  /** A catalogue's link may be anything, such as a script. */
  function webAddress(text) {
    const { protocol, href } = Object.assign(document.createElement("a"), { href: text ?? "" });
    return text && /^https?:$/.test(protocol) ? href : null;
  }

  /** Pages write such things as en_US, which is no language tag. */
  function pageLocales() {
    try {
      return Intl.getCanonicalLocales(document.documentElement.lang.replaceAll("_", "-"));
    } catch {
      return [];
    }
  }

  class List extends HTMLElement {
    static observedAttributes = [
      "kind",
      "item",
      "count",
      "cart",
      "exclude",
      "category",
      "brand",
      "per-brand",
      "new-only",
    ];
    #turn = 0;
    #sight;

    constructor() {
      super();
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(STYLE);
      this.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet];
    }

    connectedCallback() {
      this.hidden = true;
      this.refresh();
    }

    attributeChangedCallback() {
      this.refresh();
    }

    async refresh() {
      const turn = ++this.#turn;
      await null; // so that several changes at once ask once
      if (turn !== this.#turn || !this.isConnected) return;
      try {
        const list = await call("list", this.#query());
        if (turn === this.#turn) this.#draw(list);
      } catch (error) {
        if (turn === this.#turn) this.hidden = true;
        warn(error);
      }
    }

    #query() {
      const given = (name) => this.getAttribute(name) || null;
      const ids = (name) => {
        const text = given(name);
        return text && (text.startsWith("[") ? JSON.parse(text) : [text]).slice(0, MOST_IDS);
      };
      return {
        kind: given("kind"),
        item: given("item") ?? options.item,
        k: given("count"),
        per_brand: given("per-brand"),
        new_only: this.hasAttribute("new-only"),
        ...Object.fromEntries(
          ["cart", "exclude", "category", "brand"].map((name) => [name, ids(name)]),
        ),
      };
    }

    #draw({ id, items }) {
      const heading = this.getAttribute("heading");
      const cards = part(
        "ul",
        "list",
        ...items.map((entry) => part("li", "entry", this.#card(entry, id))),
      );
      this.shadowRoot.replaceChildren(...(heading ? [part("h2", "heading", heading)] : []), cards);
      this.hidden = !items.length;
      if (cards.querySelector("a:not([href])"))
        warn({ message: "A card leads nowhere. Give items a url, or the list a link attribute." });
      this.#sight?.disconnect();
      this.#sight = new IntersectionObserver((changes) => {
        if (!changes.some((change) => change.isIntersecting)) return;
        this.#sight.disconnect();
        report("impression", items[0].item, id);
      });
      if (items.length) this.#sight.observe(cards);
    }

    #card({ item, title, brand, price, reason, url, image }, list) {
      const currency = this.getAttribute("currency");
      const money = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
      const picture =
        webAddress(image) &&
        Object.assign(part("img", "image"), { alt: "", loading: "lazy", src: image });
      if (picture) picture.onerror = () => picture.remove();
      const card = part(
        "a",
        "card",
        picture,
        brand && part("span", "brand", brand),
        part("span", "title", title ?? item),
        price != null && part("span", "price", price.toLocaleString(pageLocales(), money)),
        this.hasAttribute("reasons") && part("span", "reason", reason),
      );
      const href = webAddress(
        url ?? this.getAttribute("link")?.replace("{item}", encodeURIComponent(item)),
      );
      if (href) card.href = href;
      let isCounted = false;
      card.onclick = card.onauxclick = ({ button }) => {
        if (button > 1 || isCounted) return;
        isCounted = true;
        if (mayTrack) noteClick(item, list);
        report("view", item, list);
      };
      return card;
    }
  }

  // The page

  const refreshAll = () =>
    document.querySelectorAll("tradewind-list").forEach((list) => list.refresh());

  window.Tradewind = {
    view,
    cart,
    listFor,
    identify(user, token) {
      customer = user == null ? null : { user: String(user), token };
      refreshAll();
    },
    consent(isGiven = true) {
      // Even where nothing is tracked yet, as an earlier page may have had consent.
      if (!isGiven) forgetVisitor();
      if (isGiven === mayTrack) return;
      mayTrack = isGiven;
      if (isGiven && options.item) view(options.item);
      refreshAll();
    },
  };
  document.addEventListener(
    "click",
    ({ target }) => {
      const item = target.closest?.("[data-tradewind-cart]")?.dataset.tradewindCart;
      if (item) cart(item);
    },
    true,
  );
  if (options.item) view(options.item);
  customElements.define("tradewind-list", List);
  dispatchEvent(new Event("tradewind:ready"));
})();
