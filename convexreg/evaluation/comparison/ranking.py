"""Average ranks over data sets, and the tests of Demšar (JMLR 7, 2006) on them."""

import math
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import fraction, integer, one_of
from convexreg.plots import plot_critical_difference
from convexreg.reports import tables
from convexreg.reports.escaping import latex_text
from convexreg.reports.paper_table import PaperTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIGITS = 6
_TESTS = {"wilcoxon": "Wilcoxon–Holm", "nemenyi": "Nemenyi"}


class Friedman(NamedTuple):
    """Friedman's χ² test that all the models rank alike."""

    statistic: float
    pvalue: float


class ImanDavenport(NamedTuple):
    """Iman and Davenport's F test of the same, with its two degrees of freedom."""

    statistic: float
    pvalue: float
    df: tuple[int, int]


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """Made by `rank_models`. Each row of `errors` counts as one independent observation."""

    errors: pd.DataFrame
    alpha: float

    @property
    def ranks(self) -> pd.DataFrame:
        """1 for the least error on a data set. Ties share the mean of their ranks."""
        return self.errors.rank(axis="columns")

    @property
    def average(self) -> pd.Series:
        """Each model's mean rank, the best first."""
        return self.ranks.mean().sort_values(kind="stable").rename("average rank")

    @property
    def friedman(self) -> Friedman:
        """The χ² test that all the models rank alike, corrected for ties. NaN for two models."""
        ranks = self.ranks.to_numpy()
        if ranks.shape[1] < 3:
            return Friedman(np.nan, np.nan)
        if not np.ptp(ranks):  # the correction for ties would divide by zero
            return Friedman(0.0, 1.0)
        return Friedman(*map(float, stats.friedmanchisquare(*ranks.T)))

    @property
    def iman_davenport(self) -> ImanDavenport:
        """F = (N − 1)χ² / (N(k − 1) − χ²) for N data sets and k models. NaN for two models.

        As in Demšar, χ² follows from the average ranks alone, with no correction for ties. F is
        infinite if all the data sets give one order, and p is then the chance of that.
        """
        datasets, models = self.errors.shape
        df = models - 1, (models - 1) * (datasets - 1)
        if models < 3:
            return ImanDavenport(np.nan, np.nan, df)
        rest = datasets * (models - 1) - self._plain_chi_squared
        if rest < 1e-9:
            return ImanDavenport(np.inf, math.factorial(models) ** (1 - datasets), df)
        statistic = (datasets - 1) * self._plain_chi_squared / rest
        return ImanDavenport(statistic, float(stats.f.sf(statistic, *df)), df)

    @property
    def _plain_chi_squared(self) -> float:
        datasets, models = self.errors.shape
        squares = ((self.average - (models + 1) / 2) ** 2).sum()
        return float(12 * datasets * squares / (models * (models + 1)))

    @property
    def pairs(self) -> pd.DataFrame:
        """Two-sided Wilcoxon signed-rank tests, the better average rank first in each pair.

        Each row has the wins, ties and losses, the test's p, and that p with Holm's correction.
        """
        rows = [self._pair(*pair) for pair in combinations(self.average.index, 2)]
        table = pd.DataFrame(rows).set_index(["model", "against"])
        table["Holm p"] = _holm(table["p"].to_numpy())
        return table.assign(differ=table["Holm p"] <= self.alpha)

    def _pair(self, model: str, against: str) -> dict[str, Any]:
        first, second = self.errors[model].to_numpy(), self.errors[against].to_numpy()
        # Log ratios, or the data set with the largest units would always weigh most. A failure's
        # error is infinite, and so its ratio is the most extreme.
        with np.errstate(divide="ignore"):
            ratios = np.log(first[first != second]) - np.log(second[first != second])
        # Only signs and order matter to the test; rounding keeps equal ratios equal.
        signed = np.sign(ratios) * stats.rankdata(np.abs(ratios).round(12))
        return {
            "model": model,
            "against": against,
            "wins": int((first < second).sum()),
            "ties": int((first == second).sum()),
            "losses": int((first > second).sum()),
            "p": float(stats.wilcoxon(signed).pvalue) if len(signed) > 1 else 1.0,
        }

    @property
    def critical_difference(self) -> float:
        """Nemenyi's: the least gap between two average ranks that is significant."""
        datasets, models = self.errors.shape
        quantile = stats.studentized_range.isf(self.alpha, models, np.inf)
        return float(quantile * np.sqrt(models * (models + 1) / (12 * datasets)))

    def groups(self, test: str = "wilcoxon") -> list[list[str]]:
        """The longest runs of models, in rank order, among which the test finds no difference."""
        average = self.average
        names = list(average.index)
        if one_of("test", test, _TESTS) == "wilcoxon":
            differ = self.pairs["differ"].to_dict()
        else:
            least = self.critical_difference
            differ = {(a, b): average[b] - average[a] >= least for a, b in combinations(names, 2)}
        runs = [
            names[first : last + 1]
            for first, last in combinations(range(len(names)), 2)
            if not any(differ[pair] for pair in combinations(names[first : last + 1], 2))
        ]
        return [run for run in runs if not any(set(run) < set(other) for other in runs)]

    def plot(
        self, path: str | Path | None = None, test: str = "wilcoxon", title: str = ""
    ) -> Figure:
        """The critical-difference diagram by "wilcoxon" or "nemenyi"; saved if a path is given."""
        figure = plot_critical_difference(
            self.average,
            self.groups(test),
            critical_difference=self.critical_difference if test == "nemenyi" else None,
            title=title,
            note=f"{self.overall}\nA bar joins models that {_TESTS[test]} cannot tell apart at "
            f"α = {self.alpha:g}.",
        )
        if path is not None:
            figure.savefig(path, dpi=150)
        return figure

    def to_latex(
        self, reference: str | None = None, *, caption: str | None = None, label: str | None = None
    ) -> str:
        """A paragraph on the tests, and a table of the average ranks; a float if it has a caption.

        The table sets `reference`, by default the first model, against each of the others. The
        paragraph gives χ² from the average ranks alone, and also corrected for ties if any occur.
        """
        names = list(self.errors)
        reference = one_of("reference", reference or names[0], names)
        holm = self.pairs["Holm p"].to_dict()
        rows = {reference: [tables.UNDEFINED] * 3}
        for other in (name for name in names if name != reference):
            pair = self._pair(reference, other)
            adjusted = holm.get((reference, other), holm.get((other, reference)))
            marked = tables.short(adjusted) + "*" * (adjusted <= self.alpha)
            rows[other] = ["{wins}/{ties}/{losses}".format(**pair), tables.short(pair["p"]), marked]
        cells = pd.DataFrame(
            [[f"{rank:.2f}", *rows[name]] for name, rank in self.average.items()],
            self.average.index.rename("Model"),
            ["Average rank", "Win/tie/loss", "Wilcoxon p", "Holm p"],
        )
        note = (
            f"Each row sets {reference} against that model. Wilcoxon's signed-rank test is "
            "two-sided, on the logarithms of the error ratios. Holm's adjustment is for all "
            f"{len(holm)} pair{'s' * (len(holm) > 1)} of models; * marks p≤{self.alpha:g}."
        )
        return f"{self._paragraph(reference)}\n\n{PaperTable.of(cells, note).latex(caption, label)}"

    def _paragraph(self, reference: str) -> str:
        (datasets, models), average = self.errors.shape, self.average
        sentences = [f"We rank $k = {models}$ models on $N = {datasets}$ data sets."]
        if models > 2:
            sentences += self._overall_tests()
        if self.iman_davenport.pvalue <= self.alpha:
            least, gaps = self.critical_difference, average - average[reference]
            findings = [
                f"significantly {word} than {_joined(names)}"
                for word, names in [
                    ("better", gaps[gaps >= least]),
                    ("worse", gaps[gaps <= -least]),
                ]
                if len(names)
            ]
            found = (
                ", and ".join(findings) or "neither significantly better nor worse than any other"
            )
            sentences.append(
                f"Nemenyi's critical difference between average ranks is ${least:.2f}$, by which "
                f"{latex_text(reference)} ranks {found}."
            )
        return "\n".join(sentences)

    def _overall_tests(self) -> list[str]:
        chi_squared, (statistic, p, df) = self._plain_chi_squared, self.iman_davenport
        sentences = [
            rf"Friedman's statistic is $\chi^2_F = {chi_squared:.2f}$ with {df[0]} degrees of "
            f"freedom ({_p(stats.chi2.sf(chi_squared, df[0]))})."
        ]
        if not math.isclose(self.friedman.statistic, chi_squared, abs_tol=1e-9):
            sentences.append(
                f"Corrected for ties, it is ${self.friedman.statistic:.2f}$ "
                f"({_p(self.friedman.pvalue)})."
            )
        if math.isinf(statistic):
            sentences.append(
                "Iman and Davenport's $F_F$ is unbounded, since every data set gives the same "
                f"order (exact {_p(p)})."
            )
        else:
            sentences.append(
                f"Iman and Davenport's statistic is $F_F = {statistic:.2f}$ ({_p(p)}), against the "
                f"critical value $F({df[0]}, {df[1]}) = {stats.f.isf(self.alpha, *df):.2f}$."
            )
        verdict = "rejected" if p <= self.alpha else "not rejected"
        return [
            *sentences,
            rf"The hypothesis that all rank alike is thus {verdict} at $\alpha = {self.alpha:g}$.",
        ]

    @property
    def overall(self) -> str:
        """The overall tests in one sentence."""
        p = self.friedman.pvalue
        tests = f"; Friedman p = {p:.2g}, Iman–Davenport p = {self.iman_davenport.pvalue:.2g}"
        friedman = "" if np.isnan(p) else tests
        return f"Average rank over {len(self.errors)} data sets{friedman}."

    def __repr__(self) -> str:
        cells = self.average.map("{:.2f}".format).rename(tables.one_line).rename_axis("model")
        return tables.text(cells.to_frame()) + self.overall


