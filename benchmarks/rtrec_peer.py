"""Times rtrec's SLIM, in an environment of its own. Reads [user, item, time] rows as JSON."""

import json
import sys
import time

from rtrec.models import SLIM

BATCH, TIMED_BATCHES = 1_000, 8

rows = [(user, item, moment, 1.0) for user, item, moment in json.load(sys.stdin)]
model, half = SLIM(nn_feature_selection=50), len(rows) // 2
# A batch costs more as the log grows, so those in the middle stand for the average.
model.fit(rows[:half], progress_bar=False)
started = time.process_time()
for start in range(half, half + TIMED_BATCHES * BATCH, BATCH):
    model.fit(rows[start : start + BATCH], progress_bar=False)
rate = TIMED_BATCHES * BATCH / (time.process_time() - started)

users = list(dict.fromkeys(row[0] for row in reversed(rows[:half])))[:2_000]
started = time.process_time()
for user in users:
    model.recommend(user, top_k=10)
print(json.dumps({"fit": rate, "recommend": (time.process_time() - started) / len(users)}))
