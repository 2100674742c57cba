"""What a model estimates, if not the mean: the error by which it is tuned and reported."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from convexreg.losses.base import Loss
from convexreg.losses.bounded import BoundedLoss
from convexreg.losses.builtin import NAMED_LOSSES, Absolute
from convexreg.numerics.linalg import Array

ABOUT_TARGETS = frozenset({"censored", "labelled"})
"""The data for each row that say how much is known of its target."""


class Estimand(ABC):
    """An error that the right prediction makes least. Equal estimands give comparable errors."""

    relative: ClassVar[bool] = False
    """Whether errors are shares of a positive y."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The heading of its column in a report."""

    @abstractmethod
    def errors(self, y: Array, predicted: Array) -> Array:
        """The error of each prediction. Both are matrices, and y may have a single column."""

    def error(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        """The mean over the columns, and the weighted mean over the rows."""
        y, predicted = (np.asarray(one, float).reshape(len(one), -1) for one in (y_true, y_pred))
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        counted = weights > 0
        by_row = self.errors(y[counted], predicted[counted]).mean(axis=1)
        return float(np.average(by_row, weights=weights[counted]))


@dataclass(frozen=True)
class LeastLoss(Estimand):
    """What minimises a loss of the residual, such as a quantile."""

    losses: tuple[Loss, ...]
    """One for all the predicted columns, or one for each."""

    @property
    def name(self) -> str:
        labels = (_label(loss) for loss in self.losses)
        return ", ".join(dict.fromkeys(labels))

    def errors(self, y: Array, predicted: Array) -> Array:
        residuals, spread = y - predicted, float(y.std()) or 1.0
        width = max(residuals.shape[1], len(self.losses))
        losses = self.losses * (width if len(self.losses) == 1 else 1)
        pairs = zip(losses, np.broadcast_to(residuals, (len(y), width)).T, strict=True)
        return np.column_stack([one.for_spread(spread)._for_noise(spread)(r) for one, r in pairs])


@dataclass(frozen=True)
class LeastPercentage(Estimand):
    """What minimises MAPE (power 1) or RMSPE (power 2), here as fractions."""

    power: int
    relative = True

    @property
    def name(self) -> str:
        return "MAPE" if self.power == 1 else "RMSPE"

    def errors(self, y: Array, predicted: Array) -> Array:
        return np.abs(predicted / y - 1) ** self.power

    def error(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        return super().error(y_true, y_pred, sample_weight) ** (1 / self.power)


@dataclass(frozen=True)
class Mirrored(Estimand):
    """The same for −y, as after a falling transform of the target."""

    original: Estimand

    @property
    def name(self) -> str:
        return f"mirrored {self.original.name}"

    def errors(self, y: Array, predicted: Array) -> Array:
        return self.original.errors(-y, -predicted)


MEDIAN = LeastLoss((Absolute(),))


def estimand_of_losses(*given: Any) -> Estimand | None:
    """That of the first of these parameters to be a loss that aims away from the centre.

    Failing that, a bounded loss is judged by absolute error. Squared error would choose the fit
    that follows the outliers.
    """
    losses = [NAMED_LOSSES.get(one) if isinstance(one, str) else one for one in given]
    for loss in losses:
        if isinstance(loss, Loss) and not loss.for_spread(1.0).aims_at_centre:
            return LeastLoss((loss,))
    return MEDIAN if any(isinstance(loss, BoundedLoss) for loss in losses) else None


def target_limits(y: Array, censored: Any = 0, labelled: Any = True) -> Array:
    """Two columns: the limits that each row's true target is known to lie between."""
    try:
        censored = np.asarray(censored, float)
    except TypeError, ValueError:
        raise ValueError("censored must hold numbers, or True and False.") from None
    if censored.shape == (len(y), 2):
        lower, upper = censored.T
        if not (valid := (lower <= upper) & (lower < np.inf) & (upper > -np.inf)).all():
            raise ValueError(
                "censored must give a lower limit and then an upper one, with -inf and inf for "
                f"none; got {lower[~valid][0]:g} and {upper[~valid][0]:g}."
            )
    elif censored.shape in ((), y.shape, (len(y), 1)) and np.isin(censored, (-1, 0, 1)).all():
        side = censored.ravel()
        lower, upper = np.where(side < 0, -np.inf, y), np.where(side > 0, np.inf, y)
    else:
        raise ValueError(
            "censored must give each row 1 (y is a lower limit), -1 (an upper limit) or 0 (exact), "
            "or else two columns of limits."
        )
    known = is_labelled(labelled, len(y))
    return np.where(known[:, None], np.column_stack([lower, upper]), [-np.inf, np.inf])


def is_labelled(labelled: Any, rows: int) -> Any:
    """The argument `labelled` as a mask, checked."""
    flags = np.asarray(labelled)
    if flags.shape not in ((), (rows,)) or not np.isin(flags, (0, 1)).all():
        raise ValueError(f"labelled must be True or False for each of the {rows} rows.")
    if not flags.any():
        raise ValueError("labelled must be true in at least one row.")
    return np.broadcast_to(flags.astype(bool), rows)


def limits_in(arguments: Mapping[str, Any], y: Any) -> Array | None:
    """`target_limits`, if arguments of `fit` say that some targets are censored or unlabelled."""
    named = {key.rpartition("__")[2]: one for key, one in arguments.items() if one is not None}
    if not (given := {key: named[key] for key in named.keys() & ABOUT_TARGETS}):
        return None
    # Of several columns of targets, only the rows that have none matter.
    return target_limits(np.asarray(y, float).reshape(len(y), -1)[:, 0], **given)


def within_limits(limits: Array, y: Any, predicted: Array) -> Array:
    """Predictions moved so that each misses y by as much as it lies outside its limits."""
    columns = predicted.reshape(len(predicted), -1)
    outside = columns - columns.clip(limits[:, :1], limits[:, 1:])
    return (np.asarray(y, float).reshape(-1, 1) + outside).reshape(predicted.shape)


def as_far_as_known(limits: Array | None, y: Any, predicted: Array, weights: Any) -> Any:
    """What a metric should get: no unlabelled rows, and no error within a censored row's limits."""
    if limits is None:
        return y, predicted, weights
    known = np.isfinite(limits).any(axis=1)
    limits, y, predicted = limits[known], np.asarray(y, float)[known], predicted[known]
    if (limits[:, 0] < limits[:, 1]).any():
        predicted = within_limits(limits, y, predicted)
    return y, predicted, None if weights is None else np.asarray(weights)[known]


def _label(loss: Loss) -> str:
    for name, parameter in ("pinball", "quantile"), ("expectile", "level"):
        if type(loss) is type(NAMED_LOSSES[name]):
            return f"{name} {getattr(loss, parameter):g}"
    return "MAE" if loss == Absolute() else "loss"