def rank_models(errors: Any, *, alpha: float = 0.05, digits: int = _DIGITS) -> Ranking:
    """Rank the columns of a table of errors, which has a row per data set.

    Errors are 0 or more, and infinite for a failure. They are rounded to `digits` significant
    digits first, so that a solver's tolerance does not break ties.
    """
    table = pd.DataFrame(errors).astype(float).rename(columns=str)
    if min(table.shape) < 2 or not table.columns.is_unique:
        raise ValueError("A ranking needs at least two data sets and two models, each named once.")
    if unusable := list(table.columns[~(table >= 0).all()]):
        raise ValueError(f"Errors must be 0 or more; {unusable} have negative or undefined ones.")
    return Ranking(rounded(table, integer("digits", digits, least=1)), fraction("alpha", alpha))


def rounded(errors: pd.DataFrame, digits: int = _DIGITS) -> pd.DataFrame:
    """The errors to so many significant digits, at which equal ones tie."""
    return errors.map(lambda error: float(f"{error:.{digits}g}"))


def _p(value: float) -> str:
    return "$p < 0.001$" if value < 0.001 else f"$p = {value:.2g}$"


def _joined(by_model: pd.Series) -> str:
    *others, last = map(latex_text, by_model.index)
    return f"{', '.join(others)} and {last}" if others else last


def _holm(p: Array) -> Array:
    """Holm's step-down adjustment, which SciPy lacks."""
    order = np.argsort(p)
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
