import shutil
import subprocess
import sys
from pathlib import Path

import cartfill
from cartfill.recommend.features import FEATURES
from cartfill.recommend.retrieval import SUMS
from cartfill.recommend.retrieval.habits import HABITS

CALLER = """
from cartfill.compiled import compiled
from cartfill.recommend.called import weight

@compiled
def score():
    return weight()
"""
CALLED = "from cartfill.compiled import inner\n\n@inner\ndef weight():\n    return {}\n"
ASK = "from cartfill.recommend.caller import score; print(score(), len(score.stats.cache_hits))"


def test_the_cache_serves_a_kernel_until_one_that_it_calls_changes(tmp_path):
    source, skipped = Path(cartfill.__file__).parent, shutil.ignore_patterns("__pycache__")
    folder = shutil.copytree(source, tmp_path / "cartfill", ignore=skipped) / "recommend"
    (folder / "caller.py").write_text(CALLER)

    def score_and_hits(weight):
        (folder / "called.py").write_text(CALLED.format(weight))
        return subprocess.check_output([sys.executable, "-Bc", ASK], cwd=tmp_path).split()

    assert list(map(score_and_hits, (1, 1, 2))) == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


def test_only_what_is_written_as_a_feature_is_one():
    assert {"orders_count", "own_share"} <= set(FEATURES)
    assert ("knn_count" in SUMS, "merit" in HABITS) == (True, True)
    assert not {"knn_count", "merit"} & set(FEATURES)
