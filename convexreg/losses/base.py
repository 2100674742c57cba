"""Losses of the residual r = y − f(x).

A piecewise linear-quadratic loss states its ramps, and any other convex loss its two branches. The
value, the conjugate and the native solvers all follow from those.
"""

import math
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from convexreg.losses.branches import Branch, moderated
from convexreg.losses.ramps import Ramp, Ramps
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import Tunable, finite, non_negative, one_of

if TYPE_CHECKING:
    import cvxpy as cp
    import sympy

_CACHED = ("_shape", "_ramps", "aims_at_centre")


class Formula(NamedTuple):
    """A loss without its dead zone, in sympy."""

    expression: sympy.Expr
    residual: sympy.Symbol
    values: dict[sympy.Symbol, Any]
    """Of each parameter's symbol: a number, or "scale" where the data will set it."""


@dataclass(frozen=True)
class Loss(Tunable, ABC):
    """A loss with its minimum 0 at 0, widened to be 0 wherever |r| ≤ dead_zone."""

    dead_zone: float = field(default=0.0, kw_only=True)

    _signed: ClassVar[tuple[str, ...]] = ()
    """The parameters that may be negative."""

    def __post_init__(self) -> None:
        non_negative("dead_zone", self.dead_zone)
        self.for_spread(1.0)._check()

    def _check(self) -> None:
        self.ramps() if self._has_ramps else self._branch(1)

    @abstractmethod
    def shape(self) -> tuple[Ramp, ...]:
        """The hinge functions, each a `Ramp`, that add up to the loss without its dead zone."""

    @staticmethod
    def from_expression(
        expression: sympy.Expr, *, dead_zone: float = 0.0, **parameters: float
    ) -> Loss:
        """A loss from any convex expression whose minimum is 0 at 0.

        Give a value for every symbol but the residual; a search can tune them as `loss__name`. The
        loss is infinite from where the expression stops being finite and real. If it is not convex,
        a ValueError names where.

        The expression may use arithmetic, `sqrt`, `Abs`, `Max`, `Min`, `Piecewise`, `exp`, `log`,
        `cosh`, `sinh`, `tanh`, `asinh`, `atanh`, `cos`, `sin`, `tan`, `asin`, `atan`, `erf` and
        `erfc`. It may have kinks and a dead zone.

        If sympy cannot prove convexity, the curvature is tested at distances from 1e-20 to 1e20
        that differ by half a percent. A warning says so, and the loss's `convexity` is "tested on a
        grid" in place of "proved". Unless all pieces are quadratic, their ends are found on that
        grid too.
        """
        loss = ExpressionLoss(expression, tuple(parameters.items()), dead_zone=dead_zone)
        if loss.convexity != "proved":
            warnings.warn(
                f"sympy could not prove that {expression} is convex, so that was only tested on a "
                "grid. A certificate holds if it is.",
                stacklevel=2,
            )
        return loss

    def for_spread(self, spread: float) -> Loss:
        """This loss with every parameter that follows the data set for targets of this spread."""
        return self

    def _for_noise(self, noise: float) -> Loss:
        """The same for the parameters that follow the spread of the residuals."""
        return self

    @property
    def _has_ramps(self) -> bool:
        return True

    @property
    def _convex(self) -> Loss:
        """The loss itself, or what a bounded one is made from."""
        return self

    def _widened(self, epsilon: float) -> Loss:
        if not epsilon:
            return self
        wider = object.__new__(type(self))  # which spares the checks, and a search makes thousands
        vars(wider).update(vars(self), dead_zone=self.dead_zone + epsilon)
        return wider

    def _typical(self, residual: float) -> tuple[float, float, float]:
        """A size, and the loss that far above and below zero, without the dead zone.

        The size is the residual's, unless the loss is infinite or exponentially large there.
        """
        if self._has_ramps:
            above = below = 0.0
            for sign, start, cap, softness in self._shape:
                excess = max(residual - start, 0.0)
                slope = min(excess / softness, cap) if softness else cap
                value = slope * (excess - 0.5 * softness * slope)
                above, below = (above + value, below) if sign > 0 else (above, below + value)
            return residual, above, below
        upper, lower = self._branch(1), self._branch(-1)
        size = moderated(lambda e: upper.jet(e)[1], np.array([residual]))
        size = moderated(lambda e: lower.jet(e)[1], size)
        return float(size[0]), float(upper.jet(size)[0, 0]), float(lower.jet(size)[0, 0])

    def _tube_share(self, residual: float) -> float:
        """The share of the default tube that the loss gets, given a typical residual.

        A tube would move the quantile or the like at which an asymmetric loss aims. So it narrows
        as the two sides' losses differ, and is gone once one is half as large again as the other.
        """
        _, above, below = self._convex._typical(residual)
        difference = abs(above - below) / (above + below) if above != below else 0.0
        return 0.0 if difference > 0.2 - 1e-9 else float(1 - 5 * difference)

    def ramps(self, epsilon: float = 0.0) -> tuple[Ramp, ...]:
        """The hinges of a piecewise linear-quadratic loss, with a dead zone wider by epsilon."""
        width = self.dead_zone + epsilon
        if not width:
            return self._shape
        return tuple(ramp._replace(start=ramp.start + width) for ramp in self._shape)

    @cached_property
    def _shape(self) -> tuple[Ramp, ...]:
        shape = self.shape()
        for sign, start, cap, softness in shape:
            bounded = cap < math.inf or softness > 0
            if not (abs(sign) == 1 and start >= 0 and cap > 0 and softness >= 0 and bounded):
                raise ValueError(
                    "A ramp needs a sign of ±1, start ≥ 0, cap > 0 and softness ≥ 0, and no "
                    f"infinite cap without softness; got {Ramp(sign, start, cap, softness)}."
                )
        if not shape:
            raise ValueError("A loss must not be zero everywhere.")
        return shape

    def _branch(self, sign: int) -> Branch:
        """The loss on one side of zero, without the dead zone."""
        return Branch.of_ramps([ramp for ramp in self._shape if ramp.sign == sign])

    def __call__(self, residual: ArrayLike) -> Array:
        """The loss of each residual."""
        values = np.asarray(residual, dtype=float)
        return self._values(values.ravel()).reshape(values.shape)[()]

    def _values(self, residual: Array) -> Array:
        if self._has_ramps:
            ramps = Ramps.on_rows(self.ramps(), np.ones(len(residual)))
            return np.bincount(ramps.row, ramps.terms(residual), len(residual))
        totals = np.full(len(residual), np.nan)
        for sign in 1, -1:
            side = sign * residual >= 0
            totals[side] = self._branch(sign).widened(self.dead_zone).jet(sign * residual[side])[0]
        return totals

    def expression(self, residual: cp.Expression, weights: Any = None) -> cp.Expression:
        """The total loss of a cvxpy vector of residuals, each times its weight.

        Use it only as a term to minimise: a piecewise loss, or a smooth one with a dead zone, adds
        variables of its own.
        """
        import cvxpy as cp

        flat = residual if residual.ndim == 1 else cp.vec(residual, order="C")
        each = self._widened_atoms(flat, self.dead_zone) if self.dead_zone else self._atoms(flat)
        if weights is None:
            return cp.sum(each)
        return (weights if isinstance(weights, cp.Expression) else np.ravel(weights)) @ each

    def _atoms(self, residual: cp.Expression) -> cp.Expression:
        """The loss of each residual in cvxpy, without the dead zone."""
        from convexreg.losses.atoms import of_ramps

        return of_ramps(self._shape, residual)

    def _widened_atoms(self, residual: cp.Expression, width: float) -> cp.Expression:
        from convexreg.losses.atoms import of_ramps, tube

        if self._has_ramps:
            return of_ramps([r._replace(start=r.start + width) for r in self._shape], residual)
        return self._atoms(residual - tube(residual, width))

    def _formula(self) -> Formula:
        import sympy

        r = sympy.Symbol("r", real=True)
        values = {name: value for name, value in self.get_params().items() if name != "dead_zone"}
        symbols = {
            name: sympy.Symbol(name, real=True, positive=name not in self._signed or None)
            for name in values
        }
        expression = self._symbolic(r, **symbols)
        used = (symbol for symbol in symbols.values() if expression.has(symbol))
        return Formula(expression, r, {symbol: values[symbol.name] for symbol in used})

    def _symbolic(self, r: sympy.Symbol, **symbols: sympy.Symbol) -> sympy.Expr:
        """The formula, given a symbol for each parameter."""
        from convexreg.losses.expression import sum_of_ramps

        return sum_of_ramps(self._shape, r)

    @cached_property
    def aims_at_centre(self) -> bool:
        """False if the loss aims at a quantile or the like, and not at the middle of the noise."""
        if self._has_ramps:
            mirrored = (ramp._replace(sign=-ramp.sign) for ramp in self._shape)
            return sorted(self._shape) == sorted(mirrored)
        distances = np.geomspace(1e-12, 1e12, 193)
        return np.allclose(self(distances), self(-distances), rtol=1e-7, atol=0)

    def __getstate__(self) -> dict[str, Any]:
        # Without the cached values, or a fit would change the hash of a parameter.
        return {k: v for k, v in vars(self).items() if k not in _CACHED}


