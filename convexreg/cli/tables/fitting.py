"""What `convexreg fit` does once its options are read."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from rich.console import Console

from convexreg.cli.choosing import chosen
from convexreg.cli.data import comes_ready, read, source_name, title
from convexreg.cli.files import write_figure
from convexreg.cli.messages import say
from convexreg.cli.options import Aims, Choice, Columns, Effort, Reading
from convexreg.cli.tables.printing import (
    aligned,
    assignments,
    certificate,
    error_lines,
    number,
    peak,
    report,
)
from convexreg.estimators.auto.regressor import AutoRegressor
from convexreg.estimators.robust import RobustQuadraticRegressor
from convexreg.evaluation.calibrated import conformal_quantile
from convexreg.evaluation.conformal import ConformalRegressor
from convexreg.losses.estimands import MEDIAN
from convexreg.plots.forecast import plot_forecasts
from convexreg.plots.held_out import Curve, plot_held_out
from convexreg.reports.tables import one_line
from convexreg.search.estimand import estimand_of
from convexreg.storage import save
from convexreg.tabular import TableModel
from convexreg.tabular.fitting.folds import about_folds
from convexreg.tabular.fitting.planning import plan_fit
from convexreg.tabular.fitting.validation import LEVEL, Plan
from convexreg.tabular.inputs.columns import NumberColumn
from convexreg.tabular.inputs.design import Design
from convexreg.tabular.model import Answers, centre
from convexreg.tabular.reading.table import numbered
from convexreg.tabular.regressor import TableRegressor

_MOST_LINES = 24
_MOST_SERIES = 4


def run(
    data: str,
    columns: Columns,
    reading: Reading,
    choice: Choice,
    aims: Aims,
    effort: Effort,
    *,
    solver: str | None,
    output: Path | None,
    plot: Path | None,
) -> None:
    # auto has next to nothing to set.
    options = chosen(choice, "svr" if choice.settings else "auto") | vars(aims) | vars(effort)
    table, roles = read(data, columns, reading)
    regressor = TableRegressor(**roles, **options, solver=solver)
    plan = plan_fit(table, roles["target"], regressor)
    design, candidate = plan.design, plan.candidate
    for note in ([] if comes_ready(data, columns) else design.notes) + plan.notes:
        say(note)
    if isinstance(candidate.estimator, RobustQuadraticRegressor):
        say(
            "The robust model allows for known errors of measurement. Outliers pull it, as they do "
            "least squares; --model auto resists them."
        )
        if not (candidate.errors or candidate.settings):
            say("With no --x-error or --y-error, it is plain least squares.")

    with Console(stderr=True).status("Fitting and cross-validating"):
        model = regressor._follow(plan, source_name(data))._validated()
    some = f"{len(plan.folds)} of " * (len(plan.folds) < effort.folds and design.groups is None)
    heading = (
        f"{candidate.name} on {title(data, design)}, {some}{about_folds(effort.folds, design)}"
    )
    learned = isinstance(candidate.estimator, AutoRegressor)
    given = {"x_error": " ".join(choice.x_error or ()), "y_error": choice.y_error}
    sections = {
        "Cross-validated errors": error_lines(regressor.errors_) + _share_below(model, design),
        "RMSE by steps ahead": _by_step(regressor.errors_by_step()) + _shares(model),
        "Learned": _learned(regressor.estimator_, model, design) if learned else [],
        "Tuned": [] if learned else [assignments(regressor.tuned_) or "nothing"],
        "Set": [assignments(candidate.settings | {k: v for k, v in given.items() if v})],
        "Peak": peak(model),
        "Intervals": _intervals(model, design),
        "Forecast": _forecast(regressor, plan),
        "Certificate": certificate(model),
    }
    # Saved first, since a reader such as `head` may close standard output.
    if output:
        save(regressor, output)
    report(heading, sections)
    if plot:
        write_figure(plot, _figure(model, plan, one_line(heading)))
    say(f"Saved {output}." if output else "The model was not saved; -o FILE does that.")


def _share_below(model: TableModel, design: Design) -> list[str]:
    own, regressor = estimand_of(model.regressor), model.regressor
    if not own or own == MEDIAN or own.relative or len(model.outputs) > 1:
        return []
    weights = None if design.weights is None else design.weights[regressor.rows_]
    below = np.average(regressor.residuals_ <= 0, weights=weights)
    return [f"{below:.1%} of held-out rows lie at or below their prediction."]


def _by_step(errors: pd.DataFrame) -> list[str]:
    if errors.empty:
        return []
    overall = ["all", *np.sqrt((errors**2).mean())]
    return aligned([["step", *errors], *_some(errors).itertuples(), overall])


def _shares(model: TableModel) -> list[str]:
    if not (model.record and (combination := model.record.combination)):
        return []
    (linear, naive), lag = combination.shares, model.schema.lags[combination.season]
    return [f"It takes {linear:.0%} from a linear model; far ahead, {naive:.0%} from naive-{lag}."]


def _some(rows: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced, with the first and the last."""
    return rows.iloc[np.unique(np.linspace(0, len(rows) - 1, _MOST_LINES).round().astype(int))]


