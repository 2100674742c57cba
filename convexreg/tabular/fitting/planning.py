"""Check a table against the options, plan the fit, and run it on all rows."""

import math
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.base import clone

from convexreg.estimators.auto.regressor import AutoRegressor
from convexreg.estimators.wrappers import innermost, takes_argument
from convexreg.evaluation.conformal import ConformalRegressor
from convexreg.numerics.parameters import integer, positive
from convexreg.search.folds import Part
from convexreg.solvers import CertificationError
from convexreg.tabular.fitting.candidate import Candidate, budget_notes, monotone_signs
from convexreg.tabular.fitting.folds import at_most, outer_folds
from convexreg.tabular.fitting.sampling import sample
from convexreg.tabular.fitting.tuning import SampledSearch
from convexreg.tabular.fitting.validation import Plan
from convexreg.tabular.inputs.design import build_design
from convexreg.tabular.inputs.roles import Roles, quantile_levels
from convexreg.tabular.model import TableModel, quantile_name
from convexreg.tabular.reading.table import Table
from convexreg.tabular.record import Record

_REHEARSAL_ROWS = 12
# So many held-out rows, or groups, settle the errors and the intervals.
_ENOUGH_HELD_OUT = 5000
# A monotone model takes far longer to predict.
_MOST_MONOTONE_ROWS = 2000


def plan_fit(table: Table, target: str, options: Any) -> Plan:
    """`options` are the parameters of a `TableRegressor`."""
    quantiles, settings = quantile_levels(options.quantiles), dict(options.settings or {})
    if options.solver is not None:
        settings["solver"] = options.solver
    candidate = Candidate.of(options.model, settings, options.x_error, options.y_error)
    if quantiles and "quantiles" in candidate.estimator.get_params():  # it fits them itself
        settings, quantiles = settings | {"quantiles": tuple(quantiles)}, []
        candidate = Candidate.of(options.model, settings)
    count, seed = integer("folds", options.folds, least=2), integer("seed", options.seed, least=0)
    roles = Roles.of(table, target, options, candidate.errors.columns)
    check_row_data([candidate], roles.row_data)
    design = build_design(table, roles)
    design = at_most(integer("max_rows", options.max_rows, least=1), design, seed)
    candidate.check(design)
    signs = monotone_signs(design, options.increasing, options.decreasing)
    folds = outer_folds(design, count, seed)
    if isinstance(candidate.estimator, AutoRegressor) and not design.ordered:
        units = len(design.y) if design.groups is None else len(np.unique(design.groups))
        folds = folds[: math.ceil(_ENOUGH_HELD_OUT * count / units)]
    if signs:
        most = _MOST_MONOTONE_ROWS // len(folds)
        folds = [(train, test[sample(len(test), most, seed)]) for train, test in folds]
    seconds = positive("budget", options.budget) / (len(folds) + 1)
    rows, jobs = len(design.y), options.jobs
    recipe = candidate.recipe(design, rows, seconds, seed=seed, jobs=jobs, signs=signs)
    arguments = design.row_data | (candidate.errors.per_row(design) if candidate.errors else {})
    given = {"sample_weight": design.weights, "groups": design.groups}
    arguments |= {name: value for name, value in given.items() if value is not None}
    data, notes = Part(design.X, design.y, arguments), budget_notes({candidate.name: recipe}, rows)
    plan = Plan(
        design, candidate, recipe, data, folds, roles.horizon, tuple(quantiles), jobs, notes
    )
    _rehearse(plan)
    return plan


def check_row_data(candidates: list[Candidate], keys: Iterable[str]) -> None:
    for key in keys:
        if key == "sample_weight" or not any(takes_argument(c.estimator, key) for c in candidates):
            names = " or ".join(one.name for one in candidates)
            raise ValueError(f"--row-data {key} is not a keyword of the fit of {names}.")


def _rehearse(plan: Plan) -> None:
    """A fit on a few rows reports a bad parameter sooner and more plainly than a search."""
    search = plan.recipe.estimator
    bare = search.estimator if isinstance(search, SampledSearch) else search
    few = plan.data.subset(np.flatnonzero(plan.design.scored)[:_REHEARSAL_ROWS])
    # So few rows may be degenerate, which says nothing about the rest.
    with warnings.catch_warnings(action="ignore"), suppress(CertificationError):
        if bare is not search or plan.candidate.settings:
            clone(plan.recipe).set_params(estimator=bare).fit(few.X, few.y, **few.fit_params)


def fit_whole(plan: Plan) -> tuple[TableModel, dict[str, Any]]:
    """The model, as yet without intervals, and the parameters that tuning chose."""
    recipe, design = plan.fitted(plan.data), plan.design
    estimator = innermost(recipe)
    regressor = ConformalRegressor(clone(estimator), len(plan.folds))
    regressor.estimator_ = estimator
    outputs = _output_names(estimator, recipe.predict(design.X[:1]).size)
    quantiles = plan.quantiles if len(outputs) == 1 else ()
    record = Record.of(design, horizon=plan.horizon, quantiles=quantiles, outputs=outputs)
    model = TableModel(
        design.schema, recipe.shift_, recipe.scale_, regressor, recipe.adapter_, record
    )
    chosen = getattr(recipe.estimator_, "best_params_", {})
    return model, {name.removeprefix("model__"): value for name, value in chosen.items()}


def _output_names(estimator: Any, count: int) -> tuple[str, ...]:
    if count == 1:
        return ("prediction",)
    if np.size(levels := getattr(estimator, "quantiles", ())) == count:
        return tuple(map(quantile_name, sorted(levels)))
    return tuple(f"prediction_{number}" for number in range(1, count + 1))
