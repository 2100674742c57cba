"""What the kernel estimators share: the kernel's parameters, and defaults that follow y."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from convexreg import kernels
from convexreg.estimators.base import ConvexRegressor
from convexreg.estimators.ladder import Ladder
from convexreg.kernels.expansion import Expansion
from convexreg.kernels.learned.learning import learn_kernel, signal_and_noise
from convexreg.losses import Loss
from convexreg.losses.builtin import NAMED_LOSSES, as_loss
from convexreg.losses.estimands import Estimand, estimand_of_losses
from convexreg.models import Model
from convexreg.models.bounded import BoundedModel, Stated, convex_start, is_bounded
from convexreg.numerics.parameters import finite, integer, non_negative, one_of
from convexreg.numerics.rows import Rows, canonical_rows, check_data
from convexreg.solvers import Solution, solve

type KernelParameter = str | kernels.Mixed | Callable[..., Any]

_PARITY = {None: 0, "even": 1, "odd": -1}


class KernelRegressor(ConvexRegressor):
    loss: Loss | str

    _named_values: ClassVar = {
        "loss": NAMED_LOSSES,
        "fit_loss": NAMED_LOSSES,
        "kernel": {"mixed": kernels.Mixed()},
    }

    def __init__(
        self,
        kernel: KernelParameter,
        gamma: float | str,
        degree: int,
        coef0: float,
        symmetry: str | None,
        rank: int | None,
        solver: str,
        tol: float,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.symmetry = symmetry
        self.rank = rank
        self.solver = solver
        self.tol = tol

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    @property
    def approximation_error_(self) -> float:
        """The mean share of k(x, x) that `rank` leaves out; 0 for an exact fit."""
        return self.certificate_.approximation_error

    @property
    def kernel_(self) -> Any:
        """The kernel before any `symmetry`. A learned one has `widths` and `relevance`."""
        kernel = getattr(self.predictor_, "expansions", [self.predictor_])[0].kernel
        return getattr(kernel, "base", kernel)

    @property
    def gamma_(self) -> float:
        """The kernel's gamma, with "scale" and "auto" resolved. Some kernels have none."""
        return self.kernel_.gamma

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        return tags

    def _rows(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Rows:
        return canonical_rows(*check_data(X, y, sample_weight), precomputed=self._precomputed)

    def _adopt(self, solution: Solution) -> Self:
        super()._adopt(solution)
        self.predictor_ = self.predictor_.pruned()
        for name in (
            "support_vectors_",
            "dual_coef_",
            "coef_",
            "intercept_",
        ):  # from a fit with another kernel
            self.__dict__.pop(name, None)
        self._describe_predictor()
        return self

    def _remark_on(self, solution: Solution) -> None:
        if isinstance(model := solution.model, BoundedModel):
            share = model.tangent(solution.point).share_left_out
            if share > 0.5:
                warnings.warn(
                    f"The bounded loss leaves out {share:.0%} of the rows. Raise its limit or "
                    "width, or leave that at its default.",
                    stacklevel=5,
                )

    def _describe_predictor(self) -> None:
        """Set the attributes that follow from the predictor, which older model files lack."""
        if not isinstance(expansion := self.predictor_, Expansion):
            return
        coefficients = expansion.coefficients.mean(axis=0, keepdims=True)
        self.intercept_ = expansion.intercepts.mean(keepdims=True)
        if isinstance(expansion.kernel, kernels.Linear):
            self.coef_ = coefficients @ expansion.points
        elif not self._precomputed:
            self.support_vectors_, self.dual_coef_ = expansion.points, coefficients

    def _estimand(self) -> Estimand | None:
        return estimand_of_losses(getattr(self, "fit_loss", None), getattr(self, "loss", None))

    def ladders(self, rows: Rows) -> dict[str, Ladder]:
        if (
            self._precomputed
            or callable(self.kernel)
            or not hasattr(self._plain_kernel(rows), "gamma")
        ):
            return {}
        return {"gamma": Ladder(rows.gamma_scale, 4, first=range(-2, 7), reach=range(-7, 11))}

    def _loss(self, rows: Rows) -> Loss:
        return as_loss(self.loss).for_spread(rows.bulk.spread)

    def _started(self, model: Stated, typical_residual: float) -> Model:
        """With a bounded loss, the model after the convex fit that starts it and sets its size."""
        if not is_bounded(model):
            return model
        start = convex_start(model, typical_residual)
        return BoundedModel.after(model, start, solve(start, self.solver, tol=self.tol).point)

    def _rank(self) -> int | None:
        return None if self.rank is None else integer("rank", self.rank, least=1)

    def _kernel(self, rows: Rows) -> kernels.Kernel:
        key = self.kernel, self.gamma, self.degree, self.coef0, self.symmetry
        return rows.shared("kernel", key, lambda rows: self._symmetrised(self._plain_kernel(rows)))

    def _signal_and_noise(self, rows: Rows) -> tuple[float, float]:
        """The size of f that defaults allow for, and the share of y's spread left as residual."""
        kernel = self._kernel(rows)
        if not isinstance(base := getattr(kernel, "base", kernel), kernels.Learned):
            return rows.bulk.spread, 1.0
        return rows.shared("noise", base, lambda rows: signal_and_noise(base, rows))

    def _plain_kernel(self, rows: Rows) -> kernels.Kernel:
        degree, coef0 = integer("degree", self.degree, least=0), finite("coef0", self.coef0)
        if not isinstance(self.gamma, str):
            gamma = non_negative("gamma", self.gamma)
        elif one_of("gamma, if not a number,", self.gamma, ("scale", "auto")) == "auto":
            gamma = 1 / rows.columns
        else:
            gamma = 1.0 if self.kernel in ("precomputed", "linear") else rows.gamma_scale
        if isinstance(self.kernel, kernels.Learned):
            self.kernel.check(rows.columns, symmetric=self.symmetry is not None)
            return self.kernel
        if self.kernel == "learned":
            symmetric = self.symmetry is not None
            return rows.shared("learned", symmetric, lambda rows: learn_kernel(rows, symmetric))
        if isinstance(
            self.kernel,
            kernels.RBF | kernels.Linear | kernels.Polynomial | kernels.Sigmoid | kernels.Blend,
        ):
            non_negative("The kernel's gamma", getattr(self.kernel, "gamma", 0))
            return self.kernel
        if callable(self.kernel):
            return kernels.Custom(self.kernel)
        if isinstance(self.kernel, kernels.Mixed):
            return self.kernel.with_widths(gamma, degree, coef0)
        by_name = {
            "rbf": kernels.RBF(gamma),
            "linear": kernels.Linear(),
            "poly": kernels.Polynomial(gamma, degree, coef0),
            "mixed": kernels.Mixed().with_widths(gamma, degree, coef0),
            "sigmoid": kernels.Sigmoid(gamma, coef0),
            "precomputed": kernels.Precomputed(),
        }
        return by_name[one_of("kernel, if not a function,", self.kernel, [*by_name, "learned"])]

    def _checked_symmetry(self) -> str | None:
        return one_of("symmetry", self.symmetry, _PARITY)

    def _symmetrised(self, kernel: kernels.Kernel) -> kernels.Kernel:
        parity = _PARITY[self._checked_symmetry()]
        if parity and self._precomputed:
            raise ValueError("symmetry needs k(x, −z), which a precomputed kernel does not give.")
        if parity and kernel.parity == -parity:
            raise ValueError(
                f"symmetry={self.symmetry!r} makes this kernel zero, since it has the opposite "
                "symmetry already. Use the rbf kernel, or the poly kernel with coef0 > 0."
            )
        return kernel if parity in (0, kernel.parity) else kernels.Symmetrised(kernel, parity)


def stated_model(solution: Solution) -> Any:
    """The model with the losses as they were stated, bounded or not."""
    return solution.model.stated if isinstance(solution.model, BoundedModel) else solution.model


def balanced_C(loss: Loss, typical_residual: float, penalty: float) -> float:
    """The C at which a typical residual costs as much as the given penalty."""
    # Without its dead zone, which might otherwise swallow the residual.
    return 2 * penalty / sum(loss._convex._typical(typical_residual)[1:])
