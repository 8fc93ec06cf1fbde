"""The holdout, attribution, and advice on the threshold."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from pydantic import ValidationError

from cartfill.console.forms import amount_in, fault_in, form_of, number_in, value_of
from cartfill.console.guard import Form
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.errors import CartfillError, RequestError
from cartfill.results.experiments import end_experiment, list_experiments, plan_for
from cartfill.results.thresholds import advise
from cartfill.store.merchandising import SINGLE, ConflictError

router = APIRouter()
_ORDERS_FOR_ADVICE = 20_000


@router.get("/results")
def results(page: Visit) -> Response:
    console = page.console
    stored = console.store.merchandising.current().get(("experiment", SINGLE))
    design = console.snapshot.experiment.model_dump(mode="json", exclude_none=True)
    design |= {
        "holdout": f"{100 * design['holdout']:g}",
        "placements": " ".join(design["placements"]),
        "window_hours": f"{design['window_hours']:g}",
    }
    return _page(
        page, form_of(design, console.zone) | {"version": str(stored.number if stored else 0)}
    )


@router.post("/results")
def set_holdout(page: Visit, form: Posted) -> Response:
    try:
        value = value_of(form, page.console.zone) | {"name": form.get("name", "").strip() or None}
        value["holdout"], value["placements"] = (
            _share(amount_in(form, "holdout") or ""),
            form.get("placements", "").split(),
        )
        page.console.save_form("experiment", SINGLE, value, number_in(form, "version"))
    except (ValidationError, RequestError) as error:
        return _page(page, form, 422, fault_in(error))
    except ConflictError:
        fault = RequestError("name", "was changed by someone else meanwhile; reload to see how")
        return _page(page, form, 409, fault)
    ended = {row.id for row in list_experiments(page.console.store) if row.ended_at}
    page.console.results(is_outdated=True)
    return go_to(
        f"results?done={'saved_ended' if page.console.snapshot.experiment.id in ended else 'saved'}"
    )


@router.post("/first-experiment")
def begin(page: Visit, _: Posted) -> Response:
    console, proposed = (
        page.console,
        plan_for(page.console.store) or {"holdout": 0.5, "placements": ["cart"]},
    )
    design = {"name": f"{datetime.now(console.zone):%B %Y}"} | {
        it: proposed[it] for it in ("holdout", "placements")
    }
    console.replace(
        "experiment", SINGLE, console.snapshot.experiment.model_dump(mode="json") | design
    )
    with console.store.owner.editing() as owner:
        owner.setdefault("look", {}).setdefault("measure", "consent")
    return go_to("results?done=begun")


@router.post("/end")
def end(page: Visit, form: Posted) -> Response:
    end_experiment(page.console.store, page.console.settings, form.get("experiment", ""))
    page.console.results(is_outdated=True)
    return go_to("results?done=ended")


def _share(percent: str) -> float:
    with suppress(ValueError):
        if 0 < float(percent) < 100:
            return round(float(percent) / 100, 8)
    raise RequestError("holdout", "must be a percentage over 0 and under 100")


def _page(page: Page, form: Form, status: int = 200, fault: RequestError | None = None) -> Response:
    snapshot, advice = page.console.snapshot, None
    arrays: Any = page.console.store.newest().arrays
    starts, cost = (
        arrays["basket_starts"][-_ORDERS_FOR_ADVICE - 1 :],
        snapshot.experiment.shipping_cost,
    )
    spent, quantities = (arrays[f"basket_{name}"][starts[0] :] for name in ("spent", "quantities"))
    shipping = None if cost is None else float(cost)
    with suppress(CartfillError):  # There may be no prices.
        advice = advise(starts - starts[0], spent, quantities, snapshot.currency, shipping)
    return page.show(
        "measuring.html",
        status,
        form=form,
        fault=fault,
        advice=advice,
        is_named=bool(snapshot.experiment.name),
        results=page.console.results(),
        experiments=list_experiments(page.console.store),
        promotions={"": "Automatic"} | {name: name for name in snapshot.promotions},
    )
