"""SVRs that give less say to rows that look like outliers."""

from dataclasses import replace
from typing import Any, Self, cast

import numpy as np

from convexreg.estimators.kernel_base import KernelParameter
from convexreg.estimators.svr_base import Constraints, ScaledSVR
from convexreg.kernels.density import quartile_spread, typicality
from convexreg.models.svr.base import ScaledLossModel
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import one_of, positive
from convexreg.numerics.rows import Rows
from convexreg.solvers import Solution, solve

# Weights from a pilot fit define the model, so they must not depend on `solver` or `tol`.
_PILOT_TOL = 1e-6


class PDISVR(ScaledSVR):
    """SVR weighted by probability distribution information.

    Minimises penalty(f) + C Σ max(pᵢ·|yᵢ − f(xᵢ)| − epsilon, 0), where pᵢ ≤ 1 is a density: a rare
    row gets a wider tube and a smaller weight. This follows the prose of Fan and Yan,
    "Probability distribution and deviation information fusion driven support vector regression
    model and its application".

    p is a Gaussian kernel density estimate that leaves out one copy of the row itself, scaled so
    that its largest value is 1. Below 1e-9 it counts as 0, and the row is ignored. Above 3,000 rows
    the estimate is binned. A value that most rows share, such as zero, gets p = 1 and is left out
    of the others' density. Most rows have p well below 1, so the default `C` is 4 times that of
    `SVR`, and the default `epsilon` is a ninth.

    Parameters
    ----------
    density : {"target", "residual"}
        The density of y, as in the paper, or that of a plain fit's residuals. Only the second
        finds outliers within the range of y, and spares valid but rare targets.
    bandwidth : float, optional
        The width of the Gaussian density estimate, in units of y. By default Silverman's.
    tube_only : bool
        Widen the tube to epsilon/pᵢ but keep the full weight, as in the paper's equation (11).

    The other parameters are those of `SVR`, with the l1 penalty as the default.

    Attributes
    ----------
    weights_ : array
        p for each training row, and 0 where `sample_weight` was. The others are those of `SVR`.
    """

    loss = "absolute"
    _path_parameters = ("density", "bandwidth", "tube_only", "epsilon", "C")

    def __init__(
        self,
        *,
        C: float | None = None,
        epsilon: float | None = None,
        penalty: str = "l1",
        density: str = "target",
        bandwidth: float | None = None,
        tube_only: bool = False,
        constraints: Constraints = None,
        kernel: KernelParameter = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        symmetry: str | None = None,
        rank: int | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
    ) -> None:
        super().__init__(kernel, gamma, degree, coef0, symmetry, rank, solver, tol)
        self.constraints = constraints
        self.C = C
        self.epsilon = epsilon
        self.penalty = penalty
        self.density = density
        self.bandwidth = bandwidth
        self.tube_only = tube_only

    # A valid but rare target has a p near 0.05. With SVR's defaults its weight would be too small
    # and its tube too wide, and the fit would be flat.
    def _default_C(self, rows: Rows) -> float:
        return super()._default_C(rows) * 4

    def _default_epsilon(self, rows: Rows) -> float:
        return super()._default_epsilon(rows) / 9

    def _stated(self, rows: Rows) -> ScaledLossModel:
        bandwidth = None if self.bandwidth is None else positive("bandwidth", self.bandwidth)
        tube_only = one_of("tube_only", self.tube_only, (False, True))
        plain = super()._stated(rows)
        if one_of("density", self.density, ("target", "residual")) == "target":
            p = rows.shared(
                "density",
                bandwidth,
                lambda rows: typicality(rows.centred_y, rows, bandwidth),
            )
        else:
            p = typicality(_pilot_residuals(plain), rows, bandwidth)
        weights = rows.weights / np.where(p > 0, p, 1) if tube_only else rows.weights
        return replace(plain, weights=weights, scale=p)

    def _adopt(self, solution: Solution) -> Self:
        model = cast(Any, solution.model)
        self.weights_ = model.space.rows.per_caller_row(model.scale)
        return super()._adopt(solution)


class ReweightedLSSVR(ScaledSVR):
    """LS-SVR, fitted again with less weight on large residuals.

    From Suykens, De Brabanter, Lukas and Vandewalle, "Weighted least squares support vector
    machines: robustness and sparse approximation". A row keeps the weight 1 up to 2.5 robust
    standard deviations of the first fit's residuals; the weight falls linearly to 1e-4 at 3.

    Parameters
    ----------
    C : float, optional
        The weight of the squared loss, in both fits.

    The other parameters are those of `SVR`.

    Attributes
    ----------
    weights_ : array
        Each training row's weight, and 0 where `sample_weight` was. The others are those of `SVR`.
    """

    loss = "squared"
    _path_parameters = ("C",)

    def __init__(
        self,
        *,
        C: float | None = None,
        constraints: Constraints = None,
        kernel: KernelParameter = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        symmetry: str | None = None,
        rank: int | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
    ) -> None:
        super().__init__(kernel, gamma, degree, coef0, symmetry, rank, solver, tol)
        self.constraints = constraints
        self.C = C

    def _stated(self, rows: Rows) -> ScaledLossModel:
        plain = super()._stated(rows)
        residuals = _pilot_residuals(plain)
        # Without spread among the residuals, none can be called large.
        deviations = np.abs(residuals) / (quartile_spread(residuals, rows.weights) or np.inf)
        return replace(plain, scale=np.sqrt(np.interp(deviations, [2.5, 3], [1, 1e-4])))

    def _defaults_follow_data(self) -> bool:
        return True  # the weights do

    def _adopt(self, solution: Solution) -> Self:
        model = cast(Any, solution.model)
        self.weights_ = model.space.rows.per_caller_row(model.scale**2)
        return super()._adopt(solution)


def _pilot_residuals(model: ScaledLossModel) -> Array:
    return model.residuals(solve(model, tol=_PILOT_TOL).point)
