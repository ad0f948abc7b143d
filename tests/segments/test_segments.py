import json
from dataclasses import asdict
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import adjusted_rand_score

from tradewind import InputError
from tradewind.market.segments import elbow_svg, segment, segment_regions


def planted(k, size=90):
    """Markets in which each segment is high in a column of its own."""
    random, truth = np.random.default_rng(k), np.arange(size) % k
    values = (5 + 10 * np.eye(k)[truth] + random.normal(size=(size, k))) * 10.0 ** np.arange(k)
    table = pl.DataFrame(values.round(2), schema=[f"measure_{n}" for n in range(k)])
    names = [f"Town {n}" for n in range(size)]
    return table.with_columns(
        market=pl.Series(names), market_id=random.permutation(size) * 7
    ), truth


@pytest.mark.parametrize("k", [2, 3, 5, 8])
def test_planted_segments_are_found_and_described(k):
    table, truth = planted(k)
    result = segment(table)
    assert (result.k, adjusted_rand_score(truth, result.labels)) == (k, 1)
    assert result.left_out == {"market": "a name", "market_id": "an id"}
    assert "high measure 0" in result.segments[result.labels[0]].profile
    assert json.loads(json.dumps(asdict(result), allow_nan=False))["markets"][0] == "Town 0"


def test_empty_cells_and_errors_leave_the_segments_as_they_are(tmp_path):
    table, truth = planted(4)
    table = table.with_columns(
        table["measure_0"].scatter([1, 4, 6], None),
        table["measure_1"].cast(pl.String).scatter(2, "#DIV/0!"),
    )
    table.write_csv(path := tmp_path / "markets.csv")
    result = segment(path)
    assert adjusted_rand_score(truth, result.labels) > 0.95
    assert "row 4" in result.notes[0]


def test_table_as_people_save_it_gives_the_same_labels(tmp_path):
    table, _ = planted(3)
    saved = (
        table.reverse().select(reversed(table.columns)).write_csv(separator=";", decimal_comma=True)
    )
    path = tmp_path / "markets.csv"
    path.write_text(f"Markets 2024\n\n{saved};Total;1;2;3\nSource: survey\n", "utf-16")
    assert segment(path).labels[::-1] == segment(table).labels


def test_categories_alone_make_segments():
    table = pl.DataFrame(
        {"climate": ["dry", "wet", "cold"] * 10, "size": ["big", "small", "mid"] * 10}
    )
    result = segment(table)
    assert (result.k, result.labels[:3] * 10) == (3, result.labels)


def test_a_market_with_no_values_makes_no_segment_of_its_own():
    table = pl.DataFrame(
        {"market": [f"Town {n}" for n in range(21)], "climate": ["dry", "wet"] * 10 + [None]}
    )
    result = segment(table)
    assert (result.k, len(result.labels)) == (2, 21)
    assert "no values" in result.notes[0]


def test_rows_roll_up_to_markets_by_their_mix_of_spend():
    rows = [
        {"DMA": f"m{n}", "medium": medium, "year": year, "spend": 90 + n if n % 2 == side else 10}
        for n in range(20)
        for year in (2023, 2024)
        for side, medium in enumerate(["tv", "radio"])
    ]
    result = segment(pl.DataFrame(rows), by="dma", k=2)
    assert adjusted_rand_score(np.arange(80) // 4 % 2, result.labels) == 1
    assert [part.size for part in result.segments] == [10, 10]
    assert result.columns == ["medium: radio share", "medium: tv share", "spend"]
    assert "--by" in segment(pl.DataFrame(rows)).notes[0]


@pytest.mark.parametrize("size", [1, 2, 3])
def test_tiny_table_gets_a_label_for_each_row(size):
    result = segment(planted(2)[0].head(size))
    assert (len(result.labels), result.k) == (size, min(size, 2))


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (pl.DataFrame({"name": ["a", "b", "c"]}), {}, "No column tells"),
        (pl.DataFrame({"x": [1, 5]}), {"k": 3}, "k must be"),
        (pl.DataFrame({"x": [1, 5]}), {"by": "town"}, "no column 'town'"),
        (pl.DataFrame({"x": []}), {}, "no rows"),
    ],
)
def test_unusable_request_is_explained(table, options, cause):
    with pytest.raises(InputError, match=cause):
        segment(table, **options)


def test_elbow_plot_marks_the_chosen_k():
    plot = ElementTree.fromstring(elbow_svg(segment(planted(3)[0])))
    assert "k = 3" in [element.text for element in plot]


def regions(mixes, sizes):
    random = np.random.default_rng(0)
    counts = [random.multinomial(size, mixes[n % len(mixes)]) for n, size in enumerate(sizes)]
    names = [f"r{n}" for n in range(len(sizes))]
    return segment_regions(
        names, [f"b{n}" for n in range(40)], csr_matrix(np.reshape(counts, (-1, 40)))
    )


MIXES = np.random.default_rng(1).dirichlet(np.full(40, 2.0), 4)
SIZES = np.geomspace(300, 1_000_000, 40).astype(int).tolist()


def test_regions_group_by_brand_mix_and_not_by_size():
    result = regions(MIXES, [*SIZES, 3, 0])
    assert (result.k, adjusted_rand_score(np.arange(40) % 4, result.labels[:40])) == (4, 1)
    assert len(result.labels) == 42


def test_regions_with_one_mix_are_one_segment():
    assert regions(MIXES[:1], SIZES).k == 1


@pytest.mark.parametrize(("sizes", "k"), [([], 0), ([500], 1), ([500, 900], 2), ([2, 1, 0], 1)])
def test_few_or_tiny_regions_are_handled(sizes, k):
    result = regions(MIXES, sizes)
    assert (result.k, len(result.labels)) == (k, len(sizes))
    assert ElementTree.fromstring(elbow_svg(result)).tag.endswith("svg")
