"""How the widget looks."""

from fastapi import APIRouter, Response
from pydantic import ValidationError

from cartfill.console.context import look_of
from cartfill.console.forms import fault_in, form_of, value_of
from cartfill.console.guard import Form
from cartfill.console.page import Page, Posted, Visit, go_to
from cartfill.errors import RequestError
from cartfill.settings.look import Look

router = APIRouter()


@router.get("/widget")
def appearance(page: Visit) -> Response:
    look = look_of(page.console.store).model_dump()
    return _page(
        page,
        form_of(look | {"text": {}}, page.console.zone)
        | {f"text.{key}": it for key, it in look["text"].items()},
    )


@router.post("/widget")
def save(page: Visit, form: Posted) -> Response:
    texts = {
        key[5:]: it.strip() for key, it in form.items() if key.startswith("text.") and it.strip()
    }
    try:
        look = Look.model_validate(value_of(form, page.console.zone) | {"text": texts})
    except (ValidationError, RequestError) as error:
        return _page(page, form, 422, fault_in(error))
    with page.console.store.owner.editing() as owner:
        owner["look"] = look.model_dump(exclude_defaults=True)
    return go_to("widget?done=look")


def _page(page: Page, form: Form, status: int = 200, fault: RequestError | None = None) -> Response:
    snapshot = page.console.snapshot
    index = snapshot.catalog_index
    rows = index.sales_order[index.prices[index.sales_order] > 0][:1].tolist()
    threshold = (
        snapshot.currency.text(index.prices.item(rows[0]) + snapshot.median_price) if rows else None
    )
    return page.show(
        "appearance.html",
        status,
        form=form,
        fault=fault,
        cart=[index.items[row].item_id for row in rows],
        threshold=threshold,
    )
