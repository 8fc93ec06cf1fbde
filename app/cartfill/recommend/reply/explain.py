"""Why an item was suggested for a cart, or why not. It asks the same code that answers shoppers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from cartfill.domain.catalog import WITHDRAWALS
from cartfill.domain.markets import ShopProfile
from cartfill.domain.promotions import market_problems
from cartfill.domain.spelling import find_unmatched
from cartfill.recommend.answer import answer_query
from cartfill.recommend.kinds import KINDS
from cartfill.recommend.query import Query, make_query
from cartfill.recommend.schemas import CartRequest, Reply, SuggestedItem
from cartfill.recommend.snapshot import Snapshot

_REASONS = {
    "bought_before": "This shopper has bought it before.",
    "bought_together": "It sells with {} more often than by chance.",
    "similar": "It is like {}.",
    "inferred": "It sells with the same things as {} does.",
    "paired": "You have paired it with {} in your shop.",
    "popular": "It is a best seller.",
    None: "Nothing likelier fits.",
}


_NOT_PICKED = ", but not among the picks that the widget shows"


class Explanation(TypedDict):
    item_id: str
    name: str | None
    code: str
    message: str


class Explained(TypedDict):
    reply: Reply
    suggested: list[Explanation]
    asked: list[Explanation]


def explain(snapshot: Snapshot, request: CartRequest, item_ids: Sequence[str] = ()) -> Explained:
    query, index = make_query(snapshot, request), snapshot.catalog_index
    reply, suggested = answer_query(snapshot, query), dict[str, Explanation]()
    for place, item in _in_order_shown(reply):
        message = (
            f"{'Listed' if place.endswith(_NOT_PICKED) else 'Suggested'} {place}."
            f" {_why(query, index.row(item['item_id']), item)}"
        )
        found = Explanation(
            item_id=item["item_id"], name=item["name"], code="suggested", message=message
        )
        suggested.setdefault(item["item_id"], found)

    def asked(item_id: str) -> Explanation:
        if item_id in suggested:
            return suggested[item_id]
        row = index.row(item_id)
        code, message = _why_not(snapshot, query, row)
        name = index.items[row].name if row >= 0 else None
        return Explanation(item_id=item_id, name=name, code=code, message=message)

    return Explained(
        reply=reply, suggested=list(suggested.values()), asked=list(map(asked, item_ids))
    )


def unmatched_in(snapshot: Snapshot, profile: ShopProfile | None = None) -> list[tuple[str, str]]:
    vocabulary = snapshot.catalog_index.vocabulary()
    unmatched = find_unmatched(snapshot.rules, snapshot.promotions, vocabulary)
    return [
        *unmatched,
        *market_problems(snapshot.promotions, snapshot.settings.markets, profile or ShopProfile()),
    ]


def _in_order_shown(reply: Any) -> Iterator[tuple[str, SuggestedItem]]:
    picks = reply.get("picks", [])
    places = [
        (pick["list"], pick["index"], f", with a chance of {pick['chance']:.1%}") for pick in picks
    ]
    rest = _NOT_PICKED * (
        "picks" in reply and all(it["code"] != "not_calibrated" for it in reply["notes"])
    )
    places += [(name, at, rest) for name in KINDS for at in range(len(reply.get(name, ())))]
    for name, at, chance in places:
        yield from (
            (KINDS[name].phrase + chance, it) for it in KINDS[name].items_of(reply[name][at])
        )


def _why(query: Query, row: int, item: SuggestedItem) -> str:
    names = {it.rule.action: it.name for it in reversed(query.rules) if it.marks[row]}
    if item["evidence"] == "pinned":
        return f'The rule "{names["pin"]}" pins it.'
    reason = _REASONS[item["evidence"]].format(item["because_name"] or item["because"])
    return reason + (f' The rule "{names["boost"]}" boosts it.' if "boost" in names else "")


def _why_not(snapshot: Snapshot, query: Query, row: int) -> tuple[str, str]:
    index, text = snapshot.catalog_index, query.prices.currency.text
    if row < 0:
        return "unknown", "Neither the catalog nor the orders have this id."
    if any(line.row == row for line in query.lines):
        return "in_cart", "It is already in the cart."
    if not (item := index.items[row]).available:
        return item.withdrawal or "unlisted", WITHDRAWALS[item.withdrawal or "unlisted"]
    if (is_sold := query.prices.sold_here(np.array([row]))) is not None and not is_sold.item():
        return "market", "It is not sold in this market."
    for name in snapshot.rule_book.blocking(index, row, query.rules):
        return "rule", f'The rule "{name}" blocks it.'
    if row in query.excluded:
        return "excluded", "The request excludes it."
    if row in query.barred:
        return "rule", 'Another variant is in the cart, and "rules.one_per_group" is on.'
    counted, (low, high, _) = query.prices.counted(np.array([row])).item(), query.windows[0]
    if not low <= counted <= high:
        if counted < 0:
            return "no_price", "It has no price, so it cannot close a gap."
        if not counted and query.prices.listed(row):
            return "not_counted", "It does not count towards this promotion."
        return "price_window", (
            f"It counts for {text(counted)}, outside the price window of {text(low)} to {text(high)}."
            + " It is in none of the best bundles." * bool(counted < low)
        )
    return _ranked(snapshot, query, row)


def _ranked(snapshot: Snapshot, query: Query, row: int) -> tuple[str, str]:
    low, high, _ = query.windows[0]
    rows, scores, *_ = query.score(query.windows, [*query.pins, *query.nominated])
    if row not in rows:
        return (
            "not_retrieved",
            f"Nothing ties it to this cart, so it is not among the {len(rows)} candidates.",
        )
    if snapshot.margins is not None:
        scores = scores * snapshot.margins[rows] ** snapshot.rules.margin_weight
    prices = query.prices.counted(rows)
    is_ahead = (low <= prices) & (prices <= high) & (scores > scores[rows == row])
    is_ahead[: len(query.pins)] = True
    rank = query.pins.index(row) + 1 if row in query.pins else int(is_ahead.sum()) + 1
    if rank <= query.request.top_n:
        return (
            "rule",
            "A likelier item of its category or product is listed, and a diversity rule is on.",
        )
    ending = "th" if rank % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(rank % 10, "th")
    return "ranked", f"It fits, but is ranked {rank}{ending}, and {query.request.top_n} are listed."