def _learned(auto: AutoRegressor, model: TableModel, design: Design) -> list[str]:
    anchor, target = model.adapter.anchor, design.schema.target
    if anchor and (anchor.lags or anchor.trend is not None):
        trend = "an exponential trend" if anchor.exponential else "a straight trend"
        target += f", less {'the mean of its lags' if anchor.lags else trend}"
    power = {1: "", 0.5: "the square root of ", 0: "the logarithm of "}[auto.exponent_]
    outliers = list(design.table.cells.index[auto.outliers_])
    left_out = [f"Left out as outliers: {numbered(sorted(outliers))}."] * bool(outliers)
    return [f"Fitted {power}{target}{' as it is' * (not (power or anchor))}.", *left_out]


def _has_intervals(model: TableModel) -> bool:
    return len(model.outputs) == 1 and conformal_quantile(model.regressor.scores_, LEVEL) < np.inf


def _held_out(model: TableModel, design: Design) -> Answers:
    regressor = model.regressor
    return Answers(regressor.held_out_, design.X[regressor.rows_], np.ones(len(regressor.rows_)))


def _intervals(model: TableModel, design: Design) -> list[str]:
    regressor = model.regressor
    if not _has_intervals(model):
        few = f"There are too few held-out rows for a {LEVEL:.0%} interval."
        return [few] * (len(model.outputs) == 1)
    halves = conformal_quantile(regressor.scores_, LEVEL) * model.expected_errors(
        _held_out(model, design)
    )
    unit = "%" * regressor.relative_
    halves = 100 * halves / regressor._unit(regressor.held_out_) if unit else halves
    low, usual, high = (number(float(x)) + unit for x in np.quantile(halves, [0.05, 0.5, 0.95]))
    lines = [f"{LEVEL:.0%} of held-out rows lie within ± {usual} of their prediction."]
    if low != high:
        lines.append(
            f"That is a typical row: the width follows the noise, from ± {low} to ± {high}."
        )
    if design.schema.lags and model.record and (factors := model.record.growth)[-1] > 1.05:
        lines.append(f"{len(factors)} steps ahead, it is {factors[-1]:.2g} times as wide.")
    if design.ordered:
        coverage = cast(ConformalRegressor, regressor).coverage_by_fold(LEVEL)
        shares = ("–" if np.isnan(x) else f"{x:.0%}" for x in coverage)
        lines.append(f"Coverage by fold, calibrated on the earlier folds: {'  '.join(shares)}")
    return lines


def _forecast(regressor: TableRegressor, plan: Plan) -> list[str]:
    if not plan.horizon:
        return []
    if plan.design.series and plan.design.series.codes.any():
        return ["'convexreg predict MODEL' writes it for every series."]
    found = regressor.forecast(interval=LEVEL if _has_intervals(regressor.model_) else None)
    times = found.columns[: len(plan.design.schema.timeline.parts) + 1]  # type: ignore[union-attr]
    found = found.drop(columns="outside").astype(dict.fromkeys(times, str))
    return aligned([list(found), *_some(found).itertuples(index=False)])


def _figure(model: TableModel, plan: Plan, heading: str) -> Any:
    design = plan.design
    target, held_out = one_line(design.schema.target), design.take(model.regressor.rows_)
    if design.ordered:
        return _forecast_figure(model, plan, heading)
    curve = None
    match design.schema.columns:
        case (NumberColumn(name),) if not np.isnan(design.X).any():
            curve = Curve(one_line(name), held_out.X[:, 0], model.predict_inputs)
    return plot_held_out(held_out.y, centre(model.regressor.held_out_), target, heading, curve)


def _forecast_figure(model: TableModel, plan: Plan, heading: str) -> Any:
    design, limited = plan.design, _has_intervals(model)
    series, timeline, places = design.series, design.schema.timeline, design.places
    assert series and timeline and places is not None

    def frame(rows: Any, **columns: Any) -> pd.DataFrame:
        times = pd.to_datetime(rows.local, unit="s") if timeline.dated else rows.times
        return pd.DataFrame(columns | {"series": rows.names}, times)

    def predicted(rows: Any, answers: Answers) -> pd.DataFrame:
        limits = (
            dict(zip(("lower", "upper"), model.limits(answers, LEVEL), strict=True))
            if limited
            else {}
        )
        return frame(rows, prediction=centre(answers.values), **limits)

    parts = {"actual": frame(series, actual=series.y)}
    tested = series.take(places[model.regressor.rows_])
    parts["held out"] = predicted(tested, _held_out(model, design))
    if plan.horizon:
        parts["forecast"] = predicted(*model.forecast([], plan.horizon))
    totals = parts["actual"]["actual"].abs().groupby(series.names).sum()
    written = dict(zip(series.names, series.written, strict=True))
    panels = {
        one_line(written[name]): {key: part[part["series"] == name] for key, part in parts.items()}
        for name in totals.nlargest(_MOST_SERIES).index
    }
    return plot_forecasts(panels, one_line(design.schema.target), heading, LEVEL)
