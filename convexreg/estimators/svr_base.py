"""What the SVR family shares. A member states its loss, its penalty and its row scale ρ."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from convexreg.estimators.kernel_base import KernelRegressor, balanced_C, stated_model
from convexreg.estimators.ladder import Ladder
from convexreg.losses import Loss, Squared
from convexreg.losses.bounded import BoundedLoss
from convexreg.models import Model
from convexreg.models.svr.base import ScaledLossModel
from convexreg.models.svr.constrained import ConstrainedSVRModel, constrained_space
from convexreg.models.svr.constraints import LinearConstraints
from convexreg.models.svr.l1 import LPSVRModel
from convexreg.models.svr.l2 import SVRModel
from convexreg.models.svr.spaces import (
    FeatureSpace,
    coefficient_space,
    hilbert_space,
    least_squares_space,
)
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import non_negative, one_of, positive
from convexreg.numerics.rows import Rows
from convexreg.solvers import Solution

type Constraints = LinearConstraints | Callable[..., Any] | None

_PENALTIES = {"l2": (SVRModel, hilbert_space), "l1": (LPSVRModel, coefficient_space)}


class ScaledSVR(KernelRegressor):
    # Members that do not take one of these as a parameter fix it here or in their own class.
    loss: Loss | str
    C: float | None
    epsilon: float | None = 0.0
    penalty: str = "l2"
    constraints: Constraints

    @property
    def _needs_raw_X(self) -> bool:
        return self.constraints is not None

    def _row_scale(self, rows: Rows) -> Array | None:
        """ρ, or None for 1."""
        return None

    def _typical_residual(self, rows: Rows) -> float:
        """The size of ρ·r for a constant model."""
        return rows.bulk.spread

    def _checked_penalty(self) -> str:
        if one_of("penalty", self.penalty, _PENALTIES) != "l2" and self.constraints is not None:
            raise ValueError("constraints need penalty='l2'.")
        return self.penalty

    def _declare(self, rows: Rows) -> Model:
        typical = self._signal_and_noise(rows)[1] * self._typical_residual(rows)
        stated = self._stated(rows)
        if not isinstance(stated.loss, BoundedLoss):
            return stated
        # A bounded loss sees only small residuals, and must pull on those as hard as its linear
        # start does. Or the fit sinks away from a narrow peak, until the loss leaves that out.
        if self.C is not None:
            softer = replace(stated, C=stated.C / stated.loss._stiffening(typical))
            model: Any = self._started(softer, typical)
            C = stated.C
        else:
            model = self._started(stated, typical)
            C = stated.C * model.stated.loss._stiffening(typical)
        return replace(model, stated=replace(model.stated, C=C))

    def _stated(self, rows: Rows) -> ScaledLossModel:
        build, build_space = _PENALTIES[self._checked_penalty()]
        loss, kernel, rank = self._loss(rows), self._kernel(rows), self._rank()
        C = positive("C", self._default_C(rows) if self.C is None else self.C)
        epsilon = self._default_epsilon(rows) if self.epsilon is None else self.epsilon
        epsilon = non_negative("epsilon", epsilon)
        if (stated := self.constraints) is not None:
            joined, limits = rows.shared(
                "space",
                (kernel, rank, stated),
                lambda rows: constrained_space(rows, kernel, rank, LinearConstraints.of(stated)),
            )
            return ConstrainedSVRModel(
                joined, loss, C, epsilon, rows.weights, self._row_scale(rows), limits=limits
            )
        scale = self._row_scale(rows)
        if rank and build is SVRModel and loss == Squared() and not epsilon and scale is None:
            build_space = least_squares_space
        space = rows.shared(
            "space", (kernel, rank, build_space), lambda rows: build_space(rows, kernel, rank)
        )
        return build(space, loss, C, epsilon, rows.weights, scale)

    def _default_C(self, rows: Rows) -> float:
        """A typical residual costs as much as a function the size of y's spread."""
        size, share = self._signal_and_noise(rows)
        # Smooth kernels need large coefficients of opposite signs, which the l1 norm counts whole.
        penalty = 4 * size if self.penalty == "l1" else size**2
        return balanced_C(self._loss(rows), share * self._typical_residual(rows), penalty)

    def _default_epsilon(self, rows: Rows) -> float:
        _, share = self._signal_and_noise(rows)
        typical = share * self._typical_residual(rows)
        return 0.1 * typical * self._loss(rows)._tube_share(typical)

    def _remark_on(self, solution: Solution) -> None:
        super()._remark_on(solution)
        if not solution.certificate.primal and np.ptp(stated_model(solution).y) > 0:
            warnings.warn(
                f"Every target lies within the tube of epsilon={self.epsilon_:g} around a "
                "constant, so the fit is that constant. Lower epsilon, or leave it at its default.",
                stacklevel=4,
            )

    def _adopt(self, solution: Solution) -> Self:
        model, point = stated_model(solution), solution.point
        rows, expansion = model.space.rows, model.predictor(point)
        self.loss_, self.C_, self.epsilon_ = model.loss, model.C, model.epsilon
        if model.landmarks:
            coefficients = np.bincount(model.landmarks.rows, expansion.coefficients[0])
        else:
            explicit = isinstance(model.space, FeatureSpace)
            coefficients = model.pull(point.alpha) if explicit else point.w
        super()._adopt(solution)
        used, count = np.flatnonzero(coefficients), len(rows.source)
        own = used[used < count]  # the rest are constraints' points
        own = own[np.argsort(rows.source[own])]
        used = np.append(own, used[used >= count])
        self.support_, self.dual_coef_ = rows.source[own], coefficients[None, used]
        if not self._precomputed:
            self.support_vectors_ = rows.X[used]
        return self

    def _describe_predictor(self) -> None:
        stated = getattr(self, "dual_coef_", None)
        super()._describe_predictor()
        if stated is not None and hasattr(self, "support_vectors_"):
            # An older file has only the coefficients by which to find the order of its rows.
            order, found = np.arange(len(self.support_vectors_)), self.dual_coef_[0, : stated.size]
            order[np.argsort(stated[0])] = np.argsort(found)
            self.support_vectors_ = self.support_vectors_[order]
            self.dual_coef_ = self.dual_coef_[:, order]

    def _defaults_follow_data(self) -> bool:
        scaled_gamma = self.gamma == "scale" and self.kernel not in ("linear", "precomputed")
        scaled = (
            self.C is None or self.epsilon is None or (scaled_gamma and not callable(self.kernel))
        )
        return scaled or self.rank is not None or self.kernel == "learned"

    def ladders(self, rows: Rows) -> dict[str, Ladder]:
        C = Ladder(self._default_C(rows), 4, first=range(-1, 3), reach=range(-8, 11))
        ladders = super().ladders(rows) | {"C": C}
        if self.epsilon != 0 and (epsilon := self._default_epsilon(rows)):
            ladders["epsilon"] = Ladder(epsilon, 3, reach=range(-6, 5))
        return ladders
