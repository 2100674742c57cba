"""What every estimator shares: one way from data to a model, and one fit routine."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from convexreg.estimators.fitted import Solved
from convexreg.estimators.ladder import Ladder
from convexreg.losses.estimands import Estimand
from convexreg.models import Model
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import Tunable, one_of
from convexreg.numerics.rows import Rows, canonical_rows, check_data, dense, is_clean
from convexreg.solvers import Solution, solve

if TYPE_CHECKING:
    import cvxpy as cp


class ConvexRegressor(Solved, RegressorMixin, BaseEstimator, ABC):
    """A regressor that is one convex model, solved and certified by the shared harness."""

    solver: str
    tol: float

    _named_values: ClassVar[Mapping[str, Mapping[str, Tunable]]] = {}
    """The parameters that may name a tunable object, and the objects by name."""

    _path_parameters: ClassVar[tuple[str, ...]] = ()
    """Parameters that leave the rows and the kernel alone, the costliest to change first."""

    _given: frozenset[str] = frozenset()
    """The parameters that the constructor or `set_params` got, whatever their values."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        by_position = list(inspect.signature(cls).parameters)[: len(args)] if args else []
        self._given = frozenset([*by_position, *kwargs])
        return self

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._given = self._given
        return twin

    @property
    def _needs_raw_X(self) -> bool:
        """Whether some parameter is in the units of X, so that X must not be scaled."""
        return False

    @abstractmethod
    def _declare(self, rows: Rows) -> Model:
        """The model on prepared rows, with every default resolved."""

    def _rows(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Rows:
        """The training data, checked and in canonical form."""
        return canonical_rows(*check_data(X, y, sample_weight))

    def model(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Model:
        """The optimisation problem that `fit` would solve, for `convexreg.solve`."""
        return self._declare(self._rows(X, y, sample_weight, **fit_params))

    def primal(self, X: ArrayLike, y: ArrayLike, *args: Any, **kwargs: Any) -> cp.Problem:
        """The primal problem in cvxpy. Takes the arguments of `fit`."""
        return self.model(X, y, *args, **kwargs).primal()

    def dual(self, X: ArrayLike, y: ArrayLike, *args: Any, **kwargs: Any) -> cp.Problem:
        """The dual problem in cvxpy. Takes the arguments of `fit`."""
        return self.model(X, y, *args, **kwargs).dual()

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the model; an integer weight equals repeating the row."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: ArrayLike, *args: Any, **kwargs: Any) -> Self:
        solution = solve(self.model(X, *args, **kwargs), self.solver, tol=self.tol)
        self._check(solution)
        # Only now, so that a failed fit leaves an earlier one whole.
        if type(X) is np.ndarray and X.ndim == 2:  # looking for its names is a tenth of a small fit
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
        else:
            validate_data(self, X, skip_check_array=True)
        self._adopt(solution)._remark_on(solution)
        return self

    def _check(self, solution: Solution) -> None:
        """Raise if the estimator must not take the solution. A search's candidates skip this."""

    def _remark_on(self, solution: Solution) -> None:
        """Warn of a fit that is optimal but useless. A search's candidates skip this."""

    def _adopt(self, solution: Solution) -> Self:
        """Keep the predictor and the certificate of a solution, and let its model go."""
        self.predictor_ = solution.predictor
        self.certificate_ = solution.certificate
        return self

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        X = dense(X)
        return validate_data(
            self, X, dtype=np.float64, reset=False, skip_check_array=is_clean(X, 2)
        )

    def _estimand(self) -> Estimand | None:
        """What searches tune on and reports rank by. None is the mean, and squared error."""
        return None

    def ladders(self, rows: Rows) -> dict[str, Ladder]:
        """The parameters that a search with no grid should tune, and where on these rows."""
        return {}

    def _defaults_follow_data(self) -> bool:
        """Whether leaving a row out may change more of the model than that row's own term."""
        return True

    def _is_inert(self, name: str, value: Any) -> bool:
        """Whether all values of a parameter for which this is true give the same predictions."""
        return False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __copy__(self) -> Self:
        # The default goes through pickling, ten times as slowly.
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def set_params(self, **params: Any) -> Self:
        """Set parameters, those of a loss such as `loss__threshold` included."""
        # scikit-learn would call set_params on the frozen loss and discard the result.
        for owner, by_name in self._named_values.items():
            nested = [key for key in params if key.startswith(f"{owner}__")]
            value = params.get(owner, getattr(self, owner, None))
            if nested and isinstance(value, str | Tunable):
                if isinstance(value, str):
                    value = by_name[one_of(f"With {nested[0]}, {owner}", value, by_name)]
                changes = {key.removeprefix(f"{owner}__"): params.pop(key) for key in nested}
                params[owner] = value.with_params(**changes)
        # Searches call this thousands of times, and the inherited method inspects signatures.
        if all(key in vars(self) and not key.endswith("_") for key in params):
            self.__dict__.update(params)
        else:
            super().set_params(**params)
        self._given = self._given.union(params)
        return self
