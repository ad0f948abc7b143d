import time
from datetime import UTC, datetime

import pytest

from tests.shops import START, event, names, orders
from tradewind import Engine, InputError


def test_an_event_changes_the_very_next_list(engine):
    engine.ingest(orders())
    engine.ingest([event("ann", "tent", 10, "view")])
    assert "stove" in names(engine.recommend("ann", k=2))
    engine.ingest([event("ann", "pen", 10.5), event("ann", "stove", 10.4)])
    assert names(engine.recommend("ann", k=1, new_only=True)) == ["ink"]


def test_a_malformed_event_is_named_and_the_rest_go_in(engine):
    report = engine.ingest([event("a", "x"), {"user": "b", "type": "view"}, event("c", "y")])
    assert (report.accepted, report.rejected) == (2, 1)
    assert report.problems[0].position == 1
    assert "item" in report.problems[0].reason
    assert (engine.status().events, engine.status().users, engine.status().items) == (2, 2, 2)


def test_a_repeated_id_counts_once_and_events_without_ids_always_count(engine):
    assert engine.ingest([event("a", "x", id="e1")] * 2).duplicates == 1
    assert engine.ingest([event("a", "x", id="e1")]).duplicates == 1
    assert engine.ingest([event("a", "x")] * 2).accepted == 2
    assert engine.status().events == 3


def test_an_overlapping_file_adds_only_what_is_new_even_after_a_restart(tmp_path):
    rows = [f"u{n % 2},x,purchase,2024-03-0{1 + n // 3}T10:00:00Z\n" for n in range(9)]
    (tmp_path / "first.csv").write_text("user,item,type,time\n" + "".join(rows[:6]))
    (tmp_path / "second.csv").write_text("user,item,type,time\n" + "".join(rows[3:]))
    with Engine(tmp_path / "data") as engine:
        assert engine.ingest(tmp_path / "first.csv").accepted == 6
    with Engine(tmp_path / "data") as engine:
        report = engine.ingest(tmp_path / "second.csv")
    assert (report.accepted, report.duplicates) == (3, 3)


@pytest.mark.parametrize("name", ["00123", "A/B 1#", "日本", " spaced "])
def test_ids_are_kept_exactly(engine, name):
    engine.ingest([event(name, name), event("other", "123")])
    assert names(engine.recommend(name, new_only=True)) == ["123"]
    assert names(engine.recommend("other", cart=[123])) == [name]


def test_an_item_and_a_brand_may_share_a_name(engine):
    engine.ingest([event("a", "Acme"), event("b", None, type="like", brand="Acme")])
    assert names(engine.recommend("b", new_only=True)) == ["Acme"]
    assert engine.recommend("b", new_only=True, kind="brand") == []


def test_a_return_weakens_its_purchase_and_is_never_interest(engine):
    engine.ingest(
        [event(f"c{n}", item) for n in range(6) for item in ("vase", "lamp")[: 1 + n % 2]]
    )
    assert names(engine.trending()) == ["vase", "lamp"]
    engine.ingest([event(f"c{n}", "vase", 0.1, "return") for n in range(5)])
    engine.ingest([event(f"d{n}", "vase", 0.1, "return") for n in range(20)])
    assert names(engine.trending()) == ["lamp", "vase"]


def test_custom_types_count_by_their_weights(tmp_path):
    with Engine(tmp_path, weights={"subscribe": 5}) as engine:
        engine.ingest([event("a", "box", type="subscribe"), event("b", "tea"), event("c", "tea")])
        assert names(engine.trending()) == ["box", "tea"]


def test_a_catalogue_that_comes_late_supplies_brands(engine):
    engine.ingest(orders())
    engine.put_items(
        [{"item": item, "brand": item.title()} for item in ("pasta", "sauce", "pen", "ink")]
    )
    assert names(engine.recommend(None, k=1, cart=["Pen"], kind="brand")) == ["Ink"]
    assert engine.nearest_brands("Pasta", k=1)[0].brand == "Sauce"


def test_variants_fold_into_their_product_even_after_their_events(engine):
    engine.ingest([event(f"c{n}", item) for n in range(9) for item in (f"shirt-{n % 3}", "tie")])
    engine.put_items([{"item": f"shirt-{size}", "product": "shirt"} for size in range(3)])
    assert names(engine.bought_together("tie")) == ["shirt"]
    assert names(engine.recommend("c1", cart=["shirt-2"])) == ["tie"]
    engine.put_items([{"item": "shirt-0", "available": False}])
    assert names(engine.bought_together("tie")) == ["shirt"]
    engine.put_items([{"item": f"shirt-{size}", "available": False} for size in (1, 2)])
    assert engine.bought_together("tie") == []


def test_a_stray_event_does_not_move_the_clock(engine):
    engine.ingest(orders())
    before, scores = engine.status().time, [entry.score for entry in engine.trending()]
    engine.ingest([{"user": "stray", "item": "gum", "type": "view"}])
    assert engine.status().time.date() == before.date()
    assert [entry.score for entry in engine.trending(6)] == pytest.approx(scores, rel=0.02)
    assert engine.ingest(orders(6, first_day=10)).late == 0


