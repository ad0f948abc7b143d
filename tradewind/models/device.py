"""Where models compute."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

if TYPE_CHECKING:
    import torch


def one_blas_thread() -> AbstractContextManager[object]:
    """For numpy's products and decompositions, for the same reason as `training_device`."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def half_precision(device: torch.device) -> AbstractContextManager[object]:
    """For a forward pass of large products, on hardware that does them faster in bfloat16."""
    import torch

    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)


@contextmanager
def training_device() -> Iterator[torch.device]:
    """A GPU if there is one, else one CPU thread: more would spin and starve the requests."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        # The caller may be inside its own `no_grad`.
        with torch.enable_grad():
            yield torch.device("cuda" if torch.cuda.is_available() else "cpu")
    finally:
        torch.set_num_threads(threads)
