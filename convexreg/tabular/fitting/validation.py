"""Errors and intervals from rows that neither the tuning nor any other step has seen."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import clone

from convexreg.estimators.auto.regressor import AutoRegressor
from convexreg.evaluation.comparison.candidates import linear_baseline
from convexreg.evaluation.conformal import ConformalRegressor
from convexreg.evaluation.metrics import METRICS, rmse
from convexreg.evaluation.splits import Split
from convexreg.losses.estimands import limits_in
from convexreg.numerics.linalg import Array
from convexreg.search.estimand import estimand_of
from convexreg.search.folds import Part
from convexreg.search.workers import spread
from convexreg.tabular.fitting.candidate import Candidate
from convexreg.tabular.fitting.recipe import Recipe
from convexreg.tabular.fitting.sampling import sample
from convexreg.tabular.forecasting.anchor import Anchor
from convexreg.tabular.forecasting.backtest import (
    Backtest,
    backtest,
    combined,
    growth,
    joined,
    usual_horizon,
)
from convexreg.tabular.forecasting.combination import Combination
from convexreg.tabular.forecasting.naive import naive_forecasts
from convexreg.tabular.inputs.design import Design
from convexreg.tabular.model import Answers, TableModel, centre

LEVEL = 0.9
_MOST_BASELINE_ROWS = 20_000

type Errors = dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class Plan:
    """A fit that has been checked, and is yet to run."""

    design: Design
    candidate: Candidate
    recipe: Recipe
    data: Part
    folds: list[Split]
    horizon: int | None
    quantiles: tuple[float, ...]
    jobs: int
    notes: list[str]
    """What the budget leaves out."""

    @property
    def combines(self) -> bool:
        """Only auto's forecasts do. Any other model was chosen to be seen by itself."""
        return bool(self.design.schema.lags) and isinstance(self.candidate.estimator, AutoRegressor)

    def combination(self, anchor: Anchor | None, part: Part) -> Combination | None:
        if not (anchor and self.combines):
            return None
        return Combination.of(self.design.schema, anchor, part.X, part.y)

    def fitted(self, part: Part) -> Recipe:
        return clone(self.recipe).fit(part.X, part.y, **part.fit_params)


class Validation(NamedTuple):
    model: TableModel
    """With its intervals."""
    errors: Errors
    """By model or baseline, and then by metric."""
    step_errors: dict[str, Array]
    """By model or baseline, the RMSE 1, 2, … steps ahead."""


