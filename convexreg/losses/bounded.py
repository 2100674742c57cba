"""What the bounded losses share. Each is ψ(L(r)), for a convex loss L and a concave ψ.

A tangent of ψ lies above it, so L with the row weights ψ′ is a convex loss that touches the bounded
one from above. Minimising that cannot raise the objective.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from convexreg.losses.base import Formula, Loss
from convexreg.losses.branches import NoAtomsError
from convexreg.losses.ramps import Ramp
from convexreg.numerics.linalg import Array

if TYPE_CHECKING:
    import cvxpy as cp

_MOST_HALVINGS = 6  # on data without noise, a still larger C only slows the solvers


@dataclass(frozen=True)
class BoundedLoss(Loss):
    @property
    @abstractmethod
    def _convex(self) -> Loss:
        """L, with the dead zone."""

    @abstractmethod
    def _bent(self, convex_values: Array) -> tuple[Array, Array]:
        """ψ and ψ′."""

    def _stiffening(self, typical: float) -> float:
        """How many times as steep L is at a typical residual as at those that this loss keeps.

        It is a power of two, so it divides out exactly; and 1 while the loss has no size yet.
        """
        if self._for_noise(typical) != self:
            return 1.0
        sizes = typical / 2.0 ** np.arange(_MOST_HALVINGS + 1)
        far = np.array([max(self._convex._typical(2.5 * size)[1:]) for size in sizes])
        kept = max(sizes[self._bent(far)[1] > 0.5], default=sizes[-1])
        wide, narrow = (sum(ends) / r for r, *ends in map(self._convex._typical, (typical, kept)))
        return 2.0 ** round(math.log2(wide / narrow)) if wide > narrow > 0 else 1.0

    def _check(self) -> None:
        self._for_noise(1.0)([0.0])

    @property
    def _has_ramps(self) -> bool:
        return False

    @np.errstate(over="ignore")
    def _values(self, residual: Array) -> Array:
        return self._bent(self._convex(residual))[0]

    @cached_property
    def aims_at_centre(self) -> bool:
        return self._convex.aims_at_centre

    def shape(self) -> tuple[Ramp, ...]:
        raise ValueError(f"{self} is not convex, so it has no ramps.")

    def expression(self, residual: cp.Expression, weights: Any = None) -> cp.Expression:
        raise NoAtomsError(f"{self} is not convex, so cvxpy cannot state it.")

    def _formula(self) -> Formula:
        raise ValueError(f"{self} is not convex, so it has no dual to derive.")