@dataclass(frozen=True)
class CurvedLoss(Loss):
    """A convex loss that is no sum of ramps."""

    @property
    def _has_ramps(self) -> bool:
        return False

    def shape(self) -> tuple[Ramp, ...]:
        raise ValueError(f"{self} is not piecewise linear-quadratic, so it has no ramps.")

    @abstractmethod
    def _branch(self, sign: int) -> Branch: ...


@dataclass(frozen=True)
class ExpressionLoss(Loss):
    """What `Loss.from_expression` returns."""

    formula: Any
    """A sympy expression."""
    values: tuple[tuple[str, float], ...] = ()

    @property
    def residual(self) -> sympy.Symbol:
        """The one symbol without a value."""
        symbols = getattr(self.formula, "free_symbols", None)
        if symbols is None:
            raise ValueError(f"A loss's expression must be one of sympy's; got {self.formula!r}.")
        for name, value in self.values:
            one_of("A parameter of the loss", name, sorted(symbol.name for symbol in symbols))
            finite(name, value)
        unknown = [symbol for symbol in symbols if symbol.name not in dict(self.values)]
        if len(unknown) != 1:
            names = ", ".join(sorted(map(str, unknown))) or "none"
            raise ValueError(
                f"Give a value for every symbol but the residual; without one: {names}."
            )
        return unknown[0]

    @cached_property
    def _ramps(self) -> tuple[Ramp, ...] | None:
        from convexreg.losses.expression import ramps_of

        return ramps_of(self.formula, self.residual, self.values)

    @property
    def _has_ramps(self) -> bool:
        return self._ramps is not None

    def shape(self) -> tuple[Ramp, ...]:
        if self._ramps is None:
            raise ValueError(
                f"{self.formula} is not piecewise linear-quadratic, so it has no ramps."
            )
        return self._ramps

    def _branch(self, sign: int) -> Branch:
        from convexreg.losses.symbolic.convex import branches_of

        if self._has_ramps:
            return super()._branch(sign)
        return branches_of(self.formula, self.residual, self.values)[sign]

    @property
    def convexity(self) -> str:
        """Either "proved" or "tested on a grid"."""
        if self._has_ramps:
            return "proved"
        from convexreg.losses.symbolic.convex import is_proved_convex

        proved = is_proved_convex(self.formula, self.residual, self.values)
        return "proved" if proved else "tested on a grid"

    def _atoms(self, residual: cp.Expression) -> cp.Expression:
        import cvxpy as cp

        from convexreg.losses.symbolic.conic import of_formula
        from convexreg.losses.symbolic.convex import with_numbers

        if self._has_ramps:
            return super()._atoms(residual)
        if residual.is_constant() and not residual.parameters():
            return cp.Constant(replace(self, dead_zone=0.0)(np.asarray(residual.value)))
        formula = with_numbers(self.formula, self.residual, self.values)
        return of_formula(formula, {sign: self._branch(sign) for sign in (1, -1)}, residual)

    def _formula(self) -> Formula:
        named = dict(self.values)
        values = {s: named[s.name] for s in self.formula.free_symbols if s.name in named}
        return Formula(self.formula, self.residual, values)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"dead_zone": self.dead_zone, **dict(self.values)}

    def _with(self, params: dict[str, Any]) -> Self:
        dead_zone = params.pop("dead_zone")
        return replace(self, dead_zone=dead_zone, values=tuple(params.items()))
