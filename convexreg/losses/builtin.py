"""The losses that have names."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from convexreg.losses.base import Loss
from convexreg.losses.bounded import BoundedLoss
from convexreg.losses.ramps import Ramp
from convexreg.losses.smooth import Linex, LogCosh, Power
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import fraction, one_of, positive

if TYPE_CHECKING:
    import sympy


def _both_sides(cap: float, softness: float) -> tuple[Ramp, ...]:
    return Ramp(1, 0.0, cap, softness), Ramp(-1, 0.0, cap, softness)


@dataclass(frozen=True)
class Absolute(Loss):
    """|r|, whose best constant is the median. With SVR's `epsilon` it is Vapnik's loss."""

    def shape(self) -> tuple[Ramp, ...]:
        return _both_sides(cap=1.0, softness=0.0)

    def _symbolic(self, r: sympy.Symbol, **symbols: sympy.Symbol) -> sympy.Expr:
        return abs(r)


@dataclass(frozen=True)
class Squared(Loss):
    """r² / 2·scale², whose best constant is the mean. It makes an SVR least-squares SVR."""

    scale: float = 1.0

    def shape(self) -> tuple[Ramp, ...]:
        return _both_sides(cap=math.inf, softness=positive("scale", self.scale) ** 2)

    def _symbolic(self, r: sympy.Symbol, **symbols: sympy.Symbol) -> sympy.Expr:
        return r**2 / (2 * symbols["scale"] ** 2)


@dataclass(frozen=True)
class Huber(Loss):
    """r²/2 up to the threshold τ, then τ|r| − τ²/2.

    `threshold="scale"` leaves τ to the estimator, which takes half the spread of y.
    """

    threshold: float | Literal["scale"] = 1.0

    def shape(self) -> tuple[Ramp, ...]:
        return _both_sides(cap=positive("threshold", self.threshold), softness=1.0)

    def for_spread(self, spread: float) -> Loss:
        return self.with_params(threshold=0.5 * spread) if self.threshold == "scale" else self

    def _symbolic(self, r: sympy.Symbol, **symbols: sympy.Symbol) -> sympy.Expr:
        import sympy

        t = symbols["threshold"]
        return sympy.Piecewise((r**2 / 2, abs(r) <= t), (t * abs(r) - t**2 / 2, True))


@dataclass(frozen=True)
class Pinball(Loss):
    """max(q·r, (q − 1)·r), whose best constant is the quantile q."""

    quantile: float = 0.5
    aims_at_centre = False

    def shape(self) -> tuple[Ramp, ...]:
        q = fraction("quantile", self.quantile)
        return Ramp(1, 0.0, q, 0.0), Ramp(-1, 0.0, 1 - q, 0.0)

    def _symbolic(self, r: sympy.Symbol, **symbols: sympy.Symbol) -> sympy.Expr:
        import sympy

        return sympy.Max(symbols["quantile"] * r, (symbols["quantile"] - 1) * r)


@dataclass(frozen=True)
class Expectile(Loss):
    """q·r² above zero and (1 − q)·r² below, whose best constant is the expectile of level q."""

    level: float = 0.5
    aims_at_centre = False

    def shape(self) -> tuple[Ramp, ...]:
        q = fraction("level", self.level)
        return Ramp(1, 0.0, math.inf, 0.5 / q), Ramp(-1, 0.0, math.inf, 0.5 / (1 - q))

    def _symbolic(self, r: sympy.Symbol, **symbols: sympy.Symbol) -> sympy.Expr:
        import sympy

        q = symbols["level"]
        return sympy.Piecewise((q * r**2, r >= 0), ((1 - q) * r**2, True))


@dataclass(frozen=True)
class RampLoss(Loss):
    """A piecewise linear-quadratic loss, given as the sum of the hinge functions in `pieces`.

    Each piece is a `Ramp`. A loss of your own class is saved in this form.
    """

    pieces: tuple[Ramp, ...] = _both_sides(cap=1.0, softness=0.0)

    def shape(self) -> tuple[Ramp, ...]:
        return tuple(Ramp(*piece) for piece in self.pieces)


def as_loss(loss: Loss | str, name: str = "loss") -> Loss:
    """The loss that a parameter names, or the loss itself."""
    return loss if isinstance(loss, Loss) else NAMED_LOSSES[one_of(name, loss, NAMED_LOSSES)]


@dataclass(frozen=True)
class Truncated(BoundedLoss):
    """min(loss(r), limit): a row that lies far enough off has no say at all. It is not convex.

    `limit="scale"` leaves it to the estimator, which takes the loss at 3.5 robust standard
    deviations of the residuals. A search reaches the inner loss's parameters by names such as
    `loss__loss__threshold`.
    """

    loss: Loss | str = Squared()
    limit: float | Literal["scale"] = "scale"

    @property
    def _convex(self) -> Loss:
        if isinstance(inner := as_loss(self.loss), BoundedLoss):
            raise ValueError(f"Truncated takes a convex loss; got {self.loss!r}.")
        return inner._widened(self.dead_zone)

    def _bent(self, convex_values: Array) -> tuple[Array, Array]:
        limit = positive("limit", self.limit)
        return np.minimum(convex_values, limit), 1.0 * (convex_values <= limit)

    def for_spread(self, spread: float) -> Loss:
        return self.with_params(loss=as_loss(self.loss).for_spread(spread))

    def _for_noise(self, noise: float) -> Loss:
        if self.limit != "scale":
            return self
        # A loss with a dead zone of its own may be 0 there.
        limits = (max(self._convex._typical(3.5 * noise * 2.0**k)[1:]) for k in range(200))
        return self.with_params(limit=float(next(filter(None, limits))))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        nested = as_loss(self.loss).get_params() if deep else {}
        return super().get_params() | {f"loss__{name}": value for name, value in nested.items()}

    def with_params(self, **changes: Any) -> Self:
        names = [name for name in changes if name.startswith("loss__")]
        if nested := {name.removeprefix("loss__"): changes.pop(name) for name in names}:
            changes["loss"] = as_loss(changes.get("loss", self.loss)).with_params(**nested)
        return super().with_params(**changes)

    def _with(self, params: dict[str, Any]) -> Self:
        return replace(self, **{name: params[name] for name in self.get_params(deep=False)})


@dataclass(frozen=True)
class Correntropy(BoundedLoss):
    """width²·(1 − exp(−r² / 2·width²)): r²/2 near zero, and level far from it. It is not convex.

    `width="scale"` leaves it to the estimator, which takes 2.25 robust standard deviations of the
    residuals.
    """

    width: float | Literal["scale"] = "scale"

    @property
    def _convex(self) -> Loss:
        return Squared(dead_zone=self.dead_zone)

    def _bent(self, convex_values: Array) -> tuple[Array, Array]:
        height = positive("width", self.width) ** 2
        return -height * np.expm1(-convex_values / height), np.exp(-convex_values / height)

    def _for_noise(self, noise: float) -> Loss:
        return self.with_params(width=2.25 * noise) if self.width == "scale" else self


NAMED_LOSSES: dict[str, Loss] = {
    "absolute": Absolute(),
    "squared": Squared(),
    "huber": Huber(threshold="scale"),
    "pinball": Pinball(),
    "expectile": Expectile(),
    "linex": Linex("scale"),
    "logcosh": LogCosh("scale"),
    "power": Power(),
    "truncated": Truncated(),
    "correntropy": Correntropy(),
}
