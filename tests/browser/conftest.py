import shutil
import threading
from http.server import ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from examples.storefront.shop import Shop, Tradewind
from tests.browser.market import events_and_catalogue
from tests.servers import KEY, Server, wait_for

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

expect.set_options(timeout=30_000)


class ShopWithOwnPage(Shop):
    """At /own, whatever a test has put there."""

    def do_GET(self):  # noqa: N802
        if self.path != "/own":
            return super().do_GET()
        self._session()
        return self._reply(200, {"Content-Type": "text/html"}, self.server.own_page.encode())


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def shop_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), ShopWithOwnPage) as listening:
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        listening.url = f"http://127.0.0.1:{listening.server_port}"
        yield listening
        listening.shutdown()


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory, shop_server):
    """A simulated market in which one brand has bought another. Three brands have awkward names."""
    folder = tmp_path_factory.mktemp("seen")
    starting = Server(folder, "--allow-origin", shop_server.url, holdout=0.3)
    events, items, brands = events_and_catalogue()
    with starting as server:
        server.post("/v1/items", items)
        server.post("/v1/brands", brands)
        assert server.request("POST", "/v1/events", data=events).ok
        wait_for(lambda: server.get("/v1/alerts", kind="convergence")["alerts"], 120)
        wait_for(lambda: len(server.get("/v1/map")["points"]) == len(brands), 120)
        yield server


@pytest.fixture
def shop(server, shop_server):
    Shop.tradewind = Tradewind(server.url, KEY)
    return shop_server.url


@pytest.fixture
def page(browser):
    """Fails the test on any error in the console that the test has not cleared."""
    context = browser.new_context(reduced_motion="reduce")
    page = context.new_page()
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    yield page
    context.close()
    assert page.errors == []


@pytest.fixture
def visit(page, server):
    """Signs in, and gives a function that opens a view."""
    token = server.post("/v1/sessions", {"secret": KEY})["token"]
    page.add_init_script(f"localStorage.setItem('tradewind-session', '{token}')")
    return lambda view: page.goto(f"{server.url}/#/{view}")
