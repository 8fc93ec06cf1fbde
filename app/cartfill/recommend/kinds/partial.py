"""Partial steps: wanted items under the gap, for a cart that nothing likely closes."""

import numpy as np

from cartfill.recommend.reply.writer import Writer
from cartfill.recommend.selection.candidates import Candidates
from cartfill.recommend.selection.suggestion import Kind, Suggestion

# A step under both of these shares would look absurd beside the gap.
_LEAST_STEP_OF_GAP, _LEAST_STEP_OF_DEAREST = 0.1, 0.25


def find(candidates: Candidates) -> list[Suggestion]:
    gap = candidates.gap
    share_closed = candidates.prices.clip(0) / gap
    scores = candidates.scores * np.sqrt(share_closed, dtype=np.float32)
    steps = candidates.best("partial", scores, 1, gap - 1)
    dearest = max((step.amount for step in steps), default=0)
    least = min(gap * _LEAST_STEP_OF_GAP, dearest * _LEAST_STEP_OF_DEAREST)
    for step in steps:
        step.may_be_picked = step.amount >= least
    return steps


KIND = Kind(
    "partial", "Partial steps", "as a partial step", find, Writer.single, is_last_resort=True
)
