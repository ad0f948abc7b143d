"""A throw-away Apache Kafka broker on loopback, for trials and tests. It needs Java and Maven."""

from __future__ import annotations

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from tradewind.errors import TradewindError
from tradewind.streams.kafka.certificates import write_certificates

VERSION = "4.0.2"
HOST = "127.0.0.1"
USER = "tradewind"
_POM = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
<modelVersion>4.0.0</modelVersion>
<groupId>tradewind</groupId><artifactId>broker</artifactId><version>1</version>
<dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
<version>{VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId>
<version>1.7.36</version></dependency>
</dependencies></project>"""
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
_JAVA = ("-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
_LOGINS = "org.apache.kafka.common.security"


class BrokerError(TradewindError):
    """The throw-away broker cannot be started."""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def why_no_broker() -> str | None:
    if not shutil.which("java"):
        return "Java 17 or later is not installed"
    if not _jar_folder().exists() and not shutil.which("mvn"):
        return "Maven, which fetches Kafka, is not installed"
    return None


class Broker:
    """One KRaft node that keeps its data in a folder.

    `address` is open to anyone on this machine, as its administrator. With `secure`, two more
    listeners enforce ACLs for the account USER: `login` and `mutual_tls` hold their settings.
    """

    def __init__(self, folder: Path, port: int = 0, secure: bool = False) -> None:
        self._folder, self._port = folder.absolute(), port or free_port()
        self.address = f"{HOST}:{self._port}"
        self.login: dict[str, Any] = {}
        self.mutual_tls: dict[str, Any] = {}
        self._process: subprocess.Popen[bytes] | None = None
        if reason := why_no_broker():
            raise BrokerError(f"Cannot run a broker: {reason}.")
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._java = ["java", *_JAVA, _QUIET, "-cp", str(_fetch_jars() / "*")]
        self._config = self._folder / "server.properties"
        self._format(secure)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        if _answers(self._port):
            raise BrokerError(f"{self.address} is in use. Choose another --port.")
        log = self._folder / "broker.log"
        with log.open("ab") as output:
            command = [*self._java, "kafka.Kafka", str(self._config)]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        deadline = time.monotonic() + 180
        try:
            while not _answers(self._port):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise BrokerError(f"The broker did not start:\n{log.read_text()[-2_000:]}")
                time.sleep(0.1)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Kill it, as a crash would. `start` brings it back with all that it acknowledged."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def wait(self) -> None:
        if self._process and self._process.wait():
            raise BrokerError("The broker has stopped.")

    def _format(self, secure: bool) -> None:
        ports, accounts = {"PLAINTEXT": self._port, "CONTROLLER": free_port()}, []
        properties: dict[str, Any] = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{HOST}:{ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
            "SASL_SSL:SASL_SSL,SSL:SSL",
            "log.dirs": (self._folder / "data").as_posix(),
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1_000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 16 * 2**20,
        }
        if secure:
            ports |= {"SASL_SSL": free_port(), "SSL": free_port()}
            password = secrets.token_hex(16)
            properties |= self._secure(ports, password)
            accounts = ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={password}]"]
        listeners = ",".join(f"{name}://{HOST}:{port}" for name, port in ports.items())
        properties |= {"listeners": listeners, "advertised.listeners": listeners}
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        cluster = "A" + secrets.token_hex(10) + "A"
        tool = [*self._java, "kafka.tools.StorageTool", "format", "-t", cluster]
        _run([*tool, "-c", str(self._config), *accounts], "Java could not set up the broker")

    def _secure(self, ports: Mapping[str, int], password: str) -> dict[str, Any]:
        authority, server, client = write_certificates(self._folder, HOST, USER)
        (password_file := self._folder / "password").write_text(password)
        self.login = {
            "kafka": f"{HOST}:{ports['SASL_SSL']}",
            "kafka_ca_file": authority,
            "kafka_username": USER,
            "kafka_password_file": password_file,
        }
        self.mutual_tls = {
            "kafka": f"{HOST}:{ports['SSL']}",
            "kafka_ca_file": authority,
            "kafka_cert_file": client,
        }
        listener = "listener.name.sasl_ssl"
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": server.as_posix(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": authority.as_posix(),
            "listener.name.ssl.ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
            f"{listener}.scram-sha-512.sasl.jaas.config": f"{_LOGINS}.scram.ScramLoginModule "
            "required;",
            f"{listener}.plain.sasl.jaas.config": f"{_LOGINS}.plain.PlainLoginModule required "
            f'user_{USER}="{password}";',
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _jar_folder() -> Path:
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual, "tradewind", f"kafka-{VERSION}")


def _fetch_jars() -> Path:
    jars = _jar_folder()
    jars.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(jars.parent / "kafka.lock"):
        if not jars.exists():
            with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
                (pom := Path(scratch, "pom.xml")).write_text(_POM)
                command = [shutil.which("mvn") or "mvn", "-B", "-q", "-f", str(pom), _COPY_JARS]
                _run([*command, "-DoutputDirectory=jars"], "Maven could not fetch Kafka")
                Path(scratch, "jars").rename(jars)
    return jars


def _run(command: list[str], failure: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise BrokerError(f"{failure}:\n{(result.stdout + result.stderr)[-2_000:]}")
