import csv

from tests.servers import wait_for


def test_the_dashboard_runs_only_its_own_scripts(server):
    headers = server.request("GET", "/").headers
    assert "script-src 'self';" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    script = server.request("GET", "/static/main.js", headers={"Authorization": None})
    assert "javascript" in script.headers["Content-Type"]
    assert script.headers["Cache-Control"] == "no-cache"
    assert server.request("GET", "/static/..%2Freport.py").status_code == 404


def test_search_finds_words_in_any_order_and_an_exact_id_first(server, market):
    name = market.brand(5)
    words = " ".join(reversed(name.upper().split()))
    assert server.get("/v1/brands/search", q=words)["matches"] == [{"id": name, "name": name}]
    assert server.get("/v1/items/search", q="sku-9")["matches"][0]["id"] == "sku-9"
    tablets = server.get("/v1/items/search", q="tablet case", k=3)["matches"]
    assert ["Tablet Case" in match["name"] for match in tablets] == [True] * 3


def test_tables_export_as_csv(server, market):
    def rows(**params):
        reply = server.request("GET", "/v1/export", params=params)
        return list(csv.DictReader(reply.content.decode("utf-8-sig").splitlines()))

    brands = set(market.brands["brand"])
    assert {row["brand"] for row in wait_for(lambda: rows(table="submarkets"))} == brands
    assert {row["market"] for row in rows(table="segments")} == set(market.events["region"])
    assert {row["toward"] for row in wait_for(lambda: rows(table="movers"))} <= brands
    assert server.request("GET", "/v1/export?table=neighbours").status_code == 400
