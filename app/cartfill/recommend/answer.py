"""From a request to its reply: the query, then retrieval, features, ranking and selection."""

import os

import numpy as np

from cartfill.recommend.query import make_query
from cartfill.recommend.schemas import CartRequest, Note, Reply
from cartfill.recommend.selection.lists import Selection
from cartfill.recommend.snapshot import Snapshot
from cartfill.recommend.suggestions import SuggestionWriter

_NOTES = {
    "fewer_items": "No more eligible items fit.",
    "nothing_closes": "Nothing closes the gap within max_overshoot; `partial` narrows it.",
    "no_known_items": "The cart holds nothing that the model knows, so these are best sellers.",
    "promotion_inactive": "The promotion has not started, or has ended.",
    "sample_shop": "This model is of the invented sample shop, and not of your orders.",
}


def answer(snapshot: Snapshot, request: CartRequest, request_id: str | None = None) -> Reply:
    query = make_query(snapshot, request)
    scored = query.scorer.score(
        query.cart, query.windows, query.barred, np.array(query.pins, np.int64)
    )
    selection, target, lines = Selection(snapshot, query, scored), query.target, query.lines
    items, bundles, top_ups = selection.items(), selection.bundles(), selection.top_ups()
    is_stuck = bool(target.gap) and not (items or bundles or top_ups)
    partial = selection.partial() if is_stuck else []

    rows = [row for row, _ in items + partial] + [row for each in bundles for row, _ in each.units]
    writer, text = SuggestionWriter(snapshot, query, rows), snapshot.currency.text
    holds = {
        "fewer_items": len(items) < request.top_n,
        "nothing_closes": is_stuck,
        "no_known_items": not len(query.cart),
        "promotion_inactive": target.standing and not target.promotion,
        "sample_shop": snapshot.model.manifest.is_sample,
    }
    return {
        "request_id": request_id or os.urandom(8).hex(),
        "model_version": snapshot.model.manifest.version,
        "currency": snapshot.currency.code,
        "subtotal": None if target.subtotal is None else text(target.subtotal),
        "gap": None if target.gap is None else text(target.gap),
        "max_overshoot": text(target.room) if target.gap else None,
        "promotion": target.standing,
        "items": [writer.single(row, score) for row, score in items],
        "bundles": [writer.bundle(each) for each in bundles],
        "top_ups": [writer.top_up(top_up) for top_up in top_ups],
        "partial": [writer.single(row, score) for row, score in partial],
        "unknown_items": list(dict.fromkeys(line.item.item_id for line in lines if line.row < 0)),
        "notes": [Note(code=code, message=_NOTES[code]) for code in holds if holds[code]],
    }
