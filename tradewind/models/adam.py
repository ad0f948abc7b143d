"""Named weights with their optimiser, as plain arrays whenever they are not training."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from tradewind.store.state import State

if TYPE_CHECKING:
    import torch


class Weights:
    """Holding no torch object between sessions lets a process that only serves skip the import."""

    def __init__(self, values: dict[str, np.ndarray]) -> None:
        self.values = {name: value.astype(np.float32) for name, value in values.items()}
        self.steps = 0
        self._moments = [
            [np.zeros_like(value) for value in self.values.values()] for _ in ("first", "second")
        ]

    @contextmanager
    def training(
        self, device: torch.device
    ) -> Iterator[tuple[dict[str, torch.Tensor], Callable[[torch.Tensor, float, float], None]]]:
        """Gives the weights as tensors, and a function that takes one AdamW step down a loss."""
        import torch
        from torch.optim.adamw import adamw

        tensors = {
            name: torch.tensor(value, device=device, requires_grad=True)
            for name, value in self.values.items()
        }
        weights = list(tensors.values())
        first, second = ([torch.tensor(m, device=device) for m in each] for each in self._moments)
        counts = [torch.tensor(float(self.steps), device=device) for _ in weights]

        def descend(loss: torch.Tensor, rate: float, decay: float) -> None:
            loss.backward()
            gradients = [weight.grad for weight in weights if weight.grad is not None]
            with torch.no_grad():
                adamw(
                    *(weights, gradients, first, second, [], counts),
                    fused=True,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.99,
                    lr=rate,
                    weight_decay=decay,
                    eps=1e-8,
                    maximize=False,
                )
            for weight in weights:
                weight.grad = None
            self.steps += 1

        yield tensors, descend
        self.values = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
        self._moments = [[moment.cpu().numpy() for moment in each] for each in (first, second)]

    def state(self) -> State:
        return {"values": self.values, "moments": self._moments, "steps": self.steps}

    def restore(self, state: State) -> None:
        self.values, self._moments, self.steps = state["values"], state["moments"], state["steps"]
