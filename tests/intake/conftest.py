import polars as pl
import pytest

from tradewind.streams.intake import Intake
from tradewind.streams.options import ReadOptions
from tradewind.streams.schema import EVENT_SCHEMA

TYPES = ("view", "like", "comment", "cart", "purchase", "return")


@pytest.fixture(scope="session")
def make_intake():
    return lambda **options: Intake(TYPES, b"secret", ReadOptions(**options))


@pytest.fixture(scope="session")
def intake(make_intake):
    return make_intake()


@pytest.fixture
def save(tmp_path):
    def write(content, name="export.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read(intake):
    """All of a source's events in one frame, and the import that they came from."""

    def run(source, **options):
        found = intake.events(source, ReadOptions(**options) if options else None)
        chunks = list(found.chunks())
        return pl.concat(chunks) if chunks else pl.DataFrame(schema=EVENT_SCHEMA), found

    return run
