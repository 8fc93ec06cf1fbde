import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import cartfill
import helpers
from cartfill.kernels.features.names import GUEST_FEATURES, feature

CALLER = """
from cartfill.kernels.compiling import compiled
from cartfill.kernels.called import weight

@compiled
def score():
    return weight()
"""
CALLED = "from cartfill.kernels.compiling import inner\n\n@inner\ndef weight():\n    return {}\n"
ASK = "from cartfill.kernels.caller import score; print(score(), len(score.stats.cache_hits))"
SERVE = """
import sys
from pathlib import Path
from numba.core.event import install_recorder
from cartfill import Recommender
from cartfill.settings import Settings
from helpers import patch

rules = {"margin_weight": 1, "max_per_category": 2, "pin": ["grinder-brush"]}
recommender = Recommender(sys.argv[1], Settings(rules=rules))
with install_recorder("numba:compiler_lock") as compiling:
    patch(
        Path(sys.argv[1]),
        {"item_id": "glass-coffee-server", "price": "15.00", "cost": "9.00"},
        {"item_id": "new", "name": "Glass coffee pot", "price": "14.00"},
        {"item_id": "milk-frother", "in_stock": False},
    )
    recommender.refresh()
    for cart in ([], ["hand-grinder"], ["new", "unknown"]):
        for gap in (None, "0.10", "12.40", "9000"):
            recommender.recommend(cart, gap=gap, top_picks=3, max_quantity=2, exclude=["whetstone"])
print(len(compiling.buffer))
"""


def test_no_shopper_waits_for_a_kernel_once_a_model_is_loaded(store):
    tests = Path(helpers.__file__).parent
    assert subprocess.check_output([sys.executable, "-c", SERVE, store], cwd=tests) == b"0\n"


def test_the_cache_serves_a_kernel_until_one_that_it_calls_changes(tmp_path):
    source, skipped = Path(cartfill.__file__).parent, shutil.ignore_patterns("__pycache__")
    folder = shutil.copytree(source, tmp_path / "cartfill", ignore=skipped) / "kernels"
    (folder / "caller.py").write_text(CALLER)

    def score_and_hits(weight):
        (folder / "called.py").write_text(CALLED.format(weight))
        return subprocess.check_output([sys.executable, "-Bc", ASK], cwd=tmp_path).split()

    assert score_and_hits(1) == [b"1", b"0"]
    (folder.parent / "recommend" / "selection" / "picks.py").write_text("")
    assert list(map(score_and_hits, (1, 2))) == [[b"1", b"1"], [b"2", b"0"]]


def test_every_listed_feature_is_computed(trained_store):
    carts = (["hand-grinder"], ["hand-grinder", "whetstone"])
    candidates = [it for cart in carts for it in helpers.scored(trained_store, cart).values()]
    assert [name for name in GUEST_FEATURES if not any(it[name] for it in candidates)] == []


def test_a_kernel_cannot_name_a_feature_that_is_not_listed():
    with pytest.raises(Exception, match="'knn_count' is not among the listed names"):
        numba.njit(lambda: feature("knn_count"))()
