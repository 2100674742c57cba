"""Fits of one input among their data, with their tubes, twins and support rows."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import svm
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from convexreg.estimators.outlier_weighted import PDISVR
from convexreg.estimators.percentage import MAPESVR
from convexreg.estimators.wrappers import innermost, layers
from convexreg.numerics.linalg import Array, Indices
from convexreg.numerics.parameters import non_negative, one_of
from convexreg.numerics.rows import check_data
from convexreg.plots import style
from convexreg.registry import look_up

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_fits(
    models: Any,
    X: Any,
    y: ArrayLike,
    *,
    truth: Callable[[Array], ArrayLike] | None = None,
    tubes: Mapping[str, float] | None = None,
) -> Figure:
    """A panel for each model: its curve, and its ε-tube, twins and support rows where it has them.

    The tube is drawn for scikit-learn's SVR, and for a model with `epsilon_` or a variable named
    epsilon, but not for PDISVR, whose width differs by row. The twins come from `predict_twins`.
    Rings mark the `support_vectors_`, unless every row is one.

    Parameters
    ----------
    models
        An estimator, or a dict of them by title. They may be inside pipelines, target transforms
        and searches. A name, or one that is not fitted yet, is fitted to X and y as it is.
    X, y
        The training rows. X has one column.
    truth : function, optional
        The noiseless target, as a function of a vector of x.
    tubes : dict, optional
        By title, the half-width of a tube that a model of your own does not report.
    """
    named = models if isinstance(models, Mapping) else {type(innermost(models)).__name__: models}
    inputs, targets, _ = check_data(X, y, None)
    if inputs.shape[1] != 1 or not named:
        raise ValueError(f"A curve needs a model, and X with one column; it has {inputs.shape[1]}.")
    widths = {
        one_of("A key of tubes", name, named): non_negative("A tube", width)
        for name, width in (tubes or {}).items()
    }
    x = inputs[:, 0]
    grid = np.linspace(x.min(), x.max(), 400)
    columns = list(getattr(X, "column_names", getattr(X, "columns", [])))
    along = pd.DataFrame({columns[0]: grid}) if columns else grid[:, None]
    figure, axes = style.panels(len(named), sharex=True, sharey=True)
    for ax, (name, model) in zip(axes, named.items(), strict=True):
        fitted = _fitted(model, X, targets)
        ax.plot(x, targets, ".", color="0.45", markersize=3, label="training rows")
        if len(rows := _support_rows(fitted, X)):
            ring: dict[str, Any] = {"fillstyle": "none", "markersize": 5, "markeredgewidth": 0.6}
            ax.plot(x[rows], targets[rows], "o", color="0.15", label="support rows", **ring)
        if truth is not None:
            ax.plot(grid, truth(grid), ":", color="black", linewidth=1.2, label="true function")
        _draw_functions(ax, fitted, grid, along, widths.get(name))
        target = str(getattr(y, "name", None) or "y")
        style.label(ax, str(columns[0]) if columns else "x", target, str(name))
    entries = {
        name: handle
        for ax in axes
        for handle, name in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    style.legend(figure, entries, below=True)
    return figure


def _fitted(model: Any, X: Any, y: Array) -> Any:
    if isinstance(model, str):
        model = look_up(model, positive_y=bool((y > 0).all())).build()
    try:
        check_is_fitted(model)
    except NotFittedError:
        return clone(model).fit(X, y)
    return model


def _draw_functions(ax: Axes, fitted: Any, grid: Array, along: Any, width: float | None) -> None:
    model, inputs = innermost(fitted), _as_model_sees(fitted, along)
    for number, curve in enumerate(np.reshape(fitted.predict(along), (len(grid), -1)).T):
        ax.plot(grid, curve, label="_" * bool(number) + "fit", **style.line_style(0))
    if hasattr(model, "predict_twins"):
        for number, twin in enumerate(model.predict_twins(inputs)):
            name = "_" * number + "twin functions"
            ax.plot(grid, _as_targets(fitted, twin), linewidth=1, label=name, **style.line_style(1))
    if width := _half_width(model) if width is None else width:
        centre = model.predict(inputs)
        if isinstance(model, MAPESVR):  # its tube is 100·|y − f|/y ≤ ε
            edges = centre / (1 + width / 100), centre / max(1 - width / 100, 1e-3)
        else:
            edges = centre - width, centre + width
        lower, upper = (_as_targets(fitted, edge) for edge in edges)
        colour = style.line_style(0)["color"]
        ax.fill_between(grid, lower, upper, color=colour, alpha=0.2, linewidth=0, label="ε-tube")


def _half_width(model: Any) -> float:
    """0 if there is no tube, or if each row has a tube of its own width, as in PDISVR."""
    if isinstance(model, svm.SVR):
        return model.epsilon
    variables = getattr(model, "variables_", {})
    # A twin model's ε shifts its two functions, and is no tube around their mean.
    if hasattr(model, "predict_twins") or "w2" in variables or isinstance(model, PDISVR):
        return 0.0
    width = variables.get("epsilon", getattr(model, "epsilon_", 0.0))
    dead_zone = getattr(getattr(model, "loss_", None), "dead_zone", 0.0)
    return np.asarray(width).item() + dead_zone if np.size(width) == 1 else 0.0


def _support_rows(fitted: Any, X: Any) -> Indices:
    """None of them if the model is not sparse, where a ring round every row would say nothing."""
    model = innermost(fitted)
    if not hasattr(model, "support_vectors_"):
        return np.arange(0)
    inputs = np.asarray(_as_model_sees(fitted, X), dtype=float)
    vectors, rows = model.support_vectors_, getattr(model, "support_", np.arange(0))
    # Positions tell apart rows that share an x, but hold only if X is what the model was fitted to.
    is_own = len(rows) and rows.max() < len(inputs)
    if not (is_own and np.allclose(inputs[rows], vectors[: len(rows)])):
        rows = np.flatnonzero(np.isclose(inputs[:, None], vectors, 1e-12, 1e-12).all(2).any(1))
    return rows[:0] if len(rows) == len(inputs) else rows


def _as_model_sees(fitted: Any, X: Any) -> Any:
    for layer in layers(fitted):
        if isinstance(layer, Pipeline) and len(layer) > 1:
            X = layer[:-1].transform(X)
    return X


def _as_targets(fitted: Any, values: Array) -> Array:
    for layer in reversed(layers(fitted)):
        if isinstance(layer, TransformedTargetRegressor):
            values = np.ravel(layer.transformer_.inverse_transform(values[:, None]))
    return values
