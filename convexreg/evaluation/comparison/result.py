"""The result of `compare`: a record per model and fold, and all that follows from them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from convexreg.evaluation.metrics import METRICS
from convexreg.numerics.parameters import one_of
from convexreg.plots import plot_fold_scores
from convexreg.reports import tables
from convexreg.reports.paper_table import PaperTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RANKED_BY = "RMSE"
SUPPORT_VECTORS = "support vectors"


@dataclass(frozen=True)
class Record:
    """One model on one outer fold."""

    model: str
    fold: int
    metrics: Mapping[str, float]
    params: Mapping[str, Any]
    """What tuning chose."""
    seconds: float
    """Tuning, refitting and predicting."""
    worst_gap: float
    """The largest duality gap of the inner fits and the refit; NaN without a certificate."""
    error: str | None = None
    repeat: int = 0
    """Folds are numbered on from one repeat to the next."""
    support_vectors: float = math.nan
    """The training rows that the refitted model predicts from; NaN if it has no such rows."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. Printing it gives the table of `cells`.

    Attributes
    ----------
    records : tuple of Record
        One for each model and outer fold.
    ranked_by : str
        The metric behind the column "rank": what all of convexreg's models in the comparison
        estimate, such as "pinball 0.9" or "MAPE", and otherwise "RMSE".
    """

    records: tuple[Record, ...]
    ranked_by: str = RANKED_BY

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics: the models' own losses, if any, and then the usual ones."""
        names = (name for record in self.records for name in record.metrics)
        return [*dict.fromkeys(name for name in names if name not in METRICS), *METRICS]

    @property
    def folds(self) -> pd.DataFrame:
        """A row for each model and fold: metrics, chosen parameters, seconds, worst gap and error.

        Folds are numbered on across repeats, and the column "repeat" tells those apart.
        """
        table = pd.DataFrame([{**record.metrics, **vars(record)} for record in self.records])
        return table.drop(columns="metrics").set_index(["model", "fold"])

    @property
    def ranks(self) -> pd.DataFrame:
        """Each model's mean rank across folds, by each metric. A failed fit ranks last."""
        folds = self.folds
        best = [METRICS[name].best if name in METRICS else 0.0 for name in self.metrics]
        distance = (folds[self.metrics] - best).abs()
        distance.loc[folds["error"].notna(), distance.notna().any()] = np.inf
        by_fold = distance.groupby("fold").rank()
        return by_fold.groupby("model", sort=False).mean(skipna=False)

    @property
    def summary(self) -> pd.DataFrame:
        """A row per model. Means and standard deviations cover the folds that did not fail."""
        folds = self.folds
        failed = folds["error"].notna()
        by_model = folds.groupby("model", sort=False)
        completed = folds[~failed].groupby("model")
        columns = {}
        for metric in self.metrics:
            columns[metric] = completed[metric].mean(skipna=False)
            columns[f"{metric} std"] = completed[metric].std(skipna=False)
        columns |= {
            "rank": self.ranks[self.ranked_by],
            "seconds": by_model["seconds"].sum(),
            "worst gap": by_model["worst_gap"].max(),
            "failed folds": failed.groupby("model").sum(),
            SUPPORT_VECTORS: completed["support_vectors"].mean(),
            f"{SUPPORT_VECTORS} std": completed["support_vectors"].std(),
        }
        return pd.DataFrame(columns, index=folds.index.unique("model"))

    @property
    def failures(self) -> list[str]:
        """A sentence for each model that failed, with its first error."""
        return [
            f"{tables.one_line(name)} failed on {errors.count()} of {len(errors)} folds. "
            + tables.one_line(errors.dropna().iloc[0].partition("\n")[0])
            for name, errors in self.folds.groupby("model", sort=False)["error"]
            if errors.count()
        ]

    @property
    def legend(self) -> str:
        """The sentence under the table."""
        count = len({record.fold for record in self.records})
        return f"Mean ± standard deviation over {count} folds; mean rank by {self.ranked_by}."

    def cells(self, metrics: Sequence[str] | None = None) -> pd.DataFrame:
        """The summary as text, with these metrics or all that some model has a value for."""
        return tables.cells(self.summary, self._shown(metrics, self.metrics))

    def to_markdown(self, metrics: Sequence[str] | None = None) -> str:
        """`cells` as a Markdown table."""
        return tables.markdown(self.cells(metrics))

    def to_latex(
        self,
        metrics: Sequence[str] | None = None,
        *,
        caption: str | None = None,
        label: str | None = None,
    ) -> str:
        """`cells` as one table that fits the page; a float if it has a caption."""
        return PaperTable.of(self.cells(metrics), self.legend).latex(caption, label)

    def to_csv(self) -> str:
        """The summary, unrounded. A name that a spreadsheet would run gets a leading apostrophe."""
        return tables.csv(self.summary)

    def to_json(self, **about: Any) -> str:
        """The summary and the records, after any fields given. An undefined number is null."""
        summary = self.summary.reset_index().to_dict("records")
        content = about | {
            "ranked_by": self.ranked_by,
            "summary": summary,
            "records": [vars(one) for one in self.records],
        }
        return json.dumps(plain(content), indent=2, allow_nan=False)

    def plot(
        self, path: str | Path | None = None, metrics: Sequence[str] | None = None, title: str = ""
    ) -> Figure:
        """A panel per metric that shows every fold; saved too, if a path is given."""
        usual = [self.ranked_by, *self.metrics[: -len(METRICS)], "RMSE", "MAE", "MAPE"]
        shown = self._shown(metrics, list(dict.fromkeys(usual)))
        folds = self.folds.rename(columns={"support_vectors": SUPPORT_VECTORS})
        figure = plot_fold_scores(folds[shown].rename(tables.one_line, level="model"), title)
        if path is not None:
            figure.savefig(path, dpi=150)
        return figure

    def _shown(self, asked_for: Sequence[str] | None, usual: list[str]) -> list[str]:
        if asked_for is None:
            return list(self.folds[usual].dropna(axis="columns", how="all")) or usual
        names = [asked_for] if isinstance(asked_for, str) else asked_for
        return [one_of("A metric", name, [*self.metrics, SUPPORT_VECTORS]) for name in names]

    def __repr__(self) -> str:
        return "\n".join([tables.text(self.cells()), self.legend, *self.failures])

    def _repr_html_(self) -> str:
        return tables.html(self.cells(), [self.legend, *self.failures])


def plain(value: Any) -> Any:
    """What strict JSON can hold; a parameter such as a loss becomes its repr."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else repr(value)
