"""A released model keeps its features, its scores and its replies.

`golden-format-1.json.gz` holds what the first release gave for the store of format 1.
"""

import gzip
import json

import pytest

from cartfill import Recommender
from cartfill.settings import Settings
from helpers import FIXTURES, format_1_store, patch, scored

GOLDEN = json.loads(gzip.decompress((FIXTURES / "golden-format-1.json.gz").read_bytes()))
# It gave reasons that were not true, and bundles of items that replace each other.
CORRECTED = {"evidence", "because", "because_name", "bundles"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = format_1_store(tmp_path_factory.mktemp("golden"))
    patch(folder, *GOLDEN["patch"])
    return folder


def assert_holds(found, wanted, place="reply"):
    """Later releases may add fields. Processors differ in a float's last digits."""
    if isinstance(wanted, dict):
        for key in wanted.keys() - CORRECTED:
            assert_holds(found[key], wanted[key], f"{place}.{key}")
        assert bool(found.get("bundles")) == bool(wanted.get("bundles")), place
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), place
        for at, value in enumerate(wanted):
            assert_holds(found[at], value, f"{place}.{at}")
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
        assert_holds(recommender.recommend(**case["request"]), case["reply"], str(case["request"]))
