"""Finding a brand or an item by a part of its name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from tradewind.graph.catalogue import ON_SALE
from tradewind.graph.vocabulary import Vocabulary
from tradewind.web.api import Api
from tradewind.web.route import Count, Params, route

MOST_SEARCHED = 100_000


class SearchParams(Params):
    q: Annotated[str, Meta(max_length=1_024, description="Words of the name, or an id")] = ""
    k: Count = 10


class Match(msgspec.Struct):
    id: str
    name: str


class Matches(msgspec.Struct):
    matches: list[Match]


@route("GET", "/v1/brands/search")
def search_brands(api: Api, params: SearchParams) -> Matches:
    """Brands by name, largest audience first."""
    chart = api.service.market.chart
    vocabulary = chart.subjects.vocabulary
    measured = np.argsort(-chart.embedding.customers[: len(vocabulary)], kind="stable").tolist()
    order = chain(measured, range(len(measured), len(vocabulary)))
    return _search(params, vocabulary, order, chart.subjects.name)


@route("GET", "/v1/items/search")
def search_items(api: Api, params: SearchParams) -> Matches:
    """Items on sale by title, among the first 100,000; any item by its id."""
    catalogue = api.service.replica.catalogue
    on_sale = np.flatnonzero(catalogue.standing[: len(catalogue.items)] == ON_SALE)
    return _search(params, catalogue.items, map(int, on_sale), catalogue.title)


def _search(
    params: SearchParams, ids: Vocabulary, order: Iterator[int], name: Callable[[int], str]
) -> Matches:
    words, exact = params.q.casefold().split(), ids.find(params.q)

    def fits(number: int) -> bool:
        return number != exact and all(map(name(number).casefold().__contains__, words))

    found = chain([exact] * (exact >= 0), filter(fits, islice(order, MOST_SEARCHED)))
    return Matches([Match(ids.names[number], name(number)) for number in islice(found, params.k)])
