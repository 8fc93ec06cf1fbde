"""The holdout, attribution, and advice on the threshold."""

from contextlib import suppress
from datetime import datetime
from itertools import chain, count
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import ValidationError

from cartfill.console.context import Console
from cartfill.console.forms import amount_in, fault_in, form_of, number_in, value_of
from cartfill.console.guard import Form
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.errors import CartfillError, RequestError
from cartfill.results.experiments import end_experiment, list_experiments, plan_for
from cartfill.results.thresholds import advise, lines_of_market, lines_of_model
from cartfill.store.merchandising import SINGLE, ConflictError

router = APIRouter()
_PLACEMENTS = {
    "": "Every placement",
    "cart": "The cart page alone",
    "cart drawer": "The cart page and the drawer",
    "drawer": "The drawer alone",
    "product": "Product pages alone",
}


@router.get("/results")
def results(page: Visit) -> Response:
    console = page.console
    stored = console.store.merchandising.current().get(("experiment", SINGLE))
    design = console.snapshot.experiment.model_dump(mode="json", exclude_none=True)
    design |= {
        "holdout": f"{100 * design['holdout']:g}",
        "placements": " ".join(design["placements"]),
        "window_hours": f"{design['window_hours']:g}",
        "version": stored.number if stored else 0,
    }
    return _page(page, form_of(design, console.zone))


@router.post("/results")
def set_holdout(page: Visit, form: Posted) -> Response:
    console = page.console
    try:
        value = value_of(form, console.zone) | {
            "name": form.get("name", "").strip() or None,
            "holdout": _share(amount_in(form, "holdout") or ""),
            "placements": form.get("placements", "").split(),
        }
        console.save_form("experiment", SINGLE, value, number_in(form, "version"))
    except (ValidationError, RequestError) as error:
        return _page(page, form, 422, fault_in(error))
    except ConflictError:
        fault = RequestError("name", "was changed by someone else meanwhile; reload to see how")
        return _page(page, form, 409, fault)
    console.results(is_outdated=True)
    if (state := _state_of(console)) == "waiting":
        return _begun(console)
    done = {"none": "no_experiment", "ended": "saved_ended", "running": "saved"}[state]
    return go_to(f"results?done={done}")


@router.post("/first-experiment")
def begin(page: Visit, _: Posted) -> Response:
    console = page.console
    if _state_of(console) in ("none", "ended"):
        proposed = plan_for(console.store) or {"holdout": 0.5, "placements": ["cart"]}
        month = f"{datetime.now(console.zone):%B %Y}"
        taken = {row.design["name"] for row in list_experiments(console.store)}
        names = chain([month], (f"{month} ({number})" for number in count(2)))
        design = console.snapshot.experiment.model_dump(mode="json") | {
            "name": next(it for it in names if it not in taken),
            "holdout": proposed["holdout"],
            "placements": proposed["placements"],
        }
        console.replace("experiment", SINGLE, design)
    return _begun(console)


@router.post("/end")
def end(page: Visit, form: Posted) -> Response:
    end_experiment(page.console.store, page.console.settings, form.get("experiment", ""))
    page.console.results(is_outdated=True)
    return go_to("results?done=ended")


def _begun(console: Console) -> Response:
    with console.store.owner.editing() as owner:
        measure = owner.setdefault("look", {}).setdefault("measure", "consent")
    return go_to(f"results?done={'begun' if measure == 'consent' else 'saved'}")


def _state_of(console: Console) -> Literal["none", "waiting", "running", "ended"]:
    """Of the experiment that is set. It is waiting until its first visitor."""
    if not (experiment := console.snapshot.experiment).name:
        return "none"
    for row in list_experiments(console.store):
        if row.id == experiment.id:
            return "ended" if row.ended_at else "running"
    return "waiting"


def _share(percent: str) -> float:
    with suppress(ValueError):
        if 0 < (share := float(percent.rstrip("% "))) < 100:
            return round(share / 100, 8)
    raise RequestError("holdout", "must be a percentage over 0 and under 100")


def _advice(console: Console, market: str) -> dict[str, Any] | None:
    """None where there are no orders with prices."""
    snapshot, cost = console.snapshot, console.snapshot.experiment.shipping_cost
    if market:
        lines = lines_of_market(console.store, snapshot.settings, snapshot.currency, market)
    else:
        lines = lines_of_model(console.store.newest())
    with suppress(CartfillError):
        return advise(*lines, snapshot.currency, None if cost is None else float(cost))
    return None


def _page(page: Page, form: Form, status: int = 200, fault: RequestError | None = None) -> Response:
    console, snapshot = page.console, page.console.snapshot
    markets, market = snapshot.settings.markets, page.request.query_params.get("market", "")
    market = market if market in markets else ""
    tested = form.get("placements", "")
    return page.show(
        "measuring.html",
        status,
        form=form | {"market": market},
        fault=fault,
        advice=_advice(console, market),
        markets={"": "All markets"} | {name: name for name in markets},
        state=_state_of(console),
        name=snapshot.experiment.name,
        results=console.results(),
        experiments=list_experiments(console.store),
        placements=_PLACEMENTS | {tested: _PLACEMENTS.get(tested, tested)},
        promotions={"": "Automatic"} | {name: name for name in snapshot.promotions},
    )
