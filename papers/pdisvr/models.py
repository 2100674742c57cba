"""The competing models, each inside the same particle swarm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from convexreg import PDISVR, SVR, ReweightedLSSVR, SwarmSearchCV
from convexreg.datasets import Dataset
from convexreg.losses.estimands import Estimand
from convexreg.numerics.linalg import Array

KERNELS = ("linear", "poly", "rbf")
MIXED = "mixed"
"""MKSVR's kernel. It is the same model in every kernel's table, so it runs once."""
PAPERS_MODELS = ("PDISVR", "SVR", "MKSVR", "reweighted LS-SVR")
MODELS = (*PAPERS_MODELS, "PDISVR, residual")


@dataclass(frozen=True)
class Swarm:
    particles: int
    generations: int
    folds: int


class SquaredError(Estimand):
    """The MSE without scikit-learn's checks of its input, which cost as much as a small fit."""

    name = "MSE"

    def errors(self, y: Array, predicted: Array) -> Array:
        return (y - predicted) ** 2


def tuned_models(kernel: str, data: Dataset, swarm: Swarm) -> dict[str, SwarmSearchCV]:
    """The models with this kernel, by name. `data` only sets the units of the axes."""
    return {
        name: SwarmSearchCV(
            Pipeline([("scale", StandardScaler()), ("model", model)]),
            {f"model__{key}": values for key, values in _axes(model, data).items()},
            cv=swarm.folds,
            scoring=SquaredError(),
            n_particles=swarm.particles,
            n_generations=swarm.generations,
        )
        for name, model in _models(kernel, data.X.shape[1]).items()
    }


def _models(kernel: str, columns: int) -> dict[str, Any]:
    shared: dict[str, Any] = {"kernel": kernel, "coef0": 1.0}
    if kernel == MIXED:
        return {"MKSVR": SVR(**shared).set_params(kernel__poly_gamma=1 / columns)}
    return {
        "PDISVR": PDISVR(**shared),
        # With PDISVR's penalty, so that the density is the only difference between the two.
        "SVR": SVR(penalty="l1", **shared),
        "reweighted LS-SVR": ReweightedLSSVR(**shared),
        "PDISVR, residual": PDISVR(density="residual", **shared),
    }


def _axes(model: Any, data: Dataset) -> dict[str, list[float]]:
    """The values that a particle's position rounds to.

    A swarm spends its later generations near one point. Rounded, those positions repeat and are not
    fitted again, and particles with one kernel share its matrix and start from each other's fits.
    """
    # Rounded to a power of ten, so that the test rows tell the search no more than y's unit.
    unit = 10.0 ** round(np.log10(data.y.std()))
    columns, mixed = data.X.shape[1], model.kernel not in KERNELS
    # Only an absolute loss against a squared penalty gives C the unit of y.
    axes = {"C": _steps(0.1, 1000, unit if mixed else 1)}
    if "epsilon" in model.get_params():
        # Under uniform noise the error has a narrow dip where the tube just holds the noise.
        axes["epsilon"] = _steps(0.001, 0.3, unit, per_decade=8)
    if mixed or model.kernel == "rbf":
        axes["gamma"] = _steps(0.03, 10, 1 / columns)
    if mixed or model.kernel == "poly":
        axes["degree"] = [2, 3, 4]
    if mixed:
        axes["kernel__mix"] = np.linspace(0, 1, 11).tolist()
    return axes


def _steps(low: float, high: float, unit: float, per_decade: int = 4) -> list[float]:
    count = 1 + round(per_decade * np.log10(high / low))
    return (unit * np.geomspace(low, high, count)).tolist()
