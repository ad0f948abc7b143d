import numpy as np

from tests.shops import event
from tradewind import Engine


def test_the_spectrum_joins_items_of_one_taste_that_no_customer_took_together(tmp_path):
    random, events = np.random.default_rng(0), []
    for user in range(600):
        taste = user % 3
        chosen = [n for n in random.choice(40, 8, replace=False) if n != user // 3 % 2]
        events += [event(f"u{user}", f"{taste}-{n}") for n in chosen]
    with Engine(tmp_path) as engine:
        engine.ingest(events)
        find, spectrum = engine.replica.catalogue.items.find, engine.replica.scorer.model.spectrum
    broad = spectrum[:, :3] / np.linalg.norm(spectrum[:, :3], axis=1, keepdims=True)
    assert broad[find("0-0")] @ broad[find("0-1")] > 0.9
    assert abs(broad[find("0-0")] @ broad[find("1-1")]) < 0.1
