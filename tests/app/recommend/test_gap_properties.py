"""The rules for fillers, bundles and promotions, against brute force on small catalogs."""

from collections import Counter
from decimal import Decimal
from itertools import combinations, combinations_with_replacement
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartfill.domain.catalog import Item
from cartfill.domain.money import Currency
from cartfill.kernels.bundles import Parts, Terms, best_bundles
from cartfill.kernels.compiling import handle_of
from cartfill.kernels.ranking.chain import PairTables
from cartfill.model.arrays import frozen
from cartfill.recommend.answer import answer
from cartfill.recommend.schemas import CartRequest
from cartfill.recommend.snapshot import Snapshot
from cartfill_training.fitting import fit_model
from helpers import everything_in, ids, interactions_of, quick

# The last two were never sold.
NAMES = list("abcdefghijkl")
names = st.sampled_from(NAMES)
some_names = st.lists(names, max_size=3, unique=True)
categories = st.sampled_from(["x", "y", None])


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(0)
    history = interactions_of(
        [random.choice(NAMES[:10], 3, replace=False).tolist() for _ in range(60)]
    )
    history.quantities[::2] = 4
    return fit_model(history, [], Currency.of(None), quick())


@st.composite
def catalogs(draw, digits=2):
    return [
        Item(
            name,
            Decimal(draw(st.integers(1, 60))).scaleb(-digits),
            available=draw(st.integers(0, 5)) < 5,
            category=draw(categories),
            cost=draw(st.sampled_from([None, Decimal(0), Decimal("0.2")])),
            group_id=draw(st.sampled_from([None, None, "g", "h"])),
        )
        for name in NAMES
    ]


scopes = st.fixed_dictionaries({"items": some_names, "categories": st.sampled_from([[], ["X"]])})
cart_rules = st.fixed_dictionaries(
    {
        "action": st.sampled_from(["block", "pin", "boost"]),
        "items": st.lists(names, min_size=1, max_size=2),
    },
    optional={"categories": st.just(["Y"]), "if_cart_has": scopes, "unless_cart_has": scopes},
)
rule_sets = st.fixed_dictionaries(
    {},
    optional={
        "block": some_names,
        "pin": some_names,
        "boost": st.dictionaries(names, st.sampled_from([0.1, 50]), max_size=2),
        "include_categories": st.just(["x", "y"]),
        "exclude_categories": st.just(["y"]),
        "max_per_category": st.integers(1, 2),
        "one_per_group": st.booleans(),
        "margin_weight": st.sampled_from([0.5, 1]),
        "named": st.dictionaries(names, cart_rules, max_size=2),
    },
)


def ask(snapshot, **fields):
    return answer(snapshot, CartRequest.model_validate(fields))


def eligible_items(catalog, rules, cart, exclude):
    in_cart = {item.group_id for item in catalog if item.item_id in cart and rules.one_per_group}

    def named(scope):
        return {
            it.item_id
            for it in catalog
            if it.item_id in scope.items or (it.category or "").upper() in scope.categories
        }

    for rule in rules.named.values():
        holds = (not rule.if_cart_has or named(rule.if_cart_has) & {*cart}) and not named(
            rule.unless_cart_has
        ) & {*cart}
        exclude = [*exclude, *(named(rule) if holds and rule.action == "block" else ())]
    return {
        item.item_id: item
        for item in catalog
        if item.available
        and item.item_id not in {*cart, *exclude, *rules.block}
        and item.category not in rules.exclude_categories
        and item.category in (rules.include_categories or [item.category])
        and item.group_id not in in_cart - {None}
    }


def may_stand_together(items, rules):
    in_category = Counter(item.category for item in set(items) if item.category)
    in_group = Counter(
        item.group_id for item in set(items) if item.group_id and rules.one_per_group
    )
    return (
        max(in_category.values(), default=0) <= (rules.max_per_category or 99)
        and max(in_group.values(), default=0) <= 1
    )


def is_bundle(prices, gap, room):
    return gap <= sum(prices) <= gap + room and sum(prices) - min(prices) < gap


