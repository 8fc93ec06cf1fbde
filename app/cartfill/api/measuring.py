"""Answering a visitor by their variant, and taking the widget's events."""

from collections.abc import Callable
from functools import partial

from fastapi import FastAPI, HTTPException, Request

from cartfill.api.bodies import FAULTS, body_of, read_body
from cartfill.api.faults import Fault
from cartfill.errors import CartfillError
from cartfill.recommend.answer import answer, for_holdout
from cartfill.recommend.schemas import CartRequest, Reply
from cartfill.recommend.snapshot import Snapshot
from cartfill.results.events import EventBatch, event_rows, reply_id
from cartfill.results.first_reply import first_reply
from cartfill.results.recorder import Recorder

_LARGEST_BODY = 32_768


def answer_visitor(
    snapshot: Snapshot,
    recorder: Recorder,
    request: CartRequest,
    request_id: str,
    is_trusted: Callable[[], bool],
) -> Reply:
    visitor, experiment = request.visitor_id, snapshot.experiment
    if not visitor:
        return answer(snapshot, request, request_id)
    is_running = experiment.tests(request.placement) and experiment.id not in recorder.ended
    variant = experiment.variant_of(visitor) if is_running else None
    # It is worked out for the holdout too, which so waits just as long.
    reply = answer(snapshot, request, request_id)
    if variant:
        first = partial(first_reply, snapshot, request, reply)
        recorder.enrol(experiment, visitor, variant, is_trusted, first)
        reply = for_holdout(snapshot, request, reply) if variant == "holdout" else reply
        reply["variant"] = variant
    # What a holdout is shown is not ours to take credit for.
    if recorder.key and variant != "holdout":
        rate = float(snapshot.markets.place_of(request).rate or 1)
        gap = float(reply["gap"] or 0) / rate * 10**snapshot.currency.digits
        reply["reply_id"] = reply_id(
            recorder.key, visitor, reply, gap / (snapshot.median_price or 1), request.placement
        )
    return reply


def add_event_route(app: FastAPI, recorder: Recorder) -> None:
    @app.post(
        "/v1/events",
        status_code=202,
        responses=FAULTS | {429: {"model": Fault}},
        openapi_extra=body_of(EventBatch),
    )
    async def post_events(request: Request) -> None:
        """What a visitor saw, clicked and added. A repeat counts once."""
        batch = EventBatch.model_validate_json(await read_body(request, _LARGEST_BODY))
        if not recorder.key:
            raise CartfillError("the store's database cannot be used")
        if not recorder.add(list(event_rows(recorder.key, batch))):
            raise HTTPException(429, "too many events; see events.per_second")
