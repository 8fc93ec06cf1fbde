"""From a request to its reply: the query, then retrieval, features, ranking and selection."""

import os
from typing import Any

from cartfill.recommend.history import NO_HISTORY
from cartfill.recommend.query import Query, make_query
from cartfill.recommend.schemas import CartRequest, Note, Reply
from cartfill.recommend.scorer import NO_ROWS
from cartfill.recommend.selection.lists import Selection
from cartfill.recommend.selection.picks import Picks
from cartfill.recommend.snapshot import Snapshot
from cartfill.recommend.suggestions import SuggestionWriter

_NOTES = {
    "fewer_items": "No more eligible items fit.",
    "nothing_closes": "Nothing closes the gap within max_overshoot; `partial` narrows it.",
    "no_known_items": "The cart holds nothing that the model knows, so these are best sellers.",
    "promotion_inactive": "The promotion has not started, or has ended.",
    "sample_shop": "This model is of the invented sample shop, and not of your orders.",
    "holdout": "This visitor is held out, and should be shown nothing.",
    "not_calibrated": "This model cannot tell chances, so there are no picks; use the lists.",
    "token_refused": "The customer token is forged or has expired, so this is a guest's answer.",
    "shoppers_off": "Shopper history is off, so this is a guest's answer; see customers.secret.",
}


def answer(snapshot: Snapshot, request: CartRequest, request_id: str | None = None) -> Reply:
    return answer_query(snapshot, make_query(snapshot, request), request_id)


def answer_holdout(
    snapshot: Snapshot, request: CartRequest, request_id: str | None = None
) -> Reply:
    query, sees = make_query(snapshot, request, NO_HISTORY), snapshot.experiment.holdout_sees
    query.cart = query.cart_rows = NO_ROWS
    reply = answer_query(snapshot, query, request_id)
    reply["notes"] = [note for note in reply["notes"] if note["code"] != "no_known_items"]
    if sees != "bestsellers":
        reply.update({"items": [], "bundles": [], "top_ups": [], "partial": []})
        reply["notes"] = [Note(code="holdout", message=_NOTES["holdout"])] * (sees == "nothing")
        if request.top_picks:
            reply["picks"] = []
    return reply


def answer_query(snapshot: Snapshot, query: Query, request_id: str | None = None) -> Reply:
    request = query.request
    scored = query.score(query.windows, [*query.pins, *query.nominated])
    selection, target, lines = Selection(snapshot, query, scored), query.target, query.lines
    items = selection.items()
    bundles, top_ups = (selection.bundles(), selection.top_ups()) if target.gap else ([], [])
    is_stuck = bool(target.gap) and not (items or bundles or top_ups)
    picks = None
    if request.top_picks and selection.calibration.usual_chance.item():
        picks = Picks(snapshot, query, selection)
        picks.add_singles("items", items)
        picks.add_bundles(bundles)
        picks.add_top_ups(top_ups)
    partial = (
        selection.partial() if target.gap and (is_stuck if picks is None else not picks) else []
    )
    if picks is not None and partial:
        picks.add_singles("partial", partial)

    rows = [row for row, _ in items + partial] + [row for each in bundles for row, _ in each.units]
    writer, text = SuggestionWriter(snapshot, query, rows), snapshot.currency.text
    holds = {
        "fewer_items": len(items) < request.top_n,
        "nothing_closes": is_stuck,
        "no_known_items": not len(query.cart),
        "promotion_inactive": target.standing and not target.promotion,
        "sample_shop": snapshot.model.manifest.is_sample,
        "not_calibrated": request.top_picks and picks is None,
        query.guest_note: query.guest_note,
    }
    reply: Reply = {
        "request_id": request_id or os.urandom(8).hex(),
        "model_version": snapshot.model.manifest.version,
        "currency": snapshot.currency.code,
        "subtotal": None if target.subtotal is None else text(target.subtotal),
        "gap": None if target.gap is None else text(target.gap),
        "max_overshoot": text(target.room) if target.gap else None,
        "promotion": target.standing,
        "items": writer.singles(items),
        "bundles": [writer.bundle(each) for each in bundles],
        "top_ups": [writer.top_up(top_up) for top_up in top_ups],
        "partial": writer.singles(partial),
        "unknown_items": list(dict.fromkeys(line.item.item_id for line in lines if line.row < 0)),
        "notes": [Note(code=code, message=_NOTES[code]) for code in holds if code and holds[code]],
    }
    if snapshot.margins is not None:
        _hide_margins(reply)
    if request.top_picks:
        reply["picks"] = picks.best() if picks else []
    return reply


def _hide_margins(reply: Any) -> None:
    """Scores fall along a list. Were they weighted by margin to do so, they would give costs away."""
    for entries in (reply[name] for name in ("items", "bundles", "partial")):
        for entry, score in zip(
            entries, sorted((it["score"] for it in entries), reverse=True), strict=True
        ):
            for part in (entry, *entry.get("items", ())):
                part["score"] = score
