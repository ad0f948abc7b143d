import os

import pytest

from tradewind import Engine

# The developer's own settings must not reach the tests.
for name in [name for name in os.environ if name.startswith("TRADEWIND_")]:
    del os.environ[name]


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path / "data") as engine:
        yield engine


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[-1]}"
    return report
