import pytest

from benchmarks.market_rig import Rig
from tradewind.simulate import story


@pytest.fixture(scope="session")
def told():
    """The simulated story, and a monitor that has read it."""
    market, rig = story(), Rig()
    rig.catalogue.put_items(market.items.iter_rows(named=True))
    rig.feed(market.events).monitor.refresh()
    return market, rig
