"""Runs `tradewind` as a real process: a server on a free port, or one command."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import requests

KEY = "test-key"
START_SECONDS = 600  # a first start compiles every kernel
COMMAND = [sys.executable, "-m", "tradewind"]


def environment(**settings):
    """This process's variables, with these settings in place of the developer's own."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("TRADEWIND_")}
    return kept | {f"TRADEWIND_{name.upper()}": str(value) for name, value in settings.items()}


def run(*arguments, cwd=None, **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=environment(**settings)
    )


def run_json(*arguments, **settings):
    done = run(*arguments, "--json", **settings)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_for(condition, seconds=30):
    """The first true value that the condition gives."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


class Server:
    """`with Server(folder, "--kafka", address, holdout=0.1) as server`: flags, then settings.

    The process starts at once; entering waits until it is ready, and leaving stops it.
    """

    def __init__(self, data, *flags, command="serve", **settings):
        self.data, self.url = Path(data), None
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"Bearer {KEY}"
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name, "output")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, command, "--data", str(self.data.absolute()), "--port", "0", *flags],
                stdout=log,
                stderr=log,
                cwd=self._scratch.name,
                env=environment(**{"api_key": KEY} | settings),
            )

    def __enter__(self):
        try:
            wait_for(self._is_ready, START_SECONDS)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._scratch.cleanup()

    @property
    def output(self):
        return self._log.read_text()

    def request(self, method, path, **options):
        return self.http.request(method, self.url + path, timeout=120, **options)

    def get(self, path, **params):
        return self._succeeded(self.request("GET", path, params=params))

    def post(self, path, body=None, **params):
        return self._succeeded(self.request("POST", path, json=body, params=params))

    def delete(self, path, **params):
        return self._succeeded(self.request("DELETE", path, params=params))

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.http.close()
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, self.output
        if found := re.search(r"Serving on (\S+)\. ", self.output):
            self.url = found[1]
        return found and self.request("GET", "/readyz").ok

    def _succeeded(self, reply):
        assert reply.ok, f"{reply.status_code} {reply.text}\n{self.output}"
        return reply.json()
