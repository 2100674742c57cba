"""Ramps: the form in which models and solvers see a piecewise linear-quadratic loss.

A ramp of the residual r is

    max over 0 ≤ a ≤ cap of  a·(sign·r − start) − softness·a²/2.

It is zero until the *excess* sign·r − start turns positive, bends quadratically up to the *knee*
cap·softness, and is linear from there. The maximising a is its slope, and the dual variable.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from convexreg.numerics.linalg import Array, Indices, inner

# Dividing by this in place of a zero softness sends any positive excess to the cap.
HARD = 1e-150


class Ramp(NamedTuple):
    """A hinge function, possibly with a rounded corner: one piece of a piecewise quadratic loss.

    It acts on the residuals r of one `sign`, 1 or −1, and is zero until sign·r reaches `start`. Its
    slope then grows by 1/`softness` per unit of r, up to `cap`. A softness of 0 gives a kink, and
    an infinite cap a parabola.
    """

    sign: float
    start: float
    cap: float
    softness: float

    def times(self, weight: float) -> Ramp:
        return self._replace(cap=weight * self.cap, softness=self.softness / weight)


@dataclass(frozen=True, eq=False)
class Ramps:
    """A loss on rows: entry j is a ramp of residual[row[j]].

    A stack of losses shares row and sign, and has a leading axis on the other arrays.
    """

    row: Indices
    sign: Array
    start: Array
    cap: Array
    softness: Array

    is_quadratic: ClassVar[bool] = True
    """False for `Curves`, which the methods of the ramp QP cannot take."""

    @classmethod
    def on_rows(cls, shape: Any, weight: Array, scale: Array | None = None) -> Ramps:
        """The ramps of Σ weightᵢ·L(scaleᵢ·rᵢ), where L is the sum of the sequence of ramps `shape`.

        A row of scale 0 gets no ramps. For a stack, give several shapes and rows of weights.
        """
        *stack, count = weight.shape
        table = np.array(shape, float).reshape(*stack, -1, 4)
        sign, start, cap, softness = (table[..., k].repeat(count, -1) for k in range(4))
        row = np.arange(sign.shape[-1]) % count
        weight = weight.take(row, axis=-1)
        sign = sign[0] if stack else sign
        if scale is not None:
            kept = slice(None) if scale.all() else scale[row] > 0
            row, sign, weight, scale = row[kept], sign[kept], weight[kept], scale[row[kept]]
            start, cap, softness = start[kept] / scale, cap[kept] * scale, softness[kept] / scale**2
        return cls(row, sign, start, cap * weight, softness / weight)

    def __getitem__(self, index: Any) -> Ramps:
        """One loss of a stack, or with None a stack of one."""
        return Ramps(self.row, self.sign, self.start[index], self.cap[index], self.softness[index])

    def __len__(self) -> int:
        return len(self.row)

    def __add__(self, other: Ramps) -> Ramps:
        """The sum of two losses on the same rows."""
        return Ramps(*map(np.concatenate, zip(self.arrays, other.arrays, strict=True)))

    def moved_down(self, rows: int) -> Ramps:
        """The same loss, after that many other rows."""
        return replace(self, row=self.row + rows)

    @property
    def arrays(self) -> tuple[Any, ...]:
        return self.row, self.sign, self.start, self.cap, self.softness

    def in_units(self, residual: float, objective: float) -> Ramps:
        """The same loss, with residuals and values measured in the given units."""
        slope = objective / residual
        return replace(
            self,
            start=self.start / residual,
            cap=self.cap / slope,
            softness=self.softness * slope / residual,
        )

    def excess(self, residual: Array) -> Array:
        return self.sign * residual.take(self.row, axis=-1) - self.start

    def slopes(self, excess: Array) -> Array:
        return np.minimum(np.maximum(excess, 0.0) / np.maximum(self.softness, HARD), self.cap)

    def terms(self, residual: Array) -> Array:
        """The value of each ramp."""
        excess = self.excess(residual)
        slopes = self.slopes(excess)
        return slopes * (excess - 0.5 * self.softness * slopes)

    def value(self, residual: Array) -> Any:
        return self.terms(residual).sum(axis=-1)

    def clip(self, multipliers: Array) -> Array:
        """The nearest multipliers within their bounds."""
        return np.minimum(np.maximum(multipliers, 0.0), self.cap)

    def is_free(self, multipliers: Array) -> Array:
        return (multipliers > 0) & (multipliers < self.cap)

    def feasible(self, multipliers: Array, bias: Array | None = None) -> Array:
        """Multipliers within their bounds with Σβ = 0, or biasᵀβ = 0: the heavier side shrinks."""
        alpha = self.clip(multipliers)
        lever = self.sign if bias is None else self.sign * bias[self.row]
        net = inner(lever, alpha)
        heavier = lever * net > 0
        # Moving only the free ones keeps the others exactly on their bounds.
        for movable in (heavier & (alpha < self.cap), heavier):
            if (total := inner(np.abs(lever) * movable, alpha)) >= abs(net) > 0:
                return alpha * np.where(movable, 1 - abs(net) / total, 1.0)
        return np.where(heavier, 0.0, alpha)

    def snapped(self, multipliers: Array, residual: Array) -> Array:
        """An interior point's multipliers, put on the bounds that their residuals point to."""
        side = 2 * self.row + (self.sign > 0)
        own = np.bincount(side, multipliers)[side]
        net = np.maximum(self.sign * self.pull(multipliers, len(residual))[self.row], 0)
        multipliers = multipliers * np.minimum(net / (own + HARD), 1)  # opposite pulls cancel
        pressure = self.excess(residual) - self.softness * multipliers
        reach = np.minimum(self.cap, multipliers.max()) / (np.abs(residual).mean() or 1.0)
        pushed = multipliers + reach * pressure
        return self.feasible(np.where((pushed <= 0) | (pushed >= self.cap), pushed, multipliers))

    def conjugate(self, multipliers: Array) -> Any:
        """What multipliers within their bounds cost in the dual objective."""
        return (multipliers * (self.start + 0.5 * self.softness * multipliers)).sum(axis=-1)

    def pull(self, multipliers: Array, rows: int) -> Array:
        """β: the signed sum of each row's multipliers."""
        signed = self.sign * multipliers
        if signed.ndim == 1:
            return np.bincount(self.row, signed, rows).astype(float, copy=False)
        cells = self.row + rows * np.arange(len(signed))[:, None]
        return np.bincount(cells.ravel(), signed.ravel(), rows * len(signed)).reshape(-1, rows)

    def slots(self, rows: int) -> Indices:
        """For each row, its ramps, padded with −1."""
        order, counts = np.argsort(self.row, kind="stable"), np.bincount(self.row, minlength=rows)
        slots = np.full((rows, counts.max()), -1)
        slots[np.arange(slots.shape[1]) < counts[:, None]] = order
        return slots

    def best_shift(self, residual: Array) -> float:
        """The b that minimises value(residual − b); the midpoint if an interval does."""
        from convexreg.losses.balance import balance_point  # a saved loss needs no compiler

        hinge = residual[self.row] - self.sign * self.start
        stiffness = 1.0 / np.maximum(self.softness, HARD)
        # A one-sided loss is least from the last hinge on; stay clear of that edge's rounding.
        margin = 1e-12 * np.abs(hinge).max()
        limits = hinge.min() - margin, hinge.max() + margin
        return balance_point(hinge, self.sign, stiffness, self.cap, *limits)

    def linear_from(self, rows: int) -> Array:
        """How far below zero, and then above, each row's loss turns linear; infinite if never."""
        knee = self.start + np.where(self.softness > 0, self.cap, 0.0) * self.softness
        edges = np.zeros((2, rows))
        np.maximum.at(edges, ((self.sign > 0).astype(int), self.row), knee)
        return edges
