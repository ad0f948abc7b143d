"""One server's whole life, driven by commands, which must go through it."""

from pathlib import Path

import pytest

from tests.servers import Server
from tradewind import limits


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served"), api_key="") as server:
        yield server


@pytest.fixture
def command(tradewind, server):
    return lambda *arguments: tradewind(*arguments, "--data", server.data, "--json")


def items(result):
    return [entry["item"] for entry in result.json["items"]]


def test_the_key_made_on_first_start_is_printed_and_never_announced(command, server):
    key = command("key").json["key"]
    announcement = server.data / "server.json"
    assert server.request("GET", "/v1/status", headers={"Authorization": f"Bearer {key}"}).ok
    assert key not in announcement.read_text() + server.output
    assert announcement.stat().st_mode & 0o077 == 0


def test_commands_work_while_a_server_runs(command, orders):
    assert command("ingest", orders).json["accepted"] == 60
    assert command("ingest", orders).json["duplicates"] == 60
    assert items(command("recommend", "u1", "--brand", "b3")) == ["i3"]
    for related in ("similar", "together"):
        assert sorted(items(command(related, "i0", "--exclude", "i1"))) == [
            f"i{n}" for n in range(2, 7)
        ]
    assert command("merge", "u1", "--into", "u2").json["ok"]
    assert command("forget", "u3").json["ok"]
    assert len(items(command("recommend", "u3", "--new-only"))) == 7
    assert command("rebuild").json["events"] == 53
    assert command("brands", "nobody").json == {"brands": []}
    assert "Bad k" in command("trending", "-k", 0).err


def test_a_file_past_the_body_limit_imports_with_its_options(command):
    remark = "x" * (limits.MAX_BODY_BYTES // 1_000)
    rows = [f"w{n},thing,03/04/2025,{remark}" for n in range(1_050)]
    Path("wide.csv").write_text("\n".join(["who,what,when,remark", *rows]))
    Path("map.toml").write_text(
        '[columns]\nuser = "who"\nitem = "what"\ntime = "when"\n[values]\ntype = "view"'
    )
    status = command("ingest", "wide.csv", "--mapping", "map.toml", "--date-order", "dmy")
    assert status.json["accepted"] == 1_050
    assert command("status").json["time"].startswith("2025-04-03")


def test_a_backup_taken_while_serving_opens_on_its_own(command, tradewind):
    assert command("backup", "copy").json["path"] == str(Path("copy").absolute())
    copied = tradewind("status", "--data", "copy", "--json").json
    assert copied["events"] == command("status").json["events"]


def test_sigterm_stops_cleanly_and_commands_then_open_the_folder(command, server):
    command("watch", "Acme", "--list", "rivals")
    held = command("status").json["events"]
    assert server.stop() == 0
    assert server.output.splitlines()[-1].startswith("For the key")
    assert not (server.data / "server.json").exists()
    assert command("status").json["events"] == held
    assert command("watch").json == {"lists": {"rivals": ["Acme"]}}
