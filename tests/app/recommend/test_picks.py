"""Picks, bundles and reasons, on an invented takeaway."""

import random

import pandas as pd
import pytest

from cartfill import Recommender
from cartfill_training import train
from helpers import everything_in, format_1_store, ids, quick

CURRIES = {f"Chicken {name}": 8.95 for name in ("Korma", "Madras", "Balti", "Bhuna")}
SIDES = {"Pilau Rice": 2.95, "Naan": 2.6, "Papadum": 0.8, "Chutney": 0.5, "Raita": 0.6}
PRICES = CURRIES | SIDES | {"Wine": 17.95, "Lamb Saag": 9.95}


@pytest.fixture(scope="module")
def takeaway(tmp_path_factory):
    draw, folder = random.Random(0), tmp_path_factory.mktemp("takeaway")
    lines = [
        (at, name, PRICES[name])
        for at in range(6000)
        for name in draw.sample(sorted(CURRIES), 1 + (draw.random() < 0.15))
        + [side for side in SIDES if draw.random() < 0.4]
        + ["Lamb Saag"] * (draw.random() < 0.1)
        + ["Wine"] * (draw.random() < 0.004)
    ]
    train(
        pd.DataFrame(lines, columns=["order_id", "name", "price"]),
        None,
        folder,
        quick(ranker={"carts": 4000}),
    )
    return Recommender(folder)


def picked(reply):
    entries = (reply[pick["list"]][pick["index"]] for pick in reply["picks"])
    return [ids(entry.get("items", [entry])) for entry in entries]


def test_a_likely_bundle_beats_an_unwanted_item_of_the_right_price(takeaway):
    reply = takeaway.recommend(["Papadum"], gap="13.00", top_picks=3)
    assert (ids(reply["items"]), reply["picks"][0]["list"]) == (["Wine"], "bundles")
    assert ["Wine"] not in picked(reply)


def test_of_like_chances_the_smaller_overshoot_wins_and_the_chance_is_true(takeaway):
    reply = takeaway.recommend(["Chicken Korma"], gap="0.15", top_picks=10, min_chance=0)
    order, chances = picked(reply), [pick["chance"] for pick in reply["picks"]]
    assert order.index(["Chutney"]) < order.index(["Naan"])
    assert chances[0] == pytest.approx(0.42, abs=0.12)
    assert all(max(chances[at:]) <= 1.5 * chance for at, chance in enumerate(chances))


def test_under_the_floor_there_are_partial_steps_and_then_nothing(takeaway):
    reply = takeaway.recommend(["Papadum"], gap="30", top_picks=10, min_chance=0.2)
    assert {pick["list"] for pick in reply["picks"]} == {"partial"}
    assert ("Chutney" in ids(reply["partial"]), ["Chutney"] in picked(reply)) == (True, False)
    assert takeaway.recommend(["Papadum"], gap="30", top_picks=3, min_chance=1)["picks"] == []


def test_items_that_replace_each_other_are_not_bundled(takeaway):
    for gap in ("11", "12.50", "14"):
        first = takeaway.recommend(["Raita"], gap=gap, max_overshoot="9")["bundles"][0]
        assert len(CURRIES.keys() & ids(first["items"])) == 1


def test_bought_together_needs_more_than_chance(takeaway):
    reply = takeaway.recommend(["Chicken Korma"], top_n=20)
    evidence = [it["evidence"] for it in everything_in(reply) if it["item_id"] in CURRIES]
    assert len(evidence) == 3
    assert "bought_together" not in evidence


def test_a_model_with_no_calibration_says_so(tmp_path):
    reply = Recommender(format_1_store(tmp_path)).recommend(["hand-grinder"], top_picks=3)
    assert (reply["picks"], reply["notes"][-1]["code"]) == ([], "not_calibrated")


def test_a_bundles_stated_chance_is_about_its_true_one(takeaway):
    reply = takeaway.recommend(["Chicken Korma"], gap="5.50", max_overshoot="0.10", top_picks=1)
    assert sorted(picked(reply)[0]) == ["Naan", "Pilau Rice"]
    assert reply["picks"][0]["chance"] == pytest.approx(0.4 * 0.4, rel=0.35)
