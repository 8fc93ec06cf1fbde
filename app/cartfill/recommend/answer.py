"""From a request to its reply: the query, then retrieval, features, ranking and selection."""

import os
from itertools import chain, repeat
from typing import Any

from cartfill.recommend.context.history import NO_HISTORY
from cartfill.recommend.kinds import KINDS
from cartfill.recommend.query import Query, make_query
from cartfill.recommend.reply.writer import Writer
from cartfill.recommend.retrieval.scorer import NO_ROWS
from cartfill.recommend.schemas import CartRequest, Note, Reply
from cartfill.recommend.selection.candidates import Candidates
from cartfill.recommend.selection.picks import Picks
from cartfill.recommend.selection.suggestion import Suggestion
from cartfill.recommend.snapshot import Snapshot

_NOTES = {
    "fewer_items": "No more eligible items fit.",
    "nothing_closes": "Nothing closes the gap within max_overshoot; `partial` narrows it.",
    "no_known_items": "The cart holds nothing that the model knows, so these are best sellers.",
    "promotion_inactive": "The promotion has not started, or has ended.",
    "no_promise": "The promotion does not list this market, so these are companions.",
    "sample_shop": "This model is of the invented sample shop, and not of your orders.",
    "warming_up": "The server has just started, so these are plain pairs and best sellers.",
    "holdout": "This visitor is held out, and should be shown nothing.",
    "not_calibrated": "This model cannot tell chances, so there are no picks; use the lists.",
    "token_refused": "The customer token is forged or has expired, so this is a guest's answer.",
    "shoppers_off": "Shopper history is off, so this is a guest's answer; see customers.secret.",
}


def answer(snapshot: Snapshot, request: CartRequest, request_id: str | None = None) -> Reply:
    return answer_query(snapshot, make_query(snapshot, request), request_id)


def for_holdout(snapshot: Snapshot, request: CartRequest, reply: Reply) -> Reply:
    """What a held-out visitor gets in place of `reply`."""
    if (sees := snapshot.experiment.holdout_sees) == "bestsellers":
        query = make_query(snapshot, request, NO_HISTORY)
        query.cart = query.cart_rows = NO_ROWS
        reply = answer_query(snapshot, query, reply["request_id"])
        reply["notes"] = [note for note in reply["notes"] if note["code"] != "no_known_items"]
        return reply
    emptied: Any = {name: [] for name in (*KINDS, "picks") if name in reply}
    emptied["notes"] = [Note(code="holdout", message=_NOTES["holdout"])] * (sees == "nothing")
    return reply | emptied


def answer_query(snapshot: Snapshot, query: Query, request_id: str | None = None) -> Reply:
    request, target, lines = query.request, query.target, query.lines
    candidates = Candidates(snapshot, query)
    is_calibrated = bool(candidates.calibration.usual_chance.item())
    picks = Picks(candidates) if request.top_picks and is_calibrated else None
    found = _suggestions(candidates, picks)
    closing = (each for name, each in found.items() if not KINDS[name].is_last_resort)
    is_stuck = bool(target.gap) and not any(closing)

    writer = Writer(snapshot, query, chain.from_iterable(found.values()))
    text = writer.text
    holds = {
        "fewer_items": len(found["items"]) < request.top_n,
        "nothing_closes": is_stuck,
        "no_known_items": not len(query.cart),
        "promotion_inactive": target.progress and not (target.promotion or target.is_elsewhere),
        "no_promise": target.is_elsewhere,
        "sample_shop": snapshot.model.manifest.is_sample,
        "warming_up": snapshot.is_stopgap,
        "not_calibrated": request.top_picks and picks is None,
        query.guest_note: query.guest_note,
    }
    reply: Any = {
        "request_id": request_id or os.urandom(8).hex(),
        "model_version": snapshot.model.manifest.version,
        "currency": target.currency.code,
        "subtotal": None if target.subtotal is None else text(target.subtotal),
        "gap": None if target.gap is None else text(target.gap),
        "max_overshoot": text(target.max_overshoot) if target.gap else None,
        "promotion": target.progress,
    }
    for name, suggestions in found.items():
        reply[name] = list(map(KINDS[name].write, repeat(writer), suggestions))
    reply["unknown_items"] = list({line.item.item_id: None for line in lines if line.row < 0})
    reply["notes"] = [Note(code=it, message=_NOTES[it]) for it in holds if it and holds[it]]
    if snapshot.margins is not None:
        _hide_margins(reply)
    if request.top_picks:
        reply["picks"] = [] if picks is None else picks.best()
    return reply


def _suggestions(candidates: Candidates, picks: Picks | None) -> dict[str, list[Suggestion]]:
    found: dict[str, list[Suggestion]] = {}
    for name, kind in KINDS.items():
        if kind.asked_by and not getattr(candidates.request, kind.asked_by):
            continue
        is_needed = candidates.gap or not kind.needs_gap
        if is_needed and kind.is_last_resort:
            is_needed = not (any(found.values()) if picks is None else picks)
        found[name] = kind.find(candidates) if is_needed else []
        if picks is not None:
            picks.consider(found[name])
    return found


def _hide_margins(reply: Any) -> None:
    """Scores fall along a list. Were they weighted by margin to do so, they would give costs away."""
    for name, kind in KINDS.items():
        entries = reply.get(name, ())
        for entry, score in zip(
            entries, sorted((it["score"] for it in entries), reverse=True), strict=True
        ):
            for part in (entry, *kind.items_of(entry)):
                part["score"] = score
