"""A server's life: listen, open the service, warm up, answer, and stop cleanly on a signal."""

from __future__ import annotations

import asyncio
import gc
import logging
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from aiohttp import web

from tradewind.engine import Engine
from tradewind.errors import InputError, UnavailableError
from tradewind.market import delivery
from tradewind.service import Service
from tradewind.settings import Settings
from tradewind.web.access import Gate
from tradewind.web.announcement import Address, Announcement
from tradewind.web.api import Api
from tradewind.web.app import App
from tradewind.web.metrics import SAMPLE_SECONDS
from tradewind.web.routes.pages import sign_in_link
from tradewind.web.warm_up import warm_up, warm_up_worker

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

MAX_URL_BYTES = 2**17
GRACE = 20  # seconds for requests under way to finish at a stop

logger = logging.getLogger("tradewind")


def serve(settings: Settings, on_ready: Callable[[str, str], None]) -> None:
    """Run on the main thread until a signal. `on_ready` gets the URL, then a sign-in link."""
    with suppress(KeyboardInterrupt), ExitStack() as running:
        signals = _stop_on_signals()
        listener = running.enter_context(listen(settings.host, settings.port))
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        api, address = Api(settings), Address(_url(settings), secrets.token_hex(24))
        announcement = Announcement(api.folder.path)
        running.callback(announcement.withdraw)
        # Entered before the HTTP thread, so that the service outlives the last request.
        opened = running.enter_context(ExitStack())
        running.enter_context(_http(App(api, Gate(settings, address.token)), listener))
        announcement.publish(address)

        service = _open(settings, opened)
        running.enter_context(_every(2, partial(announcement.publish, address)))
        running.enter_context(_every(SAMPLE_SECONDS, partial(api.metrics.sample, service)))
        if settings.role != "worker":
            for courier in delivery.couriers(settings, api.folder):
                running.enter_context(_every(delivery.PACE, partial(_deliver, courier, service)))
        gc.freeze()  # or each full collection would walk all that torch and numba have loaded
        running.callback(gc.unfreeze)
        # A query gives up the interpreter in each kernel, and should not wait 5 ms to get it back.
        sys.setswitchinterval(0.0002)
        api.attach(service)
        on_ready(address.url, address.url + sign_in_link(api).path)
        while not signals:
            time.sleep(1)


def _open(settings: Settings, opened: ExitStack) -> Service:
    if settings.kafka:
        from tradewind.cluster import open_cluster

        # First, because a worker that stalls is evicted from its group.
        (warm_up_worker if settings.role == "worker" else warm_up)(settings)
        return opened.enter_context(open_cluster(settings))
    engine = opened.enter_context(Engine(settings=settings))
    warm_up(settings, engine)
    engine.learn_in_background()
    return engine


def _deliver(courier: delivery.Courier, service: Service) -> None:
    courier.step(service.alerts())


def _stop_on_signals() -> list[int]:
    """The list tells of an interrupt that a compiler's callback swallowed during the start."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        if not received:
            received.append(number)
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    return received


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --port or --host."
        ) from None


def _url(settings: Settings) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


@contextmanager
def _http(app: App, listener: socket.socket) -> Iterator[None]:
    """Answers on a thread of its own, so that probes are answered while the service opens."""
    loop = new_event_loop()
    # No access log, nor aiohttp's quotes of malformed requests: a URL can hold an e-mail address.
    logging.getLogger("aiohttp.server").disabled = True
    runner = web.AppRunner(
        app.application, access_log=None, max_line_size=MAX_URL_BYTES, shutdown_timeout=GRACE
    )
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.SockSite(runner, listener, backlog=1024).start())
    thread = threading.Thread(target=loop.run_forever, name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


@contextmanager
def _every(seconds: float, chore: Callable[[], None]) -> Iterator[None]:
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.wait(seconds):
            try:
                with suppress(UnavailableError):
                    chore()
            except Exception:
                logger.exception("A background task failed, and will be tried again")
                stopping.wait(10)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
