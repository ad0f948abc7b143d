import pytest

from tests.servers import Server
from tradewind.simulate import simulate


@pytest.fixture(scope="session")
def market():
    return simulate(users=500, brands=24, days=70, events=15_000)


@pytest.fixture(scope="session")
def server(tmp_path_factory, market):
    folder = tmp_path_factory.mktemp("served")
    # The hold-out group is small, so that the users whom tests name are outside it.
    with Server(folder, allowed_origins="https://shop.example", holdout=0.02) as server:
        server.post("/v1/items", market.items.to_dicts())
        server.post("/v1/brands", market.brands.to_dicts())
        reply = server.request("POST", "/v1/events", data=market.events.write_ndjson().encode())
        assert reply.json()["accepted"] == len(market.events)
        yield server


@pytest.fixture
def event(market):
    """Makes events at the market's last moment."""
    time = market.events["time"][-1].isoformat()
    return lambda user, item, **more: {
        **{"user": user, "type": "purchase", "item": item, "time": time},
        **more,
    }
