"""What takes an estimator's place when a file is read only to predict.

scikit-learn takes longer to load than all else that `convexreg predict` does with a small table.
A stand-in holds the estimator's fitted attributes, and predicts through the same base class. It has
no use for the parameters that steered the fit, so their names and types go unchecked.
"""

from typing import Any

from convexreg.estimators.fitted import AutoFitted, Solved
from convexreg.evaluation.calibrated import Calibrated
from convexreg.numerics.linalg import Array
from convexreg.storage.kinds import kind_named


class StandIn:
    def __init__(self, **parameters: Any) -> None:
        """Only fitting needs them."""


class _Solved(StandIn, Solved):
    pass


class _Percentage(_Solved):
    pass


class _Auto(StandIn, AutoFitted):
    def __init__(self, categories: Any = None, **parameters: Any) -> None:
        self.categories = categories

    def predict(self, X: Array) -> Array:
        return self._predicted(X)


class _Conformal(StandIn, Calibrated):
    def predict(self, X: Array) -> Array:
        return self.estimator_.predict(X)

    def _has_relative_errors(self, y: Array) -> bool:
        return isinstance(self.estimator_, _Percentage)


_SOLVED = """
    svr, twin, reweighted, pdisvr, robust, energy, declared, epsilon twin, nu twin,
    least-squares twin, asymmetric-nu-svr, censored-svr, elastic-net-svr, kernel-poisson,
    laplacian-svr, multi-output-svr, multiple-kernel-svr, non-crossing-quantiles, nu-svr,
    parametric-nu-svr, svr-plus, asymmetric-nu-tsvr, knn-weighted-tsvr, twin-parametric-svr,
    uncertain-input-svr, wasserstein
"""
STAND_INS: dict[str, type] = {
    **{name.strip(): _Solved for name in _SOLVED.split(",")},
    **dict.fromkeys(["mape", "rmspe"], _Percentage),
    **dict.fromkeys(["table regressor", "k folds", "group folds", "time folds"], StandIn),
    "auto": _Auto,
    "conformal": _Conformal,
}
"""By the names of the kinds. An estimator that is not here is loaded as itself."""


def stand_in_named(name: str) -> type | None:
    return STAND_INS.get(name) or kind_named(name)