def test_a_long_silence_ages_nothing(engine):
    engine.ingest(orders())
    engine.ingest([{"user": f"live{n}", "item": "gum", "type": "view"} for n in range(6)])
    assert engine.status().time.year == datetime.now(UTC).year
    assert "gum" not in names(engine.trending(3))
    assert engine.bought_together("tent", k=1)[0].reason == "Often bought with tent"


def test_history_imported_after_live_traffic_counts_fully(engine):
    engine.ingest([{"user": f"live{n}", "item": "gum", "type": "view"} for n in range(6)])
    assert engine.ingest(orders()).notes == []
    assert engine.bought_together("tent", k=1)[0].reason == "Often bought with tent"


def test_a_first_import_that_begins_sparsely_is_not_late_and_is_read_once(engine):
    steps = []
    scattered = [event(f"u{number}", "pen", 10 * number) for number in range(8)]
    report = engine.ingest(scattered, progress=lambda done, total: steps.append(done))
    assert (report.late, steps) == (0, [8])


def test_events_over_three_days_late_are_kept_and_the_report_names_rebuild(engine):
    engine.ingest(orders())
    report = engine.ingest([event("late", "pen", -30), event("prompt", "pen", 8)])
    assert (report.accepted, report.late) == (2, 1)
    assert "tradewind rebuild" in report.notes[0]
    assert "pen" not in names(engine.recommend("late", new_only=True))
    engine.rebuild()
    assert engine.status().events == 122


def test_a_bot_and_a_flood_of_visitors_leave_other_lists_alone(engine):
    engine.ingest(orders(120))
    before = names(engine.trending(6))
    bot = [event("bot", ("spam", "pasta")[n % 2], 19.9 + n / 1e6, "view") for n in range(6_000)]
    flood = [event(f"v{n}", "spam", 19.9, "view", anonymous=True) for n in range(6_000)]
    engine.ingest(bot + flood)
    assert names(engine.recommend("stranger", k=1, cart=["pasta"])) == ["sauce"]
    assert set(names(engine.trending(6))) == set(before)


def test_only_anonymous_visitors_who_bought_nothing_expire(tmp_path):
    with Engine(tmp_path) as engine:
        engine.ingest(
            [
                event("looker", "pen", type="view", anonymous=True),
                event("guest", "pen", anonymous=True),
                event("member", "pen", type="view"),
                *orders(240),
            ]
        )
    with Engine(tmp_path) as engine:
        kept = [
            u
            for u in ("looker", "guest", "member")
            if "pen" not in names(engine.recommend(u, new_only=True))
        ]
        assert kept == ["guest", "member"]
        assert engine.status().users == 242
        assert engine.status().time > START


@pytest.mark.parametrize(
    "bad", [{"k": 0}, {"k": 10**6}, {"kind": "colour"}, {"offset": -1}, {"cart": range(5_000)}]
)
def test_a_query_past_a_limit_names_it(engine, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        engine.recommend("a", **bad)


def test_an_empty_engine_answers_every_query(engine):
    assert engine.recommend("a", cart=["x"]) == engine.recommend("a", kind="brand") == []
    assert engine.similar_items("x") == engine.bought_together("x") == engine.trending() == []
    assert engine.nearest_brands("x") == engine.alerts() == []
    assert engine.ingest([]).accepted == engine.status().events == 0


def test_a_few_trial_events_do_not_age_the_history_that_follows(engine):
    engine.ingest([{"user": f"trial{n}", "item": "gum", "type": "view"} for n in range(3)])
    engine.ingest(orders())
    assert engine.bought_together("tent", k=1)[0].reason == "Often bought with tent"


def test_rows_that_first_came_live_are_remembered_after_their_ids_expire(
    engine, tmp_path, monkeypatch
):
    export = tmp_path / "export.csv"
    export.write_text("id,user,item,type,time\ne1,ann,pen,purchase,2024-03-01T12:00:00Z\n")
    engine.ingest([event("ann", "pen", id="e1")])
    assert engine.ingest(export).duplicates == 1
    later = time.time() + 9 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    engine.ingest([event("bob", "ink", id="e2")])
    assert engine.ingest(export).duplicates == 1


def test_new_only_remembers_what_a_full_history_has_dropped(tmp_path):
    with Engine(tmp_path) as engine:
        engine.ingest([event("ann", "first"), event("bob", "other")])
        engine.ingest([event("ann", f"i{n % 9}", 1 + n / 1e6, "view") for n in range(2_100)])
    with Engine(tmp_path) as engine:
        assert names(engine.recommend("ann", new_only=True)) == ["other"]


def test_a_products_price_follows_its_first_variant(engine):
    engine.put_items([{"item": size, "product": "shirt", "price": 10} for size in "SM"])
    engine.put_items([{"item": "S", "price": 99}])
    assert names(engine.trending(min_price=50)) == ["shirt"]
