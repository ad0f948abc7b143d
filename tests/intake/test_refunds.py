import json

import pytest

from tradewind import Engine

SHOPIFY = """\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku
#2,b@example.com,paid,2024-05-02 09:00:00,1,Cup,cup
#1,a@example.com,{},2024-05-01 09:00:59,2,Hat,hat
#1,,,,1,Tee,tee
"""
WOOCOMMERCE = """\
order_id,order_date,status,customer_id,line_item_1,line_item_2
2,5/2/2024 9:00,completed,8,product_id:cup|quantity:1,
1,5/1/2024 9:00,{},7,product_id:hat|quantity:2,product_id:tee|quantity:1
"""


def call(day, event, order, **quantities):
    products = [{"sku": sku, "quantity": count} for sku, count in quantities.items()]
    return {
        "messageId": f"m{day}",
        "userId": "u",
        "event": f"Order {event}",
        "timestamp": f"2024-03-0{day}T12:00:00Z",
        "properties": {"order_id": order, "products": products},
    }


def lines(*calls):
    return "".join(json.dumps(each) + "\n" for each in calls)


def returns(events):
    return sorted(events.filter(type="return").select("item", "quantity").rows())


@pytest.mark.parametrize("export", [SHOPIFY, WOOCOMMERCE], ids=["Shopify", "WooCommerce"])
def test_refunded_order_is_bought_and_then_returned(read, save, export):
    events, _ = read(save(export.format("refunded")))
    assert events["type"].to_list() == ["purchase", "purchase", "return", "return", "purchase"]
    assert returns(events) == [("hat", 2), ("tee", 1)]


def test_later_export_adds_only_the_refund_of_an_order_and_only_once(save, tmp_path):
    with Engine(tmp_path / "shop") as engine:
        statuses = ("paid", "refunded", "refunded")
        reports = [engine.ingest(save(SHOPIFY.format(status))) for status in statuses]
    assert [(report.accepted, report.duplicates) for report in reports] == [(3, 0), (2, 3), (0, 5)]


def test_refund_that_names_only_an_order_returns_what_is_left_of_it(read, save):
    bought = call(2, "Completed", "o", hat=3, tee=1, cup=1)
    events, found = read(
        save(
            lines(
                call(1, "Completed", "other", hat=1),
                bought,
                bought,
                call(3, "Refunded", "o", hat=1, cup=1),
                call(4, "Cancelled", "o"),
                call(5, "Refunded", "o"),
            )
        )
    )
    assert returns(events.tail(2)) == [("hat", 2), ("tee", 1)]
    assert events["time"].dt.day().to_list()[-3:] == [3, 4, 4]
    assert (found.report.duplicates, found.report.skipped) == (1, 0)


def test_refund_of_an_order_that_is_out_of_sight_is_skipped_and_says_why(read, save):
    refund = lines(call(4, "Refunded", "o"))
    in_file, in_message = read(save(refund))[1], read(refund.encode())[1]
    assert (in_file.total, in_file.report.skipped) == (0, 1)
    assert "still count as purchases" in in_file.report.notes[0]
    assert "send its products" in next(iter(in_message.report.reasons))
