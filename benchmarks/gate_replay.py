"""Twenty ordinary nights through the gate, then three bad ones. Usage: gate_replay.py PARQUET [DAYS]

Each night's export holds the last DAYS days (default 30), so the orders differ at both ends.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from cartfill.settings import Settings
from cartfill_training.jobs.retraining import RetrainingJob
from common import row

if __name__ == "__main__":
    lines, window = pd.read_parquet(sys.argv[1]), pd.Timedelta(days=int((sys.argv[2:] or [30])[0]))
    days = lines.ordered_at.dt.normalize()
    exports = {
        str(day.date()): lines[(day - window < days) & (days <= day)]
        for day in sorted(days.unique())[-22:]
    }
    _, last = exports.popitem()
    names = last.item_id.unique()
    shuffled = dict(zip(names, np.random.default_rng(0).permutation(names), strict=True))
    exports |= {
        "half an export": last[: len(last) // 2],
        "shuffled item ids": last.assign(item_id=last.item_id.map(shuffled)),
        "prices in cents": last.assign(unit_price=last.unit_price * 100),
    }
    with TemporaryDirectory() as folder:
        for name, export in exports.items():
            report = RetrainingJob([export], None, Settings(store=Path(folder))).run()
            row(name, report.outcome, report.quality, "; ".join(report.reasons))
