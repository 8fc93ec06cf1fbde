"""The way in from Python."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cartfill.errors import first_fault
from cartfill.recommend.answer import answer
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.schemas import CartRequest, Reply
from cartfill.settings import Settings
from cartfill.store.models import Store


class Recommender:
    """Answers from a store's current model and catalog. Safe to share between threads."""

    def __init__(self, store: str | Path | None = None, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._store = Store.of(settings, store)
        self._live = LiveSnapshot(self._store, settings)

    @property
    def model_version(self) -> str:
        return self._live.model_version

    def recommend(self, cart: Iterable[str | Mapping[str, Any]], **fields: Any) -> Reply:
        """Takes the fields of `POST /v1/recommendations`. A cart line may be just an id."""
        return answer(self._live.snapshot, request_of(cart, fields))

    def companions(self, item_id: str, top_n: int = 10) -> Reply:
        return self.recommend([item_id], top_n=top_n)

    def refresh(self) -> None:
        """Take up changes to the catalog, erasures, shoppers' new orders, and a newly published model.

        Raises CartfillError on a model that cannot be used, and keeps answering from the old one.
        """
        self._live.refresh_catalog()
        self._live.refresh_shoppers()
        if (version := self._store.current().version) != self.model_version:
            self._live.load_model(version)


def request_of(cart: Iterable[str | Mapping[str, Any]], fields: Mapping[str, Any]) -> CartRequest:
    cart = [cart] if isinstance(cart, str) else cart
    lines = [{"item_id": line} if isinstance(line, str) else line for line in cart]
    try:
        return CartRequest.model_validate({"cart": lines, **fields})
    except ValidationError as error:
        raise first_fault(error) from None
