"""`cartfill results` over 10,000,000 events. Usage: results_scale.py STORE

A million visitors have ten events each, over 3,000 items. One in ten adds an item, and orders it.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from cartfill.domain.experiments import Experiment
from cartfill.results.experiments import results_of
from cartfill.settings import Settings
from cartfill.store import activity
from cartfill.store.models import Store
from common import in_new_process, peak_gb, row, timed

EXPERIMENT, VISITORS, START = Experiment(name="scale"), 10**6, time.time() - 40 * 86_400
VISITOR, AT = "printf('%032d', v)", f"{START} + v * 2.5"
ITEM = "'item-' || (abs(v * 7919 + {}) % 3001 * (v % 97) / 97)"
FILL = (
    f"""INSERT INTO visitors (experiment, visitor, variant, enrolled_at)
    SELECT '{EXPERIMENT.id}', {VISITOR}, iif(v / 10 % 10, 'cartfill', 'holdout'), {AT} FROM each""",
    f"""INSERT INTO events (visitor, digest, at, action, item_id, kind, reason, gap)
    SELECT {VISITOR}, e.value, {AT}, iif(e.value = 0 AND v % 10 = 0, 'added', 'shown'), {ITEM.format("e.value * 31")},
    iif(e.value % 3, 'items', 'bundles'), iif(v % 3, 'bought_together', 'similar'), v % 5
    FROM each CROSS JOIN json_each('[0,1,2,3,4,5,6,7,8,9]') e""",
    f"""INSERT INTO order_log (source, order_id, ordered_at, updated_at, lines, visitor, sequence)
    SELECT '', v, {AT} + 60, {AT} + 60, json_array(json_array({ITEM.format(0)}, 1, v % 90 || '.50', NULL, NULL)),
    {VISITOR}, v FROM each WHERE v % 10 = 0""",
)


def measure(folder: Path) -> tuple[float, float, int, int]:
    seconds, found = timed(lambda: results_of(Store(folder), Settings()))
    total = found["attribution"]["total"]
    return seconds, peak_gb(), total["shown"] + total["added"], total["kept"]


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = shutil.copytree(
            sys.argv[1], Path(name, "store"), ignore=shutil.ignore_patterns("activity.*")
        )
        with Store(folder).activity.writing(create=True) as connection:
            design = {
                "id": EXPERIMENT.id,
                "design": EXPERIMENT.model_dump(mode="json"),
                "started_at": START,
            }
            connection.execute(activity.experiments.insert().values(design))
            each = f"WITH RECURSIVE each(v) AS (SELECT 0 UNION ALL SELECT v + 1 FROM each LIMIT {VISITORS}) "
            for statement in FILL:
                connection.exec_driver_sql(each + statement)
        row("Seconds", "Peak GB", "Events", "Kept")
        row(*in_new_process(measure, folder))
