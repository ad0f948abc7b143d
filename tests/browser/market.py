from tradewind.simulate import Shift, simulate

MARKUP, FORMULA, MENTION = "<img src=x onerror=alert(1)>", "=1+1", "</script><!channel>"


def events_and_catalogue():
    """The buyer is named MARKUP, and the brand that it buys FORMULA."""
    takeover = Shift("convergence", day=63, brand=3, partner=0, strength=0.9)
    market = simulate(users=1_500, brands=16, days=84, events=30_000, shifts=[takeover])
    brands = market.brands.to_dicts()
    for number, name in ((3, MARKUP), (0, FORMULA), (1, MENTION)):
        brands[number]["name"] = name
    return market.events.write_ndjson().encode(), market.items.to_dicts(), brands
