"""A deep denoising autoencoder: columns -> 512 -> code -> 512 -> columns.

It learns to restore a row from half of its cells, so its code keeps what rows have in common and
drops their noise. Columns are named, and may come and go between updates.
"""

from __future__ import annotations

import numpy as np

from tradewind.models.device import half_precision, training_device
from tradewind.store.state import State

HIDDEN = 512
BATCH = 128
DROPOUT = 0.5
LEARNING_RATE = 1e-3
WEIGHT_DECAY = 1.0  # forgets old rows over about a thousand steps
INITIAL_SCALE = 0.3  # small, so that little of the random start is left in the code


class Autoencoder:
    def __init__(self, dimensions: int) -> None:
        self.columns = np.zeros(0, np.int64)
        self.steps = 0
        random = np.random.default_rng(0)
        self.layers = [
            np.zeros((0, HIDDEN), np.float32),
            _initial(random, HIDDEN, dimensions),
            _initial(random, dimensions, HIDDEN),
            np.zeros((HIDDEN, 0), np.float32),
        ]

    def learn(self, rows: np.ndarray, columns: np.ndarray, steps: int) -> None:
        """Go on training, on rows whose cells have about unit variance."""
        import torch

        random = np.random.default_rng(self.steps)
        self._use_columns(columns, random)
        with training_device() as device:
            layers = [torch.tensor(layer, device=device).requires_grad_() for layer in self.layers]
            optimiser = torch.optim.AdamW(layers, weight_decay=WEIGHT_DECAY, fused=True)
            for step in range(steps):
                # Ramps at both ends: a new optimiser's first steps, and any last step, are noisy.
                ramp = min((step + 1) / 4, 1, 3 * (steps - step) / steps)
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * ramp
                batch = rows[random.permutation(len(rows))[:BATCH]]
                kept = random.random(batch.shape, np.float32) >= DROPOUT
                clean = torch.from_numpy(batch).to(device)
                noisy = torch.from_numpy(batch * kept / (1 - DROPOUT)).to(device)
                with half_precision(device):
                    code = torch.tanh(noisy @ layers[0]) @ layers[1]
                    restored = torch.tanh(code @ layers[2]) @ layers[3]
                optimiser.zero_grad()
                torch.nn.functional.mse_loss(restored.float(), clean).backward()
                optimiser.step()
            self.layers = [layer.detach().cpu().numpy() for layer in layers]
        self.steps += steps

    def encode(self, rows: np.ndarray) -> np.ndarray:
        return np.tanh(rows @ self.layers[0]) @ self.layers[1]

    def state(self) -> State:
        return dict(vars(self))

    def restore(self, state: State) -> None:
        vars(self).update(state)

    def _use_columns(self, columns: np.ndarray, random: np.random.Generator) -> None:
        """A column that was known before keeps its weights."""
        place = {column: at for at, column in enumerate(self.columns.tolist())}
        places = [place.setdefault(column, len(place)) for column in columns.tolist()]
        new = len(place) - len(self.columns)
        first = _initial(random, new, HIDDEN) * np.float32((new / len(columns)) ** 0.5)
        last = _initial(random, HIDDEN, new)
        self.layers[0] = np.vstack([self.layers[0], first]).take(places, 0)
        self.layers[-1], self.columns = np.hstack([self.layers[-1], last]).take(places, 1), columns


def _initial(random: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    scale = INITIAL_SCALE / max(inputs, 1) ** 0.5
    return random.standard_normal((inputs, outputs), np.float32) * scale
