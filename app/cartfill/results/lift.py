"""The lift in a mean per visitor, with an interval that holds however often one looks.

It is an asymptotic confidence sequence (Waudby-Smith and others, "Time-uniform central limit theory
and asymptotic confidence sequences") for the log of the ratio of the two means, or for their difference.
"""

from math import ceil, expm1, log, sqrt
from typing import NamedTuple

import numpy as np

_ALPHA = 0.05
# The interval is tightest at about ten times this many visitors.
_TUNED_VISITORS = 2000
_FEWEST_BUYERS, _FEWEST_POOLED = 30, 60
_CAP_QUANTILE = 0.99
_MISMATCH_ODDS = 1000
# With this many standard errors to spare, a true lift is found four times in five.
_POWER = 0.84


class Arm(NamedTuple):
    visitors: int
    values: np.ndarray
    """One for each visitor who ordered. The others count as 0."""
    carts: np.ndarray | None = None
    """Those visitors' first carts."""
    cart_sums: tuple[float, float] = (0, 0)
    """Over all visitors: the sum of the first carts, and of their squares."""

    @property
    def mean(self) -> float:
        return self.values.sum() / self.visitors

    @property
    def variance(self) -> float:
        return max(self.values @ self.values / self.visitors - self.mean**2, 0)


class Lift(NamedTuple):
    estimate: float
    low: float
    high: float
    standard_error: float
    """Of the log ratio, or of the difference."""
    visitors: int


def capped(holdout: Arm, treated: Arm) -> tuple[Arm, Arm, float | None]:
    """Both at one cap, so that a few huge orders cannot decide. Also returns the cap, if it cut any."""
    values = np.concatenate([holdout.values, treated.values])
    if (
        not len(values)
        or (cap := np.quantile(values, _CAP_QUANTILE, method="lower")) == values.max()
    ):
        return holdout, treated, None
    one, other = (arm._replace(values=arm.values.clip(max=cap)) for arm in (holdout, treated))
    return one, other, float(cap)


def lift_of(holdout: Arm, treated: Arm) -> Lift | None:
    """None while there are too few buyers for the normal approximation."""
    if min(len(holdout.values), len(treated.values)) < _FEWEST_BUYERS:
        return None
    log_means, variance = [], 0.0
    for arm, (mean, spread) in zip((holdout, treated), _adjusted(holdout, treated), strict=True):
        if mean <= 0:
            return None
        log_means.append(log(mean))
        variance += spread / (arm.visitors - 1) / mean**2
    ratio, total = log_means[1] - log_means[0], holdout.visitors + treated.visitors
    radius = sqrt(variance) * _boundary(total)
    return Lift(expm1(ratio), expm1(ratio - radius), expm1(ratio + radius), sqrt(variance), total)


def difference_of(holdout: Arm, treated: Arm) -> Lift | None:
    """The treated mean less the holdout's. None while there are too few buyers."""
    if min(len(holdout.values), len(treated.values)) < _FEWEST_BUYERS:
        return None
    # The outcome is rare, and an arm that has hardly seen it knows little of its own variance.
    total = holdout.visitors + treated.visitors
    pooled = Arm(total, np.append(holdout.values, treated.values)).variance
    error = sqrt(sum(max(arm.variance, pooled) / (arm.visitors - 1) for arm in (holdout, treated)))
    estimate, radius = treated.mean - holdout.mean, error * _boundary(total)
    return Lift(estimate, estimate - radius, estimate + radius, error, total) if error else None


def _adjusted(*arms: Arm) -> list[tuple[float, float]]:
    """Each arm's mean and variance, less what its first carts explain (CUPED; Deng and others, 2013)."""
    visitors = sum(arm.visitors for arm in arms)
    usual_cart, moments = sum(arm.cart_sums[0] for arm in arms) / visitors, []
    for arm in arms:
        mean, squares = (total / arm.visitors for total in arm.cart_sums)
        product = 0 if arm.carts is None else arm.values @ arm.carts / arm.visitors
        moments.append((mean, max(squares - mean**2, 0), product - mean * arm.mean))
    _, spread, covariance = np.array([arm.visitors for arm in arms]) @ np.array(moments)
    slope = covariance / spread if spread > 1e-9 * visitors * (1 + usual_cart**2) else 0
    return [
        (
            arm.mean - slope * (mean - usual_cart),
            max(arm.variance - 2 * slope * shared + slope**2 * own, 0),
        )
        for arm, (mean, own, shared) in zip(arms, moments, strict=True)
    ]


def without_effect(holdout: Arm, treated: Arm) -> Lift | None:
    """How precise a lift of 0 would be. Pooling gives a first idea from a few buyers."""
    values, total = np.append(holdout.values, treated.values), holdout.visitors + treated.visitors
    if len(values) < _FEWEST_POOLED or not (holdout.visitors and treated.visitors and values.any()):
        return None
    spread = max(values @ values * total / values.sum() ** 2 - 1, 0)
    return Lift(0, 0, 0, sqrt(spread / holdout.visitors + spread / treated.visitors), total)


def visitors_needed(lift: Lift, effect: float) -> int:
    """In all, to find a true effect of this size, on the scale of the standard error."""
    needed = float(lift.visitors)
    for _ in range(10):
        errors = (_boundary(needed) + _POWER) * lift.standard_error / effect
        needed = max(lift.visitors * errors**2, _FEWEST_POOLED)
    return ceil(needed)


def is_mismatched(held_out: int, visitors: int, share: float) -> bool:
    """Whether the split is off by more than chance, again however often one looks."""
    spread = sqrt(visitors * share * (1 - share))
    return visitors > 0 and abs(held_out - visitors * share) > spread * _boundary(
        visitors, 1 / _MISMATCH_ODDS
    )


def _boundary(visitors: float, alpha: float = _ALPHA) -> float:
    """In standard errors: Robbins's normal mixture."""
    growth = 1 + visitors / _TUNED_VISITORS
    return sqrt(growth / (growth - 1) * log(growth / alpha**2))
