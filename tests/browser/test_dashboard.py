import csv
import re

import pytest
from playwright.sync_api import expect

from tests.browser.market import FORMULA, MARKUP, MENTION
from tests.servers import KEY, run_json, wait_for


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_label(f"Download {name} as CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def picture(page):
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def wait_for_another_picture(page, old):
    wait_for(lambda: picture(page) != old)


def test_a_printed_link_signs_in_once_and_leaves_no_secret_behind(page, server):
    link = run_json("dashboard", "--data", server.data)["link"]
    page.goto(link)
    expect(page.get_by_role("heading", name="Market map")).to_be_visible()
    assert "signin" not in page.url + server.output
    assert KEY not in link + page.evaluate("JSON.stringify(localStorage)")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Secret key")).to_be_visible()
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("used up")
    assert "401" in page.errors.pop()
    page.get_by_label("Secret key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Market map")).to_be_visible()


def test_the_map_is_searched_zoomed_and_moved_in_time_by_keyboard(page, visit):
    visit("market")
    # The legend comes first: once the view has moved, it may show only the submarket picked out.
    for control, key in ((".legend button", "Enter"), ("[type=range]", "Home"), ("canvas", "+")):
        expect(page.locator(control).first).to_be_visible()
        before = picture(page)
        page.locator(control).first.press(key)
        wait_for_another_picture(page, before)
    page.get_by_role("combobox", name="Find on the map").fill("onerror")
    page.keyboard.press("Enter")
    expect(page.locator(".chosen h3")).to_have_text(MARKUP)
    expect(page.locator(".timeline output")).to_contain_text("2025")
    assert {MARKUP, f"'{FORMULA}", MENTION} <= {row["name"] for row in downloaded(page, "brands")}
    expect(page.locator("main img")).to_have_count(0)


def test_a_brands_page_compares_any_date(page, visit):
    visit("market")
    page.get_by_role("combobox", name="Go to a brand").fill("<img")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("img", name="Similarity over time")).to_be_visible()
    page.get_by_label("Date").fill("2025-03-01")
    expect(page.locator(".plot")).to_contain_text("1 Mar 2025")
    assert len(downloaded(page, "neighbours")) == 15


def test_a_busy_server_is_not_taken_for_an_unknown_brand(page, visit):
    page.route("**/brands/profile*", lambda call: call.fulfill(status=429, json={"error": "Busy."}))
    visit("brand?id=nobody")
    expect(page.locator(".problem")).to_have_text("Busy.")
    page.unroute("**/brands/profile*")
    expect(page.get_by_text("There is no such brand.")).to_be_visible()
    assert all("429" in error or "404" in error for error in page.errors)
    page.errors.clear()


def test_an_alert_shows_its_evidence_and_is_acknowledged_and_muted(page, visit, server):
    (alert,) = server.get("/v1/alerts", kind="convergence")["alerts"]
    visit(f"alerts?id={alert['id']}")
    card = page.locator(".alert").first
    expect(card.locator(".sentence")).to_contain_text(MARKUP)
    expect(card.locator(".bars").first).to_contain_text("Before")
    expect(card.get_by_role("row", name="Days of evidence")).to_be_visible()
    card.get_by_label("Note").fill("Told the boss")
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Note: Told the boss")
    card.get_by_role("button", name="Mute this brand").click()
    expect(page.get_by_role("button", name="Unmute")).to_be_visible()
    (reviewed,) = server.get("/v1/alerts", kind="convergence")["alerts"]
    assert reviewed["acknowledged"] and reviewed["muted"]
    page.get_by_role("button", name="Unmute").click()
    card.get_by_role("button", name="Reopen").click()
    expect(card.locator(".tag")).to_have_text(["Convergence"])


def test_the_playgrounds_list_follows_an_event_and_the_cart(page, visit, server):
    tester = next(
        user
        for user in (f"playground-{n}" for n in range(99))
        if "holdout" not in server.get("/v1/recommendations", user=user)
    )
    visit("playground")
    page.get_by_label("Id or e-mail address").fill(tester)
    page.keyboard.press("Enter")
    offers = page.locator(".offers li")
    offers.last.get_by_role("button", name="Buy").click()
    expect(page.locator(".offers")).to_contain_text(re.compile("Bought .*today|New|▲"))
    name = offers.first.locator("strong").inner_text()
    offers.first.get_by_role("button", name="Add to cart").click()
    expect(page.get_by_label(f"Remove {name}")).to_be_visible()
    expect(offers.get_by_text(name, exact=True)).to_have_count(0)


def test_health_updates_live(page, visit, server):
    visit("health")
    expect(page.locator(".figures")).to_contain_text("Ready")
    server.post("/v1/events", {"user": "u1", "item": "sku-1"})
    expect(page.get_by_role("row", name="type is missing")).to_be_visible()


@pytest.mark.parametrize("view", ["market", "alerts", "regions", "playground", "value", "health"])
def test_a_view_fits_a_phone(page, visit, view):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(view)
    expect(page.locator("main .card").first).to_be_visible()
    expect(page.get_by_text("Loading…")).to_have_count(0)
    expect(page.locator(".problem")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_the_report_works_alone_and_keeps_names_as_text(page, server, tmp_path):
    file = tmp_path / "report.html"
    run_json("report", "--data", server.data, "--out", file, "--title", MARKUP)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(file.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".sentence", has_text=MARKUP).first).to_be_visible()
    before = picture(page)
    page.get_by_label("Date of the map").press("Home")
    wait_for_another_picture(page, before)
    assert f"'{FORMULA}" in {row["name"] for row in downloaded(page, "brands")}
    expect(page.locator("img")).to_have_count(0)
    assert [url for url in fetched if not url.startswith("data:")] == [file.as_uri()]
    assert MARKUP not in file.read_text()
