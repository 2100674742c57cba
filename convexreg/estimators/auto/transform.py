"""How the power of the target is chosen."""

from itertools import starmap
from typing import NamedTuple

import numpy as np
from scipy.stats import cauchy, norm

from convexreg.estimators.auto.power import Power
from convexreg.kernels.learned.likelihood import Block
from convexreg.kernels.learned.screening import Target, screen
from convexreg.numerics.bulk import quantiles
from convexreg.numerics.linalg import Array

_EXPONENTS = (0.5, 0.0)
_MOST_NEGATIVE = 0.1  # of the rows; so many may be outliers of a positive target
_MOST_TIED = 0.3  # a density says nothing about a value that so many rows share
_FAR, _STRICTER = 5, 3  # a miss of so many least limits in y divides that of its power by so much
_OUTLIER_SHARE = 0.02


def powers_for(y: Array, weights: Array) -> list[Power]:
    """y itself and, unless it is often negative or often the same, its root and its logarithm."""
    most_common = np.bincount(np.unique(y, return_inverse=True)[1], weights).max()
    if quantiles(y, weights, _MOST_NEGATIVE)[0] < 0 or most_common > _MOST_TIED * weights.sum():
        return [Power()]
    knee = float(quantiles(y[y > 0], weights[y > 0], 0.01)[0])
    return [Power(), *(Power(exponent, knee) for exponent in _EXPONENTS)]


def hidden_by(
    power: Power,
    y: Array,
    held_out: Array,
    target: Target,
    plain: Target,
    deviations: Array | float,
) -> Array:
    """The outliers that are gross in y, and that the power shrinks to below the least limit."""
    strict = target._replace(least_limit=target.least_limit / _STRICTER)
    unusual = strict.is_gross((power(y) - held_out) / target.unit, deviations)
    return unusual & (np.abs(y - power.inverse(held_out)) > _FAR * plain.least_limit * plain.unit)


class Choice(NamedTuple):
    power: Power
    gross: Array
    held_out: Array
    """The predictions of each row's power from the other rows."""
    log_density: float


def choose(block: Block, y: Array, targets: dict[Power, Target]) -> Choice:
    """The power under which each y is likeliest given the other rows; one block serves all.

    Every power pays the same price for a row that it calls an outlier.
    """
    plain = targets[Power()]
    as_outlier = np.log(_OUTLIER_SHARE) + cauchy.logpdf(y, plain.centre, plain.unit)

    def judged(power: Power, target: Target) -> Choice:
        gross, _ = screen(block, target)
        predictions, variances = block.held_out(target.values, gross)
        held_out = target.centre + target.unit * predictions
        hidden = hidden_by(power, y, held_out, target, plain, np.sqrt(variances)) & ~gross
        if hidden.any():
            gross = gross | hidden
            predictions, variances = block.held_out(target.values, gross)
        residuals = target.values - predictions
        deviations = np.sqrt(variances * np.mean((residuals**2 / variances)[~gross]) + 1e-20)
        own = norm.logpdf(residuals, 0, deviations) + np.log(power.slope(y) / target.unit)
        log_density = np.logaddexp(np.where(target.wild, -np.inf, own), as_outlier).sum()
        return Choice(power, gross, target.centre + target.unit * predictions, log_density)

    return max(starmap(judged, targets.items()), key=lambda choice: choice.log_density)