def validate(model: TableModel, plan: Plan) -> Validation:
    design, tests = plan.design, [test for _, test in plan.folds]
    runs = list(spread((partial(_run, plan, *fold) for fold in plan.folds), plan.jobs))
    held_out = {name: np.concatenate([run[name] for run, _ in runs]) for name in runs[0][0]}
    rows, anchor, record = np.concatenate(tests), model.adapter.anchor, model.record
    assert record is not None
    backtests = [found for _, found in runs if found is not None]
    if combination := plan.combination(anchor, plan.data):
        combination, backtests = combined(combination, backtests)
        held_out["model"] = combination.with_linear(held_out["model"], held_out.pop("plain"))
        record = replace(record, combination=combination)
    limits = limits_in(design.row_data, design.y)
    # A target that is only a limit has no residual, and an error only on its wrong side.
    exact = np.ones(len(design.y), bool) if limits is None else np.isfinite(limits).all(axis=1)
    if not exact[rows].any():
        raise ValueError("Every held-out target is censored, so no error can be measured.")
    scale = anchor.unit(design.X[rows[exact[rows]]]) if anchor else 1.0
    predicted = centre(held_out["model"])[exact[rows]]
    tested = [test[exact[test]] for test in tests]
    cast(ConformalRegressor, model.regressor)._calibrate(
        design.X, design.y, tested, predicted, design.groups, design.ordered, scale
    )
    model.regressor.widens_outside_ = True
    weights = None if design.weights is None else design.weights[rows]
    part = Part(design.y, design.y, {}, limits=limits).subset(rows)
    scored = {name: part.as_scored(values) for name, values in held_out.items()}
    errors = error_table(model, part.y, scored, weights, censored=part.is_censored)
    step_errors = {}
    if backtests:
        tried = joined(backtests)
        if plan.horizon:
            step_errors = _step_errors(design, tried)
        if len(model.outputs) == 1:
            sizes = model.expected_errors(Answers(tried.forecasts, tried.inputs, tried.ahead))
            scores = (tried.y - tried.forecasts) / sizes
            factors = growth(tried.ahead, scores, LEVEL, min(design.schema.lags))
            # Further on, errors grow as they did over the last three quarters of these steps.
            slope = np.log(factors[-1] / factors[len(factors) // 4]) / np.log(4)
            exponent = min(float(slope), 1.0) if len(factors) >= 8 else 0.5
            record = replace(record, growth=factors, exponent=exponent)
    elif design.ordered:
        # The folds' errors are those of forecasts up to a fold's length ahead.
        length = np.mean([np.ptp(design.X[test, -1]) + 1 for test in tests])
        record = replace(record, growth=np.ones(int(min(length, 1e5))), exponent=0.5)
    return Validation(replace(model, record=record), errors, step_errors)


def error_table(
    model: TableModel,
    y: Array,
    predictions: dict[str, Array],
    weights: Array | None = None,
    *,
    censored: bool = False,
) -> Errors:
    """What the model estimates comes first, if that is not the mean."""
    names = (
        ["MAE", "RMSE", "SSE/SST"]
        + ["r"] * (not censored)
        + ["MAPE", "RMSPE"] * bool((y > 0).all())
    )
    own, table = estimand_of(model.regressor), {}
    for name, values in predictions.items():
        found = {
            one: METRICS[one].function(y, centre(values), sample_weight=weights) for one in names
        }
        first = {own.name: own.error(y, values, weights)} if own and own.name not in names else {}
        found["SSE/SST"] = 1 - found["SSE/SST"]
        table[name] = first | {one.replace("SSE/SST", "R²"): score for one, score in found.items()}
    return table


def _run(plan: Plan, train: Any, test: Any) -> tuple[dict[str, Array], Any]:
    """The model's and the baselines' predictions for one fold, and its backtest."""
    design, X = plan.design, plan.design.X[test]
    fitted = plan.fitted(part := plan.data.subset(train))
    train = train[design.scored[train]]
    weights = None if design.weights is None else design.weights[train]
    some = Part(design.X, design.y, {"sample_weight": design.weights})
    some, line = some.subset(train[sample(len(train), _MOST_BASELINE_ROWS, 0)]), linear_baseline()
    predictions = {"model": fitted.predict(X)}
    predictions |= {name: one.predict(X) for name, one in naive_forecasts(design.schema).items()}
    predictions["linear"] = line.fit(some.X, some.y, **some.arguments_for(line)).predict(X)
    predictions["mean"] = np.full(len(X), np.average(design.y[train], weights=weights))
    if not design.schema.lags:
        return predictions, None
    plain = plan.combination(fitted.adapter_.anchor, part)
    predictions |= {"plain": plain.linear(X)} if plain else {}
    horizon = plan.horizon or usual_horizon(design)
    return predictions, backtest(lambda X: centre(fitted.predict(X)), design, test, horizon, plain)


def _step_errors(design: Design, tried: Backtest) -> dict[str, Array]:
    named = {"model": tried.forecasts}
    named |= zip(naive_forecasts(design.schema), tried.naive.T, strict=True)
    steps = [tried.ahead == step for step in range(1, tried.ahead.max() + 1)]
    return {
        name: np.array([rmse(tried.y[k], values[k]) if k.any() else np.nan for k in steps])
        for name, values in named.items()
    }
