"""Online mini-batch k-means on the unit sphere (after Sculley, 2010), with k chosen from the data.

Clusters keep their ids from one update to the next, and a point changes cluster only when another
centre is clearly nearer, so labels do not flicker.
"""

from __future__ import annotations

import numpy as np

from tradewind.store.state import State

MAX_CLUSTERS = 40
BATCH = 256
MEMORY = 200  # points that a centre remembers; with no limit it would stop following them
SAMPLE = 1_500  # points from which k is chosen
REVIEW = 4  # updates between choices of k
LOYALTY = 0.03  # the cosine by which another centre must be nearer to win a point
WORTH_REGROUPING = 0.03  # the gain in silhouette for which clusters are replaced


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)


def cluster(points: np.ndarray) -> np.ndarray:
    """A label for each of some unit vectors, with no memory of earlier calls."""
    return (points @ _choose_centres(points).T).argmax(1) if len(points) else np.zeros(0, int)


class OnlineKMeans:
    def __init__(self) -> None:
        self.centres = np.zeros((0, 0), np.float32)
        self.ids = np.zeros(0, np.int64)
        self.next_id = self.updates = 0

    def update(self, points: np.ndarray, previous: np.ndarray) -> np.ndarray:
        """The cluster id of each unit vector, given its previous id or -1."""
        member = previous[:, None] == self.ids
        alive = member.any(0)
        self.ids, member = self.ids[alive], member[:, alive]
        # The embedding may have turned since the last update; its members say where a centre is.
        self.centres = unit(member.T.astype(np.float32) @ points)
        self.updates += 1
        if len(self.ids):
            self.centres = _learn(self.centres, points, epochs=2)
        # Choosing k is the costly part: among many known points it is done only now and then.
        settled = len(points) > BATCH and member.sum() > 0.9 * len(points) and self.updates % REVIEW
        rival = self.centres if settled else _choose_centres(points)
        if len(self.ids) and (
            _silhouette(points, rival) < _silhouette(points, self.centres) + WORTH_REGROUPING
        ):
            return self.ids[(points @ self.centres.T + LOYALTY * member).argmax(1)]
        labels = (points @ rival.T).argmax(1)
        self.centres, self.ids = rival, self._inherit(labels, member, len(rival))
        return self.ids[labels]

    def state(self) -> State:
        return dict(vars(self))

    def restore(self, state: State) -> None:
        vars(self).update(state)

    def _inherit(self, labels: np.ndarray, member: np.ndarray, clusters: int) -> np.ndarray:
        """Each old id goes to the new cluster that has most of its members."""
        shared = (labels == np.arange(clusters)[:, None]).astype(np.float32) @ member
        ids = np.full(clusters, -1)
        while shared.any():
            new, old = np.unravel_index(shared.argmax(), shared.shape)
            ids[new] = self.ids[old]
            shared[new] = shared[:, old] = 0
        orphans = np.flatnonzero(ids < 0)
        ids[orphans] = self.next_id + np.arange(len(orphans))
        self.next_id += len(orphans)
        return ids


def _choose_centres(points: np.ndarray) -> np.ndarray:
    """Try several k. The silhouette favours coarse clusters, so take the finest near its best."""
    points = points[:: len(points) // SAMPLE + 1]
    most = min(len(points) // 2, int(2 * len(points) ** 0.5), MAX_CLUSTERS)
    if most < 2:
        return unit(points.mean(0, keepdims=True))
    seeds = _seeds(points, most)
    choices = {*range(2, min(most, 12) + 1), *range(most, 12, -4)}
    trials = [_learn(seeds[:k], points, epochs=4) for k in sorted(choices)]
    scores = np.array([_silhouette(points, centres) for centres in trials])
    return trials[np.flatnonzero(scores >= scores.max() - 0.05 * abs(scores.max()))[-1]]


def _seeds(points: np.ndarray, count: int) -> np.ndarray:
    """Greedy k-means++: each seed is the best of several drawn far from those before it."""
    random = np.random.default_rng(0)
    seeds, distance = [], np.full(len(points), 1.0)
    for _ in range(count):
        chance = distance**2 + 1e-9
        drawn = random.choice(len(points), 16, p=chance / chance.sum())
        distances = np.clip(1 - points[drawn] @ points.T, 0, distance)
        best = distances.sum(1).argmin()
        seeds.append(drawn[best])
        distance = distances[best]
    return points[seeds]


def _learn(centres: np.ndarray, points: np.ndarray, epochs: int) -> np.ndarray:
    random, counts = np.random.default_rng(0), np.ones((len(centres), 1), np.float32)
    for _ in range(epochs):
        for rows in np.array_split(random.permutation(len(points)), len(points) // BATCH + 1):
            batch = points[rows]
            won = (batch @ centres.T).argmax(1) == np.arange(len(centres))[:, None]
            centres = unit(centres * counts + won.astype(np.float32) @ batch)
            counts = np.minimum(counts / 2 + won.sum(1, keepdims=True) / 2, MEMORY, dtype="f4")
    return centres


def _silhouette(points: np.ndarray, centres: np.ndarray) -> float:
    """The mean silhouette under cosine distance, which needs only each cluster's sum."""
    member = (points @ centres.T).argmax(1)[:, None] == np.arange(len(centres))
    member = member[:, member.any(0)]
    if member.shape[1] < 2:
        return 0.0
    others = member.sum(0) - member
    distance = 1 - (points @ (points.T @ member.astype(np.float32)) - member) / others.clip(1)
    own, nearest = distance[member], np.where(member, np.inf, distance).min(1)
    scores = (nearest - own) / np.maximum(np.maximum(own, nearest), 1e-9)
    return float((scores * (others[member] > 0)).mean())