@settings(max_examples=300)
@given(
    catalogs(), rule_sets, some_names, some_names, st.integers(1, 160), st.integers(0, 25),
    st.integers(1, 6), st.integers(2, 8), st.integers(1, 3),
)  # fmt: skip
def test_fillers_and_bundles(
    model, catalog, rules, cart, exclude, gap, room, top_n, size, quantity
):
    snapshot, gap, room = (
        Snapshot(model, quick(rules=rules), catalog),
        Decimal(gap) / 100,
        Decimal(room) / 100,
    )
    rules, lines = snapshot.rules, [{"item_id": name} for name in cart]
    limits = {"top_n": top_n, "max_bundle_size": size, "max_quantity": quantity}
    reply = ask(snapshot, cart=lines, exclude=exclude, gap=gap, max_overshoot=room, **limits)
    eligible = eligible_items(catalog, rules, cart, exclude)

    fitting = {item for item in eligible.values() if gap <= item.price <= gap + room}
    listed = [eligible[name] for name in ids(reply["items"])]
    assert len(set(listed)) == len(listed) <= top_n
    assert set(listed) <= fitting
    assert may_stand_together(listed, rules)
    assert [Decimal(item["overshoot"]) for item in reply["items"]] == [
        item.price - gap for item in listed
    ]
    if len(listed) < top_n:
        assert not any(may_stand_together([*listed, item], rules) for item in fitting - set(listed))
        assert "fewer_items" in [note["code"] for note in reply["notes"]]

    for bundle in reply["bundles"]:
        units = [
            eligible[item["item_id"]] for item in bundle["items"] for _ in range(item["quantity"])
        ]
        assert 2 <= len(units) <= size
        assert max(Counter(units).values()) <= quantity
        assert is_bundle([item.price for item in units], gap, room)
        assert may_stand_together(units, rules)
        assert (
            Decimal(bundle["total"])
            == sum(item.price for item in units)
            == gap + Decimal(bundle["overshoot"])
        )
    products = [
        [eligible[name].group_id or eligible[name] for name in ids(bundle["items"])]
        for bundle in reply["bundles"]
    ]
    assert len(products) <= 3
    for one, other in combinations(products, 2):
        assert 2 * len(set(one) & set(other)) <= min(len(one), len(other))
    assert reply["bundles"] or not any(
        is_bundle([one.price, other.price], gap, room) and may_stand_together([one, other], rules)
        for one, other in combinations_with_replacement(eligible.values(), 2)
        if one != other or quantity > 1
    )

    is_closed = reply["items"] or reply["bundles"] or reply["top_ups"]
    assert bool(reply["partial"]) == (
        not is_closed and any(item.price < gap for item in eligible.values())
    )
    for item in reply["partial"]:
        assert Decimal(item["remaining"]) == gap - eligible[item["item_id"]].price > 0
    for item in reply["top_ups"]:
        assert item["item_id"] in set(cart) - set(exclude) - rules.block
        assert is_bundle([Decimal(item["price"])] * item["quantity"], gap, room)
    for kind in ("items", "bundles", "partial", "top_ups"):
        scores = [entry["score"] for entry in reply[kind]]
        assert scores == sorted(scores, reverse=True)


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.integers(1, 50), st.floats(0.01, 0.9)), min_size=2, max_size=9),
    st.integers(2, 120),
)
def test_the_first_bundle_is_the_likeliest_to_be_wanted_whole(model, offers, gap):
    # Rows past the trained ones have no affinity, so the chance is a plain product.
    rows = np.arange(len(offers)) + 10
    prices = np.array([0] * 10 + [price for price, _ in offers])
    chances, free = (
        np.array([chance for _, chance in offers], np.float32),
        np.full(len(prices), -1, np.int32),
    )
    pairs, parts = PairTables.of(model), Parts(-free, free, free, free, free)
    weights, terms = np.eye(7, dtype=np.float32)[0], Terms(gap, 5, 4, 1, 0, 1, 20_000)
    _, scores, _ = best_bundles(
        handle_of(pairs), frozen(weights), parts, rows, prices[rows], chances, terms
    )
    possible = [
        prod(offers[at][1] for at in chosen)
        for size in (2, 3, 4)
        for chosen in combinations_with_replacement(range(len(offers)), size)
        if len(set(chosen)) == size and is_bundle([offers[at][0] for at in chosen], gap, 5)
    ]
    assert scores.tolist() == pytest.approx(sorted(possible)[-1:], rel=1e-4)


@settings(max_examples=300)
@given(
    st.data(),
    st.sampled_from(["JPY", "EUR", "KWD"]),
    st.lists(st.tuples(names, st.integers(1, 3)), max_size=3),
)
def test_adding_any_suggestion_earns_the_reward(model, data, code, lines):
    text = Currency.of(code).text
    kinds = [
        {"kind": "free_shipping", "threshold": text(150)},
        {
            "kind": "tiers",
            "tiers": [{"threshold": text(at), "save": text(at // 9)} for at in (70, 90, 240)],
        },
        {"kind": "repeating", "threshold": text(80), "save": text(10), "cap": text(25)},
    ]
    options = {
        "categories": st.just(["x"]),
        "exclude_items": some_names,
        "discounts": st.just([{"percent": 15, "categories": ["x"]}]),
        "counts": st.just("full"),
    }
    promotion = data.draw(st.sampled_from(kinds)) | data.draw(
        st.fixed_dictionaries({}, optional=options)
    )
    catalog = data.draw(catalogs(Currency.of(code).digits))
    snapshot = Snapshot(model, quick(currency=code, promotions={"p": promotion}), catalog)
    cart = [{"item_id": name, "quantity": quantity} for name, quantity in lines]
    reply = ask(snapshot, cart=cart, promotion="p", max_quantity=2)
    if not (coming := reply["promotion"]["next"]):
        assert (Decimal(reply["gap"]), reply["bundles"]) == (0, [])
        return
    assert all(Decimal(item["counts_as"]) > 0 for item in everything_in(reply))
    for entry in reply["items"] + reply["top_ups"] + reply["bundles"]:
        added = [
            {"item_id": item["item_id"], "quantity": item.get("quantity", 1)}
            for item in entry.get("items", [entry])
        ]
        after = ask(snapshot, cart=cart + added, promotion="p")["promotion"]
        assert Decimal(after["earned"]["threshold"]) >= Decimal(coming["threshold"])
        assert Decimal(after["counted"]) == Decimal(coming["threshold"]) + Decimal(
            entry["overshoot"]
        )
