"""From a history to a model, in the order of the flow."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.errors import CartfillError
from cartfill.kernels.features.names import FEATURES
from cartfill.memory import most_megabytes
from cartfill.model.arrays import FOR_SHOPPERS, SALES_RANK, Calibration, Trees
from cartfill.model.constants import FOR_NEW_MODELS
from cartfill.model.folder import Manifest, Model
from cartfill.recommend.inventory.eligible import NO_PRICE
from cartfill.recommend.snapshot import Snapshot
from cartfill.settings import Settings
from cartfill_training.graph.matrices import sum_to_one
from cartfill_training.graph.pairs import build_graph
from cartfill_training.graph.walks import walk_pairs
from cartfill_training.interactions import Interactions
from cartfill_training.item_vectors.fitting import embedding, extend_embeddings
from cartfill_training.memory_needs import check_memory
from cartfill_training.prior.catalog import structure_of
from cartfill_training.prior.mixture import (
    further_items,
    prior_tables,
    prior_weight,
    untrained_calibration,
)
from cartfill_training.prior.weights import shipped_weights
from cartfill_training.products.pooling import Pooling, catalog_digest
from cartfill_training.products.sizes import size_tables
from cartfill_training.progress import log, stage
from cartfill_training.ranker.learning import Ranker, learn_ranker
from cartfill_training.retrieval.ann_index import build_index
from cartfill_training.retrieval.counts import count_tables
from cartfill_training.retrieval.ease import ease_tables
from cartfill_training.retrieval.shoppers import shopper_tables
from cartfill_training.retrieval.tfidf import name_tables
from cartfill_training.threads import usable_cores, wait_passively
from cartfill_training.torch_process.process import Arrays, under

# Past these, two embeddings at once would take too much memory.
_MOST_ITEMS_ASIDE, _LEAST_MEGABYTES_ASIDE = 200_000, 3000
_FEWEST_ORDERS_TO_EMBED, _YOUNG_LABEL_SHARE = 30, 0.25
# On a young shop's few labels, a smaller gain over the prior is mostly luck.
_LEAST_YOUNG_GAIN = 1.05


class NonFiniteError(CartfillError):
    """Training gave vectors that hold NaN or infinity."""


def fit_model(
    sold: Interactions, catalog: Iterable[Item], currency: Currency, settings: Settings
) -> Model:
    wait_passively()
    pooling = _pooled(sold, catalog)
    history = pooling.history
    check_memory(history, settings.sdne.enabled and len(history) >= _FEWEST_ORDERS_TO_EMBED)
    with ExitStack() as stack:
        start = partial(_fitting_sources, pooling=pooling, currency=currency, settings=settings)
        # The ranker's work leaves cores idle, which the final embedding can have meanwhile.
        is_aside = usable_cores() > 1 and len(history.item_ids) <= _MOST_ITEMS_ASIDE
        is_aside &= most_megabytes() >= _LEAST_MEGABYTES_ASIDE
        finish = stack.enter_context(start(history, is_aside=True)) if is_aside else None
        ranker = _fit_ranker(pooling, currency, settings)
        log.info("Ranking by %s: %s", ranker.kind, ranker.reason)
        model = (finish or stack.enter_context(start(history)))()
    # An untrained ranker has no calibration, so the prior's stands.
    arrays = ranker.arrays() if ranker.scores else {}
    learnt = {"ranker": ranker.kind, "ranker_reason": ranker.reason, "scores": ranker.scores}
    return _with_ranker(model, arrays, learnt)


def refit_model(
    start: Model,
    history: Interactions,
    catalog: Iterable[Item],
    currency: Currency,
    settings: Settings,
) -> Model:
    """`start` was just fitted to all but the newest of `history`. Its ranker is kept if they are few."""
    has_ranker = bool(start.manifest.scores)
    if not has_ranker or start.manifest.data["orders"] < (1 - settings.ranker.label_share) * len(
        history
    ):
        return fit_model(history, catalog, currency, settings)
    pooling = _pooled(history, catalog)
    with _fitting_sources(pooling.history, pooling, currency, settings) as finish:
        model = finish()
    learnt = start.manifest.model_dump(include={"ranker", "ranker_reason", "scores"})
    return _with_ranker(model, only_ranker(start).arrays, learnt)


def only_ranker(model: Model) -> Model:
    """All that `refit_model` needs of it, so that the rest can be freed first."""
    of_ranker = Trees._fields + Calibration._fields
    arrays = {k: it for k, it in model.arrays.items() if k.removeprefix(FOR_SHOPPERS) in of_ranker}
    return replace(model, arrays=arrays)


def extend_model(
    model: Model,
    sold: Interactions,
    catalog: Iterable[Item],
    currency: Currency,
    settings: Settings,
) -> Model:
    """Count afresh, but keep what was learnt."""
    has_prior = model.constants().prior_weight > 0
    pooling = Pooling(sold, catalog, has_prior, model.item_ids)
    history, items = pooling.history, list(pooling.products.values())
    settings = settings.with_recipe(model.manifest.settings)
    if not under("encoder", model.arrays):
        settings = _without_sdne(settings)
    arrays, graph, walked = _count(history, pooling, has_prior, settings)
    arrays |= extend_embeddings(model.arrays, items, graph, walked, arrays["item_facts"], settings)
    added = len(items) - len(model.item_ids)
    arrays["ease_slot"] = np.pad(model.arrays["ease_slot"], (0, added), constant_values=-1)
    trained_at = model.manifest.trained_at or model.manifest.created_at
    manifest = model.manifest.model_copy(update={"is_update": True, "trained_at": trained_at})
    kept = {name: it for name, it in model.arrays.items() if not name.startswith("sold_")}
    return _assemble(history, pooling, kept | arrays, currency, manifest)


def _pooled(sold: Interactions, catalog: Iterable[Item]) -> Pooling:
    pooling = Pooling(sold, catalog, prior_weight(len(sold)) > 0)
    if not pooling.products:
        raise CartfillError("there are neither orders nor products, so there is nothing to learn")
    return pooling


def _without_sdne(settings: Settings) -> Settings:
    return settings.model_copy(update={"sdne": settings.sdne.model_copy(update={"enabled": False})})


def _fit_ranker(pooling: Pooling, currency: Currency, settings: Settings) -> Ranker:
    if not settings.ranker.enabled:
        return Ranker("ranker.enabled is false")
    if (sold := len(pooling.sold)) < settings.ranker.fewest_orders:
        return Ranker(f"too few orders to learn from: {sold} in all")
    share, is_young = settings.ranker.label_share, prior_weight(len(pooling.sold)) == 1
    share = max(share, _YOUNG_LABEL_SHARE) if is_young else share
    earlier, later = pooling.history.split_newest(share)
    usable, needed = int((later.sizes > 1).sum()), settings.ranker.fewest_orders
    if usable < needed or earlier.sizes.max() < 2:
        return Ranker(f"too few orders to learn from: {usable} recent ones, and {needed} needed")
    log.info("Fitting on the earlier %s orders, for the ranker to learn from", f"{len(earlier):,}")
    with _fitting_sources(earlier, pooling, currency, settings) as finish:
        import_module("lightgbm")  # It takes a second, and we would only wait.
        model = finish()
    with stage("Learning the ranker"):
        ranker = learn_ranker(all_on_offer(model, pooling.catalog.values()), later, settings)
    scores = ranker.scores
    if is_young and scores and scores["ranker_ndcg"] < _LEAST_YOUNG_GAIN * scores["blend_ndcg"]:
        return Ranker("with so few orders the trees must beat the prior clearly, and did not")
    return ranker


def all_on_offer(model: Model, catalog: Iterable[Item]) -> Snapshot:
    """Every trained item, with no rule applied: what is sold out today was on sale then."""
    by_id = {item.item_id: item for item in catalog}
    trained = (by_id.get(item_id, Item(item_id)) for item_id in model.item_ids)
    # Without options, each row stands for its whole product.
    items = [item._replace(available=True, options={}) for item in trained]
    return Snapshot(model, Settings(), items)


@contextmanager
def _fitting_sources(
    history: Interactions,
    pooling: Pooling,
    currency: Currency,
    settings: Settings,
    is_aside: bool = False,
) -> Iterator[Callable[[], Model]]:
    """Starts on a model with no ranker, and gives a function that finishes it."""
    items = [pooling.products[item_id] for item_id in history.item_ids]
    weight, further = prior_weight(len(pooling.sold)), further_items(history)
    arrays, graph, walked = _count(history, pooling, weight > 0, settings)
    unlearnt = Ranker("not yet learnt")
    if weight:
        unlearnt = replace(
            unlearnt, calibration=untrained_calibration(arrays["prior_base"], further)
        )
    manifest = Manifest(
        created_at="",
        currency=currency.code,
        median_line_price=None,
        ranker=unlearnt.kind,
        ranker_reason=unlearnt.reason,
        features=list(FEATURES),
        constants=FOR_NEW_MODELS._replace(prior_weight=weight, further_items=further)._asdict(),
        settings=settings.recipe(),
        data={},
        scores={},
    )

    def finish() -> Model:
        with stage("Embedding the items"):
            learnt = vectors()
        with stage("Fitting EASE"):
            learnt |= ease_tables(history)
        return _assemble(history, pooling, arrays | learnt | unlearnt.arrays(), currency, manifest)

    if (history.sizes > 1).sum() < _FEWEST_ORDERS_TO_EMBED:
        settings = _without_sdne(settings)
    with embedding(
        history, items, graph, walked, arrays["item_facts"], settings, is_aside
    ) as vectors:
        del graph, walked
        yield finish


def _with_ranker(model: Model, arrays: Arrays, learnt: dict[str, Any]) -> Model:
    return replace(
        model, manifest=model.manifest.model_copy(update=learnt), arrays=model.arrays | arrays
    )


def _count(
    history: Interactions, pooling: Pooling, has_prior: bool, settings: Settings
) -> tuple[Arrays, sp.csr_array, sp.csr_array]:
    items = [pooling.products[item_id] for item_id in history.item_ids]
    with stage("Building the graph"):
        graph = build_graph(history, settings)
    with stage("Walking the graph"):
        matrix = graph.matrix()
        walked = walk_pairs(matrix, settings.walks, settings.seed)
    arrays = count_tables(history, items, graph)
    arrays |= shopper_tables(history, arrays["item_category"])
    sold, catalog = pooling.sold, list(pooling.catalog.values())
    arrays |= size_tables(
        sold, list(map(pooling.item, sold.item_ids)), catalog, arrays["shopper_keys"]
    )
    if has_prior:
        structure = structure_of(items, pooling.row_of_any_id(history.item_ids))
        arrays |= prior_tables(history, structure, shipped_weights())
        arrays["merchant_links"] = np.column_stack(structure.links.nonzero()).astype(np.int32)
        if prior_weight(len(sold)) == 1:
            by_prior = np.argsort(-arrays["prior_base"], kind="stable")
            arrays["item_facts"][by_prior, SALES_RANK] = np.arange(len(items))
    arrays |= name_tables(items, arrays["item_facts"][:, SALES_RANK])
    has_walks = settings.walks.kind != "none"
    shares = sum_to_one(walked) if has_walks else sp.csr_array(matrix.shape, dtype=np.float32)
    arrays["walk_starts"] = shares.indptr.astype(np.int64)
    arrays["walk_items"], arrays["walk_shares"] = shares.indices.astype(np.int32), shares.data
    return arrays, matrix, walked


def _assemble(
    history: Interactions,
    pooling: Pooling,
    arrays: Arrays,
    currency: Currency,
    manifest: Manifest,
) -> Model:
    for name, array in arrays.items():
        if name.endswith("_vectors") and not np.isfinite(array).all():
            raise NonFiniteError(f"training gave non-finite {name}; lower the learning rates")
    items = [pooling.products[item_id] for item_id in history.item_ids]
    if any(item.is_variant for item in items):
        arrays = arrays | dict(pooling.sold.variant_arrays())
    prices = np.array(
        [NO_PRICE if it.price is None else currency.rounded(it.price) for it in items]
    )
    index, index_arrays = build_index(arrays["target_vectors"], prices)
    line_prices = prices[history.items[-1_000_000:]]
    line_prices = line_prices[line_prices > 0]
    if not len(line_prices) and "prior_base" in arrays and (is_priced := prices > 0).any():
        shares = arrays["prior_base"][is_priced]
        line_prices = np.quantile(prices[is_priced], [0.5], weights=shares, method="inverted_cdf")
    median = currency.text(int(np.median(line_prices))) if len(line_prices) else None
    statistics = {
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "median_line_price": median,
        "data": pooling.sold.summary(),
        "catalog_digest": catalog_digest(pooling.catalog.values()),
    }
    return Model(
        manifest.model_copy(update=statistics), history.item_ids, arrays | index_arrays, index
    )
