from tests.servers import wait_for


def test_a_brands_nearest_is_in_its_own_submarket(server, market):
    nearest = wait_for(
        lambda: server.get("/v1/brands/nearest", brand=market.brand(0), k=3)["brands"]
    )
    assert len(nearest) == 3
    assert nearest[0]["brand"] in market.brands["brand"].gather_every(4)
    assert {"brand", "similarity", "relation"} <= nearest[0].keys()
    assert server.get("/v1/brands/profile", brand=market.brand(0))["customers"] > 0


def test_the_map_and_the_submarkets_hold_every_brand(server, market):
    points = wait_for(lambda: server.get("/v1/map")["points"])
    brands = sorted(market.brands["brand"])
    assert sorted(point["brand"] for point in points) == brands
    groups = server.get("/v1/submarkets")["submarkets"]
    assert sorted(brand for group in groups for brand in group["brands"]) == brands


def test_the_past_can_be_asked_for_by_date(server, market):
    dates = wait_for(lambda: server.get("/v1/map")["dates"])
    assert server.get("/v1/map", date=dates[0])["date"] == dates[0]
    comparison = server.get("/v1/brands/compare", brand=market.brand(0), date=dates[0][:10])
    assert comparison["before"]["end"] == dates[0]
    assert len(wait_for(lambda: server.get("/v1/movers", k=2)["movers"])) == 2


def test_every_region_is_in_a_segment(server, market):
    assert set(server.get("/v1/segments")["markets"]) == set(market.events["region"])


def test_an_unknown_brand_has_no_neighbours_and_no_profile(server):
    assert server.get("/v1/brands/nearest", brand="nobody") == {"brands": []}
    assert server.request("GET", "/v1/brands/profile?brand=nobody").status_code == 404


def test_a_misspelt_kind_of_alert_is_refused_and_not_taken_for_a_quiet_market(server):
    reply = server.request("GET", "/v1/alerts?kind=exit&kind=convergance")
    assert reply.status_code == 400
    assert "one of convergence, " in reply.json()["error"]
