"""Invented visitors for the demo's own store, so that its results have something to show."""

import time
from datetime import UTC, datetime
from typing import Any

import numpy as np

from cartfill.domain.experiments import Experiment
from cartfill.domain.orders import Order, OrderLine
from cartfill.recommend.answer import answer
from cartfill.recommend.kinds import picked_items
from cartfill.recommend.live import LiveSnapshot
from cartfill.recommend.schemas import CartRequest
from cartfill.results.events import Event, EventBatch, event_rows, reply_id
from cartfill.results.experiments import SIMULATED
from cartfill.results.first_reply import FirstReply, first_reply
from cartfill.results.recorder import note_terms
from cartfill.settings import Settings
from cartfill.store import activity
from cartfill.store.database import upsert
from cartfill.store.models import Store

_VISITORS, _DAYS, _CONVERSION, _TAKEN = 20_000, 28, 0.4, 0.2


def simulate(store: Store, settings: Settings) -> Settings:
    """Carts are past orders. Some of the buyers who see a first pick take it, which plants a lift."""
    experiment = Experiment(name="Simulated", holdout=0.5, window_hours=24, shipping_cost="4.90")
    snapshot = LiveSnapshot(store, settings).snapshot
    random, index = np.random.default_rng(0), snapshot.catalog_index
    key = activity.own_key(store.activity)
    starts, items = index.tables.basket_starts, index.tables.basket_items
    times = np.sort(time.time() - 60 - random.random(_VISITORS) * _DAYS * 86_400).tolist()
    visitors, events, orders = [], [], []
    for number, at in enumerate(times):
        variant = experiment.variant_of(visitor := f"simulated-{number}")
        basket, buys = random.integers(len(starts) - 1), random.random() < _CONVERSION
        rows = items[starts[basket] : starts[basket + 1]]
        first = FirstReply(
            float(index.prices[rows].sum()) / 10**snapshot.currency.digits,
            {"items": [], "in_cart": []},
        )
        visitors.append(
            {"experiment": experiment.id, "visitor": visitor, "variant": variant, "enrolled_at": at}
            | first._asdict()
        )
        if not buys:  # Their first reply would change no figure, so it is not worked out.
            continue
        cart = [index.items[row].item_id for row in rows]
        asked = {
            "cart": [{"item_id": it} for it in cart],
            "promotion": min(snapshot.promotions, default=None),
        }
        request = CartRequest.model_validate(asked | {"top_picks": 3})
        reply: Any = answer(snapshot, request)
        visitors[-1] |= first_reply(snapshot, request, reply)._asdict()
        if variant == "cartfill":
            seen, is_taken = [], random.random() < _TAKEN
            for place, pick in enumerate(reply["picks"]):
                is_added = is_taken and not place
                for item in picked_items(reply, pick):
                    about = {
                        "list": pick["list"],
                        "item_id": item["item_id"],
                        "evidence": item["evidence"],
                    }
                    actions: Any = ["shown"] + ["clicked", "added"] * is_added
                    seen += [Event(action=action, **about) for action in actions]
                    cart += [item["item_id"]] * (is_added and random.random() < 0.9)
            usual_items = (
                float(reply["gap"] or 0) * 10**snapshot.currency.digits / snapshot.median_price
            )
            batch = EventBatch(
                visitor_id=visitor, reply_id=reply_id(key, visitor, reply, usual_items), events=seen
            )
            events += [row | {"at": at} for row in event_rows(key, batch)]
        lines = [OrderLine(item_id=it, unit_price=index.items[index.row(it)].price) for it in cart]
        placed = datetime.fromtimestamp(at + 30, UTC)
        orders.append(Order(order_id=visitor, visitor_id=visitor, items=lines, ordered_at=placed))
    store.orders.add(orders)
    note_terms(store.activity, snapshot.settings)
    with store.activity.writing() as connection:
        design = {
            "id": experiment.id,
            "design": experiment.model_dump(mode="json"),
            "started_at": times[0],
        }
        connection.execute(activity.experiments.insert(), design)
        connection.execute(activity.visitors.insert(), visitors)
        connection.execute(upsert(connection, activity.events).on_conflict_do_nothing(), events)
        activity.set_state(connection, SIMULATED, True)
    return settings.model_copy(update={"experiment": experiment})
