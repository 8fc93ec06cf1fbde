"""A released model keeps its features, its scores and its replies.

Each `golden-format-N.json.gz` holds what a release gave for its own `store-format-N.zip`.
"""

import gzip
import json

import pytest

from cartfill import Recommender
from cartfill.settings import Settings
from helpers import FIXTURES, format_1_store, format_2_store, patch, scored

GOLDEN, SECOND = (
    json.loads(gzip.decompress((FIXTURES / f"golden-format-{it}.json.gz").read_bytes()))
    for it in (1, 2)
)
# The first release gave reasons that were not true, and bundles of items that replace each other.
CORRECTED = {"evidence", "because", "because_name", "bundles"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = format_1_store(tmp_path_factory.mktemp("golden"))
    patch(folder, *GOLDEN["patch"])
    return folder


def assert_holds(found, wanted, place="reply", corrected=()):
    """Later releases may add fields. Processors differ in a float's last digits."""
    if isinstance(wanted, dict):
        for key in wanted.keys() - corrected:
            assert_holds(found[key], wanted[key], f"{place}.{key}", corrected)
        assert bool(found.get("bundles")) == bool(wanted.get("bundles")), place
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), place
        for at, value in enumerate(wanted):
            assert_holds(found[at], value, f"{place}.{at}", corrected)
    elif isinstance(wanted, float):
        assert found == pytest.approx(wanted, rel=1e-4, abs=2e-6), place
    else:
        assert found == wanted, place


@pytest.mark.parametrize("case", GOLDEN["scored"], ids=lambda case: str(len(case["cart"])))
def test_features_and_scores(store, case):
    found = scored(store, case["cart"])
    assert found.keys() == case["candidates"].keys()
    assert {len(values) for values in case["candidates"].values()} == {1 + 44}
    assert_holds(found, case["candidates"])


@pytest.mark.parametrize("name", GOLDEN["settings"])
def test_whole_replies(store, name):
    recommender = Recommender(store, Settings(**GOLDEN["settings"][name]))
    for case in GOLDEN["replies"][name]:
        reply = recommender.recommend(**case["request"])
        assert_holds(reply, case["reply"], str(case["request"]), CORRECTED)


@pytest.mark.parametrize("name", SECOND["settings"])
def test_evidence_bundles_picks_promotions_and_shoppers(tmp_path, name):
    recommender = Recommender(format_2_store(tmp_path), Settings(**SECOND["settings"][name]))
    for case in SECOND["replies"][name]:
        assert_holds(recommender.recommend(**case["request"]), case["reply"], str(case["request"]))
