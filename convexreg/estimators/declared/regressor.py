"""Turn a cvxpy primal into a certified scikit-learn estimator."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score

from convexreg.estimators.declared.parameters import ladder_for, resolved
from convexreg.estimators.declared.rows import DeclaredRows, declared_rows, further_arguments
from convexreg.estimators.kernel_base import KernelParameter, KernelRegressor
from convexreg.estimators.ladder import Ladder
from convexreg.kernels.expansion import LINKS
from convexreg.kernels.gram import FactoredGram
from convexreg.kernels.nystrom import explicit_features
from convexreg.losses import Pinball
from convexreg.losses.estimands import (
    ABOUT_TARGETS,
    Estimand,
    LeastLoss,
    as_far_as_known,
    limits_in,
)
from convexreg.models.svr.spaces import exact_gram
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import one_of
from convexreg.numerics.rows import Rows
from convexreg.solvers import CertificationError, Solution, solve

if TYPE_CHECKING:
    import cvxpy as cp

    from convexreg.models.declared.model import DeclaredModel, KernelOnRows

_DECLARATIONS = "declare_primal", "declare_dual", "propose"


@dataclass_transform(eq_default=False)
@dataclass(eq=False, repr=False)
class DeclaredRegressor(KernelRegressor):
    """A model of your own: subclass this, annotate your parameters, and write `declare_primal`.

    The dual, the certificate, the solver, the derivation and the model file follow from the primal.

    Parameters
    ----------
    kernel : as in `SVR`, or a list of such kernels
        A list makes K a list. An entry may be a dict of `kernel`, `gamma`, `degree` and `coef0`.
    gamma, degree, coef0, symmetry, rank, solver, tol
        As in `SVR`.

    Attributes
    ----------
    link : {None, "log", "logit"}
        Set it on the class if f is that function of the prediction.
    certificate_ : Certificate
    variables_ : dict
        The value of each named variable. Those with an entry for each row are in the order of the
        rows that `declare_primal` got, which `rows_` gives.
    rows_ : array
        For each row that `declare_primal` got, its position in X.
    """

    _: KW_ONLY
    kernel: KernelParameter | list[Any] = "rbf"  # type: ignore[assignment]
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    symmetry: str | None = None
    rank: int | None = None
    solver: str = "auto"
    tol: float = 1e-6

    link: ClassVar[str | None] = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        dataclass(eq=False, repr=False)(cls)
        cls._path_parameters = _own_parameters(cls)
        names = [name for name in _row_arguments(cls) if name != "X"]
        request = f"_{cls.__name__.lstrip('_')}__metadata_request__"
        setattr(cls, request + "fit", dict.fromkeys(names))
        setattr(cls, request + "score", dict.fromkeys(ABOUT_TARGETS.intersection(names), True))
        super().__init_subclass__(**kwargs)

    @abstractmethod
    def declare_primal(self, K: Any, y: Array, s: Array) -> tuple[cp.Problem, Any, Any]:
        """(problem, coefficients, intercept): a minimisation, and f = K·coefficients + intercept.

        s holds the sample weights. Rows arrive sorted, with identical ones merged, so weight every
        row's terms by s. A further parameter named X gets the inputs, and any other the data for
        each row that `fit` was given under its name.
        """

    def declare_dual(self, K: Array, y: Array, s: Array) -> cp.Problem | None:
        """Optional: a dual of your own. Every fit checks its optimal value against the primal's."""
        return None

    def propose(self, K: Array, y: Array, s: Array, tol: float) -> Mapping[str, Any]:
        """Optional: your own algorithm's values for the primal's variables, by name.

        A subclass that declares another problem does not inherit it.
        """
        raise NotImplementedError

    def kernel_matrix(self, inputs: ArrayLike, gamma: float | str = "scale") -> Any:
        """Within `declare_primal`: K for other inputs of the rows, with this kernel and rank.

        In place of a precomputed kernel it takes the Gaussian one.
        """
        Z = np.asarray(inputs, float).reshape(len(inputs), -1)  # type: ignore[arg-type]
        nothing, everything = np.zeros(len(Z)), np.arange(len(Z))
        rows = Rows(Z, nothing, self._weights, everything, everything)
        changes = {"gamma": gamma} | ({"kernel": "rbf"} if self._precomputed else {})
        return self._members(changes)[0]._on_rows(rows).K

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **row_data: Any
    ) -> Self:
        """Solve the model. `row_data` holds any further arguments of `declare_primal`."""
        return self._fit(X, y, sample_weight, **row_data)

    def _rows(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **row_data: Any
    ) -> DeclaredRows:
        return declared_rows(self, _row_arguments(type(self)), X, y, sample_weight, row_data)

    def _members(self, changes: Mapping[str, Any] = {}) -> list[Self]:
        """A copy with a single kernel for each of the kernels."""
        listed = self.kernel if isinstance(self.kernel, list | tuple) else [self.kernel]
        if not listed:
            raise ValueError("kernel must not be an empty list.")
        settings = (one if isinstance(one, dict) else {"kernel": one} for one in listed)
        return [
            copy.copy(self).set_params(**{"kernel": "rbf", **one, **changes}) for one in settings
        ]

    def _on_rows(self, rows: Rows) -> KernelOnRows:
        from convexreg.models.declared.kernel_matrix import KernelMatrix
        from convexreg.models.declared.model import KernelOnRows

        kernel = self._kernel(rows)
        if explicit := explicit_features(rows, kernel, self._rank()):
            return KernelOnRows(kernel, KernelMatrix(FactoredGram(explicit[0]), True), explicit[1])
        return KernelOnRows(
            kernel, KernelMatrix(exact_gram(rows, kernel), kernel.is_semidefinite), None
        )

    def _declare(self, rows: Any) -> DeclaredModel:
        from convexreg.models.declared.declaration import declare_dual, declare_primal
        from convexreg.models.declared.model import DeclaredModel

        members = self._members()
        key = [member._kernel(rows) for member in members], self._rank()
        kernels = rows.shared("matrices", key, lambda rows: [m._on_rows(rows) for m in members])
        listed = isinstance(self.kernel, list | tuple)
        K = [one.K for one in kernels] if listed else kernels[0].K
        frozen = resolved(self, rows)
        frozen._weights = rows.weights
        primal, dual, propose = (rows.bind(getattr(frozen, name), K) for name in _DECLARATIONS)
        return DeclaredModel(
            rows,
            kernels,
            partial(declare_primal, primal, rows.targets.shape, len(kernels) if listed else None),
            partial(declare_dual, dual),
            propose if _proposes(type(self)) else None,
            one_of("link", self.link, LINKS),
            ordered=self._quantiles() is not None,
        )

    def _adopt(self, solution: Solution) -> Self:
        model: Any = solution.model
        self.variables_, self.rows_ = model.variables(solution.point), model.rows.source
        used = resolved(self, model.rows)
        for name in self._path_parameters:
            if getattr(self, name) is None and getattr(used, name) is not None:
                setattr(self, f"{name}_", getattr(used, name))
        return super()._adopt(solution)

    def _check(self, solution: Solution) -> None:
        model: Any = solution.model
        if (own := model.of_own_dual()) is not None:
            found, value = solution.certificate, -solve(own, tol=self.tol).certificate.primal
            room = (
                3
                * max(self.tol, found.gap)
                * max(abs(value), model.negligible * model.constant_objective())
            )
            if not abs(value - found.primal) <= room:
                raise CertificationError(
                    f"declare_dual has the optimal value {value:.9g}, and the primal "
                    f"{found.primal:.9g}, so it is not its dual. Without it, dual() gives one.",
                    found,
                )

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **row_data: Any
    ) -> float:
        """R². For several `quantiles`, which have none, it is minus their mean pinball loss.

        `row_data` may hold `censored` and `labelled`, as in `fit`. A censored row's error is its
        distance from its limits. An unlabelled row is left out; by default, one whose y is NaN.
        """
        if unknown := sorted(row_data.keys() - ABOUT_TARGETS):
            raise TypeError(f"score takes censored and labelled, and not {unknown[0]}.")
        if row_data.get("labelled") is None and "labelled" in _row_arguments(type(self)):
            row_data["labelled"] = ~np.isnan(np.c_[np.asarray(y, float)]).any(axis=1)
        limits = limits_in(row_data, y)
        y, predicted, weights = as_far_as_known(limits, y, self.predict(X), sample_weight)
        if self._quantiles() is None or (estimand := self._estimand()) is None:
            return float(r2_score(y, predicted, sample_weight=weights))
        return -estimand.error(y, predicted, weights)

    def _quantiles(self) -> Any:
        return getattr(self, "quantiles", None)

    def _estimand(self) -> Estimand | None:
        levels = getattr(self, "quantile", self._quantiles())
        if levels is None:
            return super()._estimand()
        return LeastLoss(tuple(Pinball(float(level)) for level in np.sort(np.atleast_1d(levels))))

    def ladders(self, rows: Rows) -> dict[str, Ladder]:
        """The kernel's width, and each of the model's own positive numbers."""
        members = self._members()
        widths = (KernelRegressor.ladders(m, rows) for m in members if m.gamma == self.gamma)
        own = {name: ladder_for(self, name, rows) for name in self._path_parameters}
        return next(filter(None, widths), {}) | {k: one for k, one in own.items() if one}


def _own_parameters(kind: Any) -> tuple[str, ...]:
    return tuple(
        one.name for one in fields(kind) if one.name not in DeclaredRegressor.__dataclass_fields__
    )


def _row_arguments(kind: Any) -> dict[str, bool]:
    """The parameters of `declare_primal` after K, y and s, and whether each is required."""
    return further_arguments(kind.declare_primal, 4)


def _proposes(kind: type) -> bool:
    """Whether `propose` was written for the primal that the class has now."""
    latest = next(
        base for base in kind.__mro__ if {"propose", "declare_primal"} & vars(base).keys()
    )
    return "propose" in vars(latest) and latest is not DeclaredRegressor
