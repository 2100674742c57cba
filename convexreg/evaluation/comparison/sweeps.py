"""Models as the noise grows, and as the rows do."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_consistent_length

from convexreg.evaluation.comparison.candidates import by_name, estimator_of, takes_kernel
from convexreg.evaluation.comparison.nested import as_seed, compare
from convexreg.evaluation.comparison.study import Study
from convexreg.evaluation.corruption import Mixture, Noise, Outliers
from convexreg.evaluation.pipelines import with_scaling
from convexreg.numerics.parameters import integer, non_negative, one_of
from convexreg.plots.trend import plot_trend
from convexreg.search.folds import Part

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class NoiseStudy(Study):
    """The result of `compare_noise`: a `Study` that has a level in place of each data set."""

    levels: Sequence[float] = field(kw_only=True)

    _row_name = "noise level"

    def plot(
        self,
        metric: str | None = None,
        models: Sequence[str] | None = None,
        *,
        label: str = "noise level",
    ) -> Figure:
        """Each model's mean score against the level, with a bar of ± the standard deviation."""
        metric = metric or self.ranked_by
        means, spreads = self.scores(metric), self._wide(self.summary[f"{metric} std"])
        names = [one_of("A model", name, list(means)) for name in models or means]
        levels = pd.Index(self.levels, name=label)
        # A mean over only the folds that did not fail would flatter the model.
        means = means.mask(np.isinf(self._errors(metric)))
        return plot_trend(means[names].set_axis(levels), f"test {metric}", spreads.set_axis(levels))


def compare_noise(
    models: Any,
    X: Any,
    y: Any,
    levels: Sequence[float],
    corruption: Callable[[float], Any] = partial(Noise, relative=True),  # noqa: B008
    *,
    random_state: Any = 0,
    **options: Any,
) -> NoiseStudy:
    """`compare` at each level of noise in the training rows, on the same folds and the same draws.

    `corruption` turns a level into a corruption. By default the level is the deviation of normal
    noise, in standard deviations of y; with `Outliers` it is their share of the rows. The other
    options are those of `compare`. The levels share their data, so rank tests do not apply to them.
    """
    rising = sorted({non_negative("A level", level) for level in levels})
    if not rising:
        raise ValueError("levels must hold at least one number.")
    if isinstance(corruption, Noise | Outliers | Mixture) or not callable(corruption):
        raise ValueError(
            "corruption must make a corruption from a level, as Outliers and "
            f"lambda level: Noise(level, law='t') do; got {corruption!r}."
        )
    by_level = {f"{level:.10g}": corruption(level) for level in rising}
    if isinstance(options.get("cv"), Iterator):  # its folds must serve every level
        options["cv"] = list(options["cv"])
    run = partial(compare, models, X, y, random_state=as_seed(random_state), **options)
    return NoiseStudy({name: run(corruption=one) for name, one in by_level.items()}, levels=rising)


@dataclass(frozen=True, eq=False, repr=False)
class Timings:
    """The result of `compare_times`. `seconds` has a row per size and a column per model."""

    seconds: pd.DataFrame

    def plot(self) -> Figure:
        """The time of a fit against the rows, on logarithmic axes."""
        return plot_trend(self.seconds, "time to fit (s)", log=True)

    def __repr__(self) -> str:
        return self.seconds.to_string(float_format="{:.3g}".format)


def compare_times(
    models: Any, X: Any, y: Any, rows: Sequence[int], *, repeats: int = 3, random_state: Any = 0
) -> Timings:
    """The median time of `repeats` fits of each model, on nested random samples of these sizes.

    The models are a list or a dict of estimators and names. Each is fitted as it is given, with no
    tuning; only a name gets X standardised. A first fit, which loads the solver, is not timed.
    """
    check_consistent_length(X, y)
    sizes = sorted({integer("A number of rows", size, least=2) for size in rows})
    if not sizes or sizes[-1] > len(y):
        raise ValueError(f"rows must hold sizes of at most {len(y)}, the rows of X; got {rows}.")
    repeats, positive_y = integer("repeats", repeats, least=1), bool((np.asarray(y) > 0).all())
    ready = {}
    for name, model in by_name(models).items():
        estimator = estimator_of(model, positive_y=positive_y)
        ready[name] = with_scaling(estimator) if isinstance(model, str) else estimator
    order = np.random.default_rng(as_seed(random_state)).permutation(len(y))

    def timed(model: Any, size: int) -> float:
        kept, fresh = np.sort(order[:size]), clone(model)
        part = Part(X, y, {}).subset(kept, kept if takes_kernel(model) else None)
        began = time.perf_counter()
        fresh.fit(part.X, part.y)
        return time.perf_counter() - began

    seconds = {}
    for name, model in ready.items():
        timed(model, sizes[0])
        seconds[name] = [np.median([timed(model, size) for _ in range(repeats)]) for size in sizes]
    return Timings(pd.DataFrame(seconds, pd.Index(sizes, name="training rows")))
