"""The holdout, attribution, and advice on the threshold."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response
from pydantic import ValidationError

from cartfill.console.context import Page, Posted, Visit, go_to
from cartfill.console.forms import fault_in, form_of, number_in, value_of
from cartfill.console.guard import Form
from cartfill.errors import CartfillError, RequestError
from cartfill.results.experiments import end_experiment, list_experiments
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
        "window_hours": f"{design['window_hours']:g}",
    }
    return _page(
        page, form_of(design, console.zone) | {"version": str(stored.number if stored else 0)}
    )


@router.post("/results")
def set_holdout(page: Visit, form: Posted) -> Response:
    try:
        value = value_of(form, page.console.zone) | {"name": form.get("name", "").strip() or None}
        value["holdout"] = _share(form.get("holdout", ""))
        page.console.save("experiment", SINGLE, value, number_in(form, "version"))
    except (ValidationError, RequestError) as error:
        return _page(page, form, 422, fault_in(error))
    except ConflictError:
        fault = RequestError("name", "was changed by someone else meanwhile; reload to see how")
        return _page(page, form, 409, fault)
    return go_to("results?done=saved")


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
    arrays: Any = snapshot.model.arrays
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
        results=page.console.results(),
        experiments=list_experiments(page.console.store),
        promotions={"": "Automatic"} | {name: name for name in snapshot.promotions},
    )
