"""The deployment files, as far as they can be tried with no container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
import yaml

from benchmarks.deployment import KEY, Server, until
from tradewind.settings import Settings
from tradewind.streams.kafka.broker import HOST, free_port

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


@pytest.fixture
def tool(need):
    def find(name):
        need(not shutil.which(name) and f"{name} is not installed")
        return shutil.which(name)

    return find


def test_compose_accepts_the_file_and_insists_on_a_key(tool):
    command = [tool("docker-compose"), "-f", ROOT / "docker-compose.yml", "config"]
    for key, accepted in ((KEY, True), ("", False)):
        result = subprocess.run(
            command, env=os.environ | {"TRADEWIND_API_KEY": key}, capture_output=True
        )
        assert (result.returncode == 0) == accepted, result.stderr


def test_every_variable_in_the_files_is_a_setting():
    files = [ROOT / "docker-compose.yml", DEPLOY / "Dockerfile", *DEPLOY.glob("kubernetes/*")]
    used = {name for file in files for name in re.findall(r"TRADEWIND_(\w+)", file.read_text())}
    assert used
    assert {name.lower() for name in used} <= Settings.model_fields.keys()


def test_the_rules_page_for_loss_even_when_it_is_found_before_the_first_scrape(tool, tmp_path):
    rules = DEPLOY / "prometheus/rules.yml"
    (rule,) = [
        r for r in yaml.safe_load(rules.read_text())["groups"][0]["rules"] if "Lost" in r["alert"]
    ]
    alert = {"exp_labels": rule["labels"], "exp_annotations": rule["annotations"]}
    cases = [
        {
            "interval": "1m",
            "input_series": [{"series": "tradewind_kafka_lost_records_total", "values": values}],
            "alert_rule_test": [
                {"eval_time": "2m", "alertname": rule["alert"], "exp_alerts": alerts}
            ],
        }
        for values, alerts in (("7 7 7", [alert]), ("0 0 7", [alert]), ("0 0 0", []))
    ]
    (file := tmp_path / "cases.yml").write_text(
        json.dumps({"rule_files": [str(rules)], "tests": cases})
    )
    subprocess.run([tool("promtool"), "test", "rules", file], check=True)


def test_the_compose_commands_run_and_prometheus_has_all_that_rules_and_panels_ask_for(
    shop, tool, tmp_path
):
    prometheus, port = tool("prometheus"), free_port()
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    given = {"kafka": shop.settings().kafka, "kafka_prefix": shop.prefix, "data": shop.folder}

    def query(expression):
        url = f"http://{HOST}:{port}/api/v1/query"
        return requests.get(url, params={"query": expression}).json()["data"]["result"]

    with ExitStack() as running:

        def run(*command, **variables):
            process = running.enter_context(
                subprocess.Popen(command, env=os.environ | variables, cwd=ROOT)
            )
            running.callback(process.kill)

        servers = []
        for name in (target.partition(":")[0] for target in job["static_configs"][0]["targets"]):
            servers.append(Server(given, tmp_path / f"{name}.log", services[name]["command"][1:]))
            running.callback(servers[-1].kill)
        feed = services["feed"]["command"][1:]
        run(
            sys.executable,
            *feed,
            TRADEWIND_KAFKA=given["kafka"],
            TRADEWIND_KAFKA_PREFIX=shop.prefix,
        )
        job["static_configs"][0]["targets"] = [f"{HOST}:{server.port}" for server in servers]
        job["authorization"] = {"credentials": KEY}
        config["global"]["scrape_interval"] = "1s"
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        (file := tmp_path / "prometheus.yml").write_text(yaml.dump(config))
        run(
            *(prometheus, f"--config.file={file}", f"--web.listen-address={HOST}:{port}"),
            f"--storage.tsdb.path={tmp_path / 'series'}",
        )
        for server in servers:
            server.wait_until_ready()
        for server in servers:
            until(lambda: server.get("/v1/recommendations", user="u1")["items"])  # noqa: B023
        until(lambda: len(query("tradewind_kafka_ready == 1")) == 3)

        panels = json.loads((DEPLOY / "grafana/tradewind.json").read_text())["panels"]
        asked = [target["expr"] for panel in panels for target in panel["targets"]]
        rules = (DEPLOY / "prometheus/rules.yml").read_text()
        for expression in [*asked, *re.findall(r"tradewind_\w+(?:\{[^}]*\})?", rules)]:
            until(lambda: query(expression), explain=expression.strip)  # noqa: B023
