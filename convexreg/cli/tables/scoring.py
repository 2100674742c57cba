"""What `convexreg score` does once its options are read."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from convexreg.cli.data import source_name
from convexreg.cli.messages import say
from convexreg.cli.options import Reading
from convexreg.cli.tables.predicting import chunks_of
from convexreg.cli.tables.printing import aligned, error_lines, load_table_model, number, report
from convexreg.evaluation.calibrated import conformal_quantile
from convexreg.search.folds import Part
from convexreg.tabular.fitting.validation import error_table
from convexreg.tabular.forecasting.naive import naive_forecasts
from convexreg.tabular.inputs.design import limits_of
from convexreg.tabular.model import centre
from convexreg.tabular.reading.table import counted, quoted


def run(path: Path, data: str, reading: Reading, *, level: float, worst: int) -> None:
    loaded, model = load_table_model(path)
    schema = model.schema
    with chunks_of(model, data, reading, with_target=True) as chunks:
        parts = list(chunks())
    whole = replace(parts[-1], cells=pd.concat([part.cells for part in parts]))
    table, y, answers = model.hindcast(whole)
    limits = limits_of(table, getattr(loaded, "row_data", None), y) if len(y) else None
    part = Part(y, y, {}, limits=limits)
    part = part.subset(known := np.flatnonzero(part.has_target(np.arange(len(y)))))
    table, y, answers = table.take(known), part.y, answers.take(known)
    if not len(y):
        raise ValueError(f"No row has both a {quoted(schema.target)} and a prediction.")
    for note in whole.notes:
        say(note)
    naive = {name: one.predict(answers.inputs) for name, one in naive_forecasts(schema).items()}
    predictions = {"model": answers.values}
    predictions |= {name: values for name, values in naive.items() if not np.isnan(values).any()}
    predictions = {name: part.as_scored(values) for name, values in predictions.items()}
    errors = error_table(model, y, predictions, censored=part.is_censored)
    if expected := getattr(loaded, "errors_", {}).get("model"):
        errors["cross-validated"] = {name: expected.get(name, np.nan) for name in errors["model"]}
    limited = (
        len(model.outputs) == 1 and conformal_quantile(model.regressor.scores_, level) < np.inf
    )
    found = pd.DataFrame(model.columns(answers, level if limited else None), table.cells.index)
    misses = y - centre(predictions["model"])
    rows = np.argsort(-np.abs(misses), kind="stable")[:worst]
    listed = zip(found.index[rows], y[rows], found.iloc[rows].to_numpy(), strict=True)
    lines = aligned(
        [["row", schema.target, *found], *([row, one, *rest] for row, one, rest in listed)]
    )
    exact = np.full(len(y), True) if part.limits is None else np.isfinite(part.limits).all(axis=1)
    ahead = ", each from the targets before it" * bool(schema.lags)
    report(
        f"{path.name} on {source_name(data)}: {counted(len(y), 'row')}{ahead}",
        {
            "Errors": [
                *error_lines(errors),
                f"The mean of actual − predicted is {number(float(misses.mean()))}.",
            ],
            "Coverage": _coverage(y[exact], found[exact], level) if exact.any() else [],
            "Worst rows": lines * bool(worst),
        },
    )


def _coverage(y: np.ndarray, found: pd.DataFrame, level: float) -> list[str]:
    lines = []
    if "lower" in found:
        below, above = np.mean(y < found["lower"]), np.mean(y > found["upper"])
        lines.append(
            f"{1 - below - above:.1%} of the rows lie within their {100 * level:g}% interval; "
            f"{below:.1%} are below it and {above:.1%} above."
        )
    for name in found.filter(like="quantile_"):
        lines.append(f"{np.mean(y <= found[name]):.1%} lie at or below their {name}.")
    if far := np.count_nonzero(found.get("outside", ())):
        lines.append(f"Outside what was fitted: {counted(far, 'row')}.")
    return lines
