"""Try a cart: the real widget, and why each item is or is not suggested."""

from decimal import Decimal
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from cartfill.console.forms import amount_in, fault_in
from cartfill.console.page import Visit
from cartfill.errors import RequestError
from cartfill.recommend.recommender import request_of
from cartfill.recommend.reply.explain import explain

router = APIRouter()
_FOUND = 8
# As the widget asks.
_LISTS = {"top_n": 9, "top_bundles": 6, "top_picks": 4, "choices": True}


@router.get("/try")
def try_a_cart(
    page: Visit,
    item: Annotated[list[str], Query(default_factory=list, max_length=100)],
    q: str = "",
    gap: str = "",
    promotion: str = "",
    market: str = "",
) -> Response:
    snapshot, cart = page.console.snapshot, list(dict.fromkeys(item))
    index = snapshot.catalog_index
    best_sellers = (index.items[row] for row in index.sales_order[:_FOUND].tolist())
    found = page.console.store.catalog.search(q, most=_FOUND) if q.strip() else list(best_sellers)
    place = {}
    if chosen := snapshot.settings.markets.get(market):
        country, rate = next(iter(chosen.countries), None), chosen.rate and str(chosen.rate)
        place = {"country": country, "currency": chosen.currency, "rate": rate}
    asked = {"q": q, "gap": gap, "promotion": promotion, "market": market}
    explained: Any = None
    fault = threshold = None
    try:
        amount = amount_in(asked, "gap")
        target = {"gap": amount} if amount else {"promotion": promotion} if promotion else {}
        explained = explain(
            snapshot, request_of(cart, _LISTS | target | place), [it.item_id for it in found]
        )
        if amount and explained["reply"]["subtotal"]:
            threshold = Decimal(explained["reply"]["subtotal"]) + Decimal(explained["reply"]["gap"])
    except RequestError as error:
        fault = fault_in(error)

    def link(items: list[str]) -> str:
        return "/admin/try?" + urlencode({"item": items, **asked}, True)

    return page.show(
        "try.html",
        422 if fault else 200,
        **asked,
        form=asked,
        cart=cart,
        link=link,
        found=found,
        place=place,
        has_sales=bool(snapshot.model.manifest.data["orders"]),
        markets={"": "At home"} | {name: name for name in snapshot.settings.markets},
        names=[(index.row(it) >= 0 and index.items[index.row(it)].name) or it for it in cart],
        promotions={"": "None"} | {name: name for name in snapshot.promotions},
        currency=snapshot.currency,
        explained=explained,
        threshold=threshold,
        fault=fault,
    )
