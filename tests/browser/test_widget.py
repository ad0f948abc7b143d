import pytest
from playwright.sync_api import expect

from tests.browser.market import MARKUP
from tests.servers import wait_for


@pytest.fixture
def embed(page, server, shop_server):
    """Opens a page of the shop's origin, under a strict policy, with the widget and this HTML."""
    key = server.get("/v1/about")["publishable_key"]
    policy = f"default-src 'none'; script-src {server.url}; connect-src {server.url}; img-src data:"
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}"><link rel=icon href=data:,>'
    )

    def open_page(html, options=""):
        script = f'<script src="{server.url}/widget.js" {options} data-key="{key}"></script>'
        shop_server.own_page = head + script + html
        page.goto(f"{shop_server.url}/own")

    return open_page


def total(server, name):
    outcomes = server.get("/v1/outcomes")
    return outcomes["recommended"][name] + outcomes["holdout"][name]


def visitor(page):
    return {each["name"]: each["value"] for each in page.context.cookies()}.get("tradewind_visitor")


def test_a_sale_in_the_example_shop_is_traced_to_its_list(page, server, shop, visit):
    before = {name: total(server, name) for name in ("clicks", "carts", "purchases")}
    page.goto(shop)
    page.locator("[part=card]").first.click()
    expect(page.get_by_role("heading", name="Like this")).to_be_visible()
    page.get_by_role("button", name="Add to cart").click()
    page.get_by_role("button", name="Check out").click()
    wait_for(lambda: all(total(server, name) == count + 1 for name, count in before.items()))
    assert total(server, "impressions") > 0 and total(server, "cited_revenue") > 0
    visit("value")
    expect(page.get_by_role("heading", name="Revenue per shopper")).to_be_visible()


def test_after_logging_out_the_browser_is_a_new_visitor(page, shop):
    page.goto(shop)
    expect(page.get_by_role("heading", name="Picked for you")).to_be_visible()
    first = visitor(page)
    page.get_by_label("Customer").fill("u7")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Log out").wait_for()
    expect(page.get_by_role("heading", name="Picked for you")).to_be_visible()
    page.get_by_role("button", name="Log out").click()
    page.get_by_label("Customer").wait_for()
    expect(page.get_by_role("heading", name="Picked for you")).to_be_visible()
    assert visitor(page) not in (None, first)


def test_a_catalogues_markup_and_script_links_stay_harmless(page, server, embed):
    row = {"item": "odd", "title": MARKUP, "url": "javascript:alert(1)", "category": "Odd"}
    server.post("/v1/items", [row | {"image": "javascript:alert(1)"}])
    embed('<tradewind-list kind="trending" category="Odd"></tradewind-list>')
    expect(page.locator("[part=title]")).to_have_text(MARKUP)
    expect(page.locator("tradewind-list img, a[href]")).to_have_count(0)


def test_nothing_is_stored_or_reported_before_consent(page, embed):
    embed("<tradewind-list></tradewind-list>", 'data-consent="required"')
    page.locator("[part=card]").first.click()
    assert visitor(page) is None and page.evaluate("localStorage.length") == 0
    with page.expect_request("**/widget/events*"):
        page.evaluate("Tradewind.consent()")
    assert visitor(page)


def test_a_refusal_deletes_what_an_earlier_page_stored(page, embed):
    embed("<tradewind-list></tradewind-list>")
    page.locator("[part=card]").first.click()
    assert visitor(page) and page.evaluate("localStorage.length") == 1
    embed("<tradewind-list></tradewind-list>", 'data-consent="required"')
    page.evaluate("Tradewind.consent(false)")
    assert visitor(page) is None and page.evaluate("localStorage.length") == 0


@pytest.mark.parametrize(("lang", "price"), [("de_DE", "3,50"), ("no such tag", "3.50")])
def test_a_price_is_shown_whatever_the_pages_lang(page, server, embed, lang, price):
    server.post("/v1/items", [{"item": "priced", "category": "Priced", "price": 3.5}])
    embed(f'<html lang="{lang}"><tradewind-list kind=trending category=Priced></tradewind-list>')
    expect(page.locator("[part=price]")).to_have_text(price)


def test_the_widget_hides_itself_on_failure(page, embed):
    embed('<tradewind-list heading="For you"></tradewind-list>')
    expect(page.locator("tradewind-list")).to_be_visible()
    page.evaluate("Tradewind.identify('u1', 'no token')")
    expect(page.locator("tradewind-list")).to_be_hidden()
    assert all("403" in error for error in page.errors)
    page.errors.clear()


def test_the_console_says_how_to_allow_an_origin_and_how_to_link_cards(page, server, embed):
    with page.expect_console_message(lambda line: "A card leads nowhere" in line.text):
        server.post("/v1/items", [{"item": "unlinked", "category": "Unlinked"}])
        embed('<tradewind-list kind="trending" category="Unlinked"></tradewind-list>')
    elsewhere = page.url.replace("127.0.0.1", "localhost")
    advice = f"--allow-origin {elsewhere.removesuffix('/own')}?"
    with page.expect_console_message(lambda line: advice in line.text):
        page.goto(elsewhere)
    page.errors.clear()
