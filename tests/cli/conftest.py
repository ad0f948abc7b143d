import json
import logging
import os
import sys
from typing import NamedTuple

import pytest

from tradewind.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def tradewind(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("tradewind"), "handlers", [])
    for name in [name for name in os.environ if name.startswith("TRADEWIND_")]:
        monkeypatch.delenv(name)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tradewind", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def orders(tmp_path):
    rows = [
        f"u{n % 9},purchase,i{n % 7},b{n % 7},2025-03-{1 + n % 20:02}T10:{n:02}Z" for n in range(60)
    ]
    path = tmp_path / "orders.csv"
    path.write_text("\n".join(["user,type,item,brand,time", *rows, "u1,purchase,,,2025-03-01"]))
    return path
