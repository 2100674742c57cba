"""The instances: an estimator with its parameters, and its data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sympy

from convexreg import (
    MAPESVR,
    PDISVR,
    RMSPESVR,
    SVR,
    EnergyGrowthRegressor,
    ReweightedLSSVR,
    TwinSVR,
    variants,
)
from convexreg import RobustQuadraticRegressor as Robust
from convexreg.losses import Expectile, Huber, Loss, Pinball, Power, Truncated
from convexreg.models import Model
from convexreg.numerics.linalg import Array
from convexreg.registry import CATALOGUE
from problems import data


@dataclass(frozen=True)
class Problem:
    estimator: Any
    data: Callable[[int], data.Data]
    rows: int = 200
    ill_conditioned: bool = False
    """Whether a general solver may fail to reach a gap of 1e-6."""
    row_data: dict[str, list[float]] = field(default_factory=dict)
    """Further arguments of `fit`, each as a pattern that repeats down the rows."""

    def model(self, most_rows: int | None = None) -> Model:
        return self.model_on(*self.data(min(self.rows, most_rows or self.rows)))

    def model_on(self, X: Array, y: Array) -> Model:
        further = {name: np.resize(pattern, len(y)) for name, pattern in self.row_data.items()}
        return self.estimator.model(X, y, **further)


def _nasty(estimator: Any, source: Callable[[int], data.Data], rows: int = 200) -> Problem:
    return Problem(estimator, source, rows, ill_conditioned=True)


_r = sympy.Symbol("r", real=True)
# The negative log-density of Beta(2, 3) on an interval of length 3, measured from its mode.
BETA_NOISE = Loss.from_expression(-sympy.log(1 + _r) - 2 * sympy.log(1 - _r / 2))

BUILT_IN: dict[str, Problem] = {
    "twin-huber": Problem(TwinSVR(gamma=1.0), data.sinc, 150),
    "twin-absolute": Problem(TwinSVR("absolute"), data.friedman),
    "twin-squared": Problem(TwinSVR("squared"), data.diabetes),
    "twin-printed-gaussian": Problem(TwinSVR.printed_gaussian(4, 0.15, gamma=1.0), data.sinc, 150),
    "twin-linear": Problem(TwinSVR(kernel="linear"), data.raw_diabetes, 442),
    "twin-linex": Problem(TwinSVR("linex", fit_loss="logcosh", gamma=1.0), data.outliers, 150),
    "twin-tiny-ridge": _nasty(TwinSVR("absolute", C=256, ridge=1e-9, gamma=1.0), data.sinc, 150),
    "svr": Problem(SVR(), data.friedman),
    "svr-low-rank": Problem(SVR(gamma=1.0), data.sinc),
    "svr-huber": Problem(SVR(Huber(0.1), gamma=1.0), data.outliers),
    "svr-quantile": Problem(SVR(Pinball(0.9)), data.diabetes),
    "svr-expectile": Problem(SVR(Expectile(0.1)), data.friedman),
    "svr-ties": Problem(SVR(epsilon=0), data.ties),
    "svr-mixed": Problem(SVR(kernel="mixed", degree=2, coef0=1.0), data.friedman),
    "svr-linear-unscaled": _nasty(SVR(C=1e3, kernel="linear"), data.raw_diabetes, 442),
    "svr-poly-unscaled": _nasty(SVR(kernel="poly"), data.raw_diabetes),
    "svr-enormous-C": _nasty(SVR(C=1e8, gamma=1.0), data.sinc, 150),
    "svr-linex": Problem(SVR("linex"), data.friedman),
    "svr-log-cosh": Problem(SVR("logcosh", gamma=1.0), data.outliers),
    "svr-power": Problem(SVR(Power(1.25), epsilon=0), data.diabetes),
    "svr-beta-noise": Problem(SVR(BETA_NOISE, gamma=1.0), data.sinc, 150),
    "lssvr": Problem(SVR("squared", epsilon=0), data.diabetes),
    "reweighted": Problem(ReweightedLSSVR(gamma=1.0), data.outliers),
    "l1-svr": Problem(SVR(penalty="l1"), data.friedman, 150),
    "l1-svr-huber": Problem(SVR("huber", penalty="l1"), data.diabetes, 150),
    "l1-svr-log-cosh": Problem(SVR("logcosh", penalty="l1"), data.friedman, 150),
    "l1-svr-large-C": _nasty(SVR(C=1e4, penalty="l1", gamma=1.0), data.sinc, 150),
    "pdisvr": Problem(PDISVR(gamma=1.0), data.outliers, 150),
    "pdisvr-residual": Problem(PDISVR(density="residual", penalty="l2"), data.friedman),
    "pdisvr-tube-only": _nasty(PDISVR(tube_only=True, bandwidth=0.03, gamma=1.0), data.sinc, 150),
    "mape": Problem(MAPESVR(), data.diabetes),
    "mape-even": Problem(MAPESVR(symmetry="even", gamma=1.0), data.sinc),
    "mape-six-orders": _nasty(MAPESVR(), data.six_orders),
    "rmspe": Problem(RMSPESVR(), data.diabetes),
    "rmspe-odd": Problem(RMSPESVR(symmetry="odd"), data.friedman),
    "rmspe-six-orders": _nasty(RMSPESVR(), data.six_orders),
    "robust-l1": Problem(Robust(1, x_error=0.1, y_error=0.1), data.dome, 100),
    "robust-l2": Problem(Robust(2, x_error=0.1, y_error=0.1), data.dome, 100),
    "robust-inf": Problem(Robust("inf", x_error=0.1, y_error=0.1), data.dome, 100),
    "robust-relative": Problem(Robust(x_error=0.05, y_error=0.02, relative=True), data.dome, 100),
    "robust-hard-case": _nasty(Robust(1, x_error=1.0), data.dome, 100),
    "robust-flat": _nasty(Robust(x_error=30.0), data.dome, 100),
    "robust-one-hot": _nasty(Robust("inf", x_error=1e-4), data.one_hot, 100),
    "robust-few-rows": _nasty(Robust(x_error=0.1), data.friedman, 12),
    "energy": Problem(EnergyGrowthRegressor(recency=0.5), data.dollars, 50),
    "energy-raw-units": _nasty(EnergyGrowthRegressor(units=(1, 1)), data.dollars, 50),
}

# Some variants have several unknowns for each row, and general solvers get only a second.
_VARIANT_ROWS = 80
# The variants that show more on other data, or away from their defaults.
_CHOSEN = [
    Problem(variants.AsymmetricNuSVR(p=0.7), data.diabetes),
    Problem(variants.AsymmetricNuTSVR(p=0.3), data.friedman),
    Problem(variants.CensoredSVR(), data.diabetes, row_data={"censored": [1, 0, -1]}),
    Problem(variants.KernelPoisson(), data.counts),
    Problem(variants.KNNWeightedTSVR(), data.diabetes),
    Problem(variants.LaplacianSVR(), data.friedman, row_data={"labelled": [0, 1]}),
    Problem(variants.LeastSquaresTSVR(gamma=1.0), data.sinc),
    Problem(variants.MultiOutputSVR(), data.two_targets),
    Problem(variants.NonCrossingQuantiles(), data.diabetes),
    Problem(variants.NuTSVR(), data.diabetes),
    Problem(variants.ParametricNuSVR(gamma=1.0), data.sinc),
    Problem(variants.SVRPlus(), data.friedman, row_data={"privileged": [0, 1, 3]}),
    Problem(variants.UncertainInputSVR(), data.friedman, row_data={"radius": [0, 0.01, 0.05]}),
]


def variant_problems() -> dict[str, Problem]:
    """An instance of every class in `convexreg.variants`, under its name in the registry."""
    chosen = {type(problem.estimator): problem for problem in _CHOSEN}
    names = {entry.build: name for name, entry in CATALOGUE.items()}
    return {
        names[kind]: replace(chosen.get(kind) or Problem(kind(), data.friedman), rows=_VARIANT_ROWS)
        for kind in vars(variants).values()
        if isinstance(kind, type)
    }


VARIANTS = variant_problems()
PROBLEMS = BUILT_IN | VARIANTS
FAMILIES = {"built-in": BUILT_IN, "variants": VARIANTS}

# These are not convex, so they have no primal and dual on which to compare solvers.
BOUNDED: dict[str, Problem] = {
    "svr-truncated": Problem(SVR("truncated", gamma=1.0), data.outliers),
    "svr-correntropy": Problem(SVR("correntropy", gamma=1.0), data.outliers),
    "l1-svr-truncated": Problem(SVR(Truncated("absolute"), penalty="l1"), data.friedman, 150),
    "twin-correntropy": Problem(TwinSVR(fit_loss="correntropy", gamma=1.0), data.outliers, 150),
}
