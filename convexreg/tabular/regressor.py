"""The scikit-learn estimator behind `convexreg fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted

from convexreg.losses.estimands import as_far_as_known
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import integer
from convexreg.tabular import explaining
from convexreg.tabular.fitting.planning import fit_whole, plan_fit
from convexreg.tabular.fitting.validation import Plan, validate
from convexreg.tabular.forecasting.writing import time_cells
from convexreg.tabular.inputs.design import limits_of
from convexreg.tabular.inputs.roles import Counts, Names, quantile_levels
from convexreg.tabular.model import TableModel
from convexreg.tabular.reading.files import as_table
from convexreg.tabular.reading.table import Table


def _of_model(name: str, doc: str) -> Any:
    return property(lambda self: getattr(self.model_, name), doc=doc)


class TableRegressor(RegressorMixin, BaseEstimator):
    """Fits a table as it comes, with text, dates and empty cells, as `convexreg fit` does.

    `fit` fits all rows once. The cross-validation behind errors, intervals and quantiles takes
    several times as long, so it waits until one of those, or `save`, first needs it.

    Parameters
    ----------
    model : str or estimator
        A name from `convexreg models`, or an estimator. One of convexreg's is tuned, except for
        the parameters that you gave it.
    target : str, optional
        The column of X to predict, if `fit` is given no y.
    features, ignore, categorical : str or list of str, optional
        The inputs, by default all that are of use; columns to leave out; and columns of
        categories that hold numbers.
    weight : str, optional
        The column that says how many times each row counts.
    group : str or False, optional
        The column whose rows stay within one fold; with `time`, the one that names each series.
        By default a code whose values repeat. False is none.
    time : str or list of str, optional
        The column that orders the rows, or several such as ["date", "hour"].
    lags, input_lags, period : number or list of numbers, optional
        The target and the inputs so many steps back, and seasons of so many steps.
    horizon : int, optional
        How many steps ahead to forecast and to score. It chooses lags if none are given.
    quantiles : list of float, optional
        The levels of `predict_quantiles` and `predict_table`.
    increasing, decreasing : str or list of str, optional
        Inputs with which the prediction must never fall, or never rise.
    settings : dict, optional
        Parameters of the model that are fixed, and not tuned.
    x_error, y_error : optional
        The robust model's error bars: 0.5, "2%" or a column, and for one input "price=2%".
    row_data : dict, optional
        For a keyword of the model's `fit`, the column or the list of columns that it gets.
    solver : str, optional
    folds, seed, jobs, budget, max_rows
        The outer folds; their seed; the processes that fit them; about how many seconds the fit
        and the folds may take together; and the most rows to use.

    Attributes
    ----------
    notes_ : list of str
        Which columns and rows were used, encoded and left out.
    tuned_ : dict
        The parameters that tuning chose.
    estimator_, certificate_
        The model inside, and the certificate of its fit.
    """

    model_: TableModel

    def __init__(
        self,
        model: Any = "auto",
        *,
        target: str | None = None,
        features: Names = None,
        ignore: Names = None,
        categorical: Names = None,
        weight: str | None = None,
        group: str | bool | None = None,
        time: Names = None,
        lags: Counts = None,
        input_lags: Counts = None,
        period: Counts = None,
        horizon: int | None = None,
        quantiles: Counts = None,
        increasing: Names = None,
        decreasing: Names = None,
        settings: Mapping[str, Any] | None = None,
        x_error: Counts = None,
        y_error: float | str | None = None,
        row_data: Mapping[str, Names] | None = None,
        solver: str | None = None,
        folds: int = 5,
        seed: int = 0,
        jobs: int = 1,
        budget: float = 60,
        max_rows: int = 1_000_000,
    ) -> None:
        self.model = model
        self.target = target
        self.features = features
        self.ignore = ignore
        self.categorical = categorical
        self.weight = weight
        self.group = group
        self.time = time
        self.lags = lags
        self.input_lags = input_lags
        self.period = period
        self.horizon = horizon
        self.quantiles = quantiles
        self.increasing = increasing
        self.decreasing = decreasing
        self.settings = settings
        self.x_error = x_error
        self.y_error = y_error
        self.row_data = row_data
        self.solver = solver
        self.folds = folds
        self.seed = seed
        self.jobs = jobs
        self.budget = budget
        self.max_rows = max_rows

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit a DataFrame, or what `read_table` gives. y is a column's name, or its values."""
        table, options = as_table(X), SimpleNamespace(**self.get_params(deep=False))
        target = self.target if y is None else y
        if target is None:
            raise ValueError("fit requires y to be passed, but the target y is None, as is target.")
        names = [name for name in table.cells if not (isinstance(target, str) and name == target)]
        if not isinstance(target, str):
            table, target = _with_column(table, y, self.target or getattr(y, "name", None) or "y")
        if sample_weight is not None:
            if self.weight is not None:
                raise ValueError("Give weights by weight or by sample_weight, not both.")
            table, options.weight = _with_column(table, sample_weight, "sample_weight")
        self._follow(plan_fit(table, target, options))
        self.n_features_in_, self.feature_names_in_ = len(names), np.array(names, object)
        return self

    def _follow(self, plan: Plan, source: str = "") -> Self:
        self.model_, self.tuned_ = fit_whole(plan)
        self.notes_, self.rows_, self.source_ = (
            plan.design.notes + plan.notes,
            len(plan.design.y),
            source,
        )
        self.name_, self._pending = plan.candidate.name, plan
        if plan.combines:  # the folds decide how far its forecasts lean on plainer ones
            self._validated()
        return self

    def _validated(self) -> TableModel:
        check_is_fitted(self)
        if plan := getattr(self, "_pending", None):
            self.model_, self.errors_, self.step_errors_ = validate(self.model_, plan)
            del self._pending
        return self.model_

    def _fitted(self) -> TableModel:
        check_is_fitted(self)
        return self.model_

    def predict(self, X: Any) -> Array:
        """A prediction for each row, or a column of them for each of the model's outputs.

        With lags, rows that have a target are history and get NaN. The others are forecast from
        them, and from the end of the fitted rows.
        """
        return self._fitted().predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², with the columns that `row_data` names as `censored` and `labelled` if X has them."""
        limits = limits_of(as_table(X), self.row_data, y)
        y, predicted, weights = as_far_as_known(limits, y, self.predict(X), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weights))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The lower and the upper limits, which follow the noise and widen with the horizon."""
        return self._validated().predict_interval(X, level)

    def predict_quantiles(self, X: Any, quantiles: Counts = None) -> Array:
        """A column for each level, in rising order. They never cross."""
        levels = quantile_levels(self.quantiles if quantiles is None else quantiles)
        model = self._validated()
        if len(model.outputs) > 1 and quantiles is None:
            return model.predict(X)
        return model.quantiles(model.answer(X), levels or (0.1, 0.5, 0.9))

    def predict_table(
        self, X: Any, interval: float | None = None, quantiles: Counts = None
    ) -> pd.DataFrame:
        """The columns that `convexreg predict` adds, with `outside` among them."""
        table, levels = as_table(X), quantile_levels(quantiles)
        model = self._with_limits(interval, levels)
        return pd.DataFrame(model.columns(model.answer(table), interval, levels), table.cells.index)

    def forecast(
        self,
        horizon: int | None = None,
        X: Any = None,
        interval: float | None = None,
        quantiles: Counts = None,
    ) -> pd.DataFrame:
        """The next times of each series and their predictions, after X or else the fitted rows."""
        steps = integer("horizon", self.horizon if horizon is None else horizon, least=1)
        model = self._with_limits(interval, levels := quantile_levels(quantiles))
        rows, answers = model.forecast([] if X is None else [as_table(X)], steps)
        times = time_cells(self.schema.timeline, rows)
        return pd.concat([times, pd.DataFrame(model.columns(answers, interval, levels))], axis=1)

    def _with_limits(self, interval: float | None, levels: Sequence[float]) -> TableModel:
        needed = interval is not None or levels or self.quantiles is not None
        return self._validated() if needed else self._fitted()

    def errors(self) -> pd.DataFrame:
        """The cross-validated errors of the model and of simple baselines, a row for each."""
        self._validated()
        return pd.DataFrame(self.errors_).T

    def errors_by_step(self) -> pd.DataFrame:
        """With a horizon, the RMSE of the model and the naive forecasts at each step ahead."""
        self._validated()
        return pd.DataFrame(self.step_errors_).rename(lambda k: k + 1).rename_axis("step")

    def importances(self) -> pd.Series:
        """Each column's share of the change in the predictions when columns are shuffled."""
        return explaining.importances(self._fitted())

    def effect(self, column: str) -> pd.Series:
        """The mean prediction at each of some values of a column."""
        return explaining.effect(self._fitted(), column)

    def coefficients(self) -> pd.Series | None:
        """Those of a linear or a quadratic model in the data's units, and None for any other."""
        return explaining.coefficients(self._fitted())

    @property
    def estimator_(self) -> Any:
        return self.model_.regressor.estimator_

    certificate_ = _of_model("certificate_", "That of the fit on all rows.")
    schema = _of_model("schema", "Which columns are read, and how.")
    shift = _of_model("shift", "The estimator takes (inputs − shift) / scale.")
    scale = _of_model("scale", "See `shift`.")
    regressor = _of_model("regressor", "The estimator with its held-out residuals.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def _with_column(table: Table, values: Any, name: Any) -> tuple[Table, str]:
    """The table with these values, by position, under a name that no other column has."""
    check_consistent_length(table.cells, values)
    column, name = pd.Series(column_or_1d(values, warn=True), table.cells.index), str(name)
    if name in table.cells and table.cells[name].equals(column):
        return table, name
    while table.has(name):
        name += "'"
    return replace(table, cells=pd.concat([table.cells, column.rename(name)], axis=1)), name
