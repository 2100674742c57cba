"""The expansion f(x) = Σ cⱼ k(x, zⱼ) + b that every kernel model predicts with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convexreg.kernels.functions import Kernel, Precomputed
from convexreg.numerics.deferred import scipy
from convexreg.numerics.linalg import Array
from convexreg.numerics.rows import checked_columns


@dataclass(frozen=True, eq=False)
class Expansion:
    """Functions fₖ(x) = Σⱼ coefficients[k, j]·kernel(x, pointsⱼ) + intercepts[k].

    The prediction is their mean: there are two for twin SVR, and one otherwise.
    """

    kernel: Kernel
    points: Any
    coefficients: Array
    intercepts: Array
    columns: int

    def __post_init__(self) -> None:
        # The compiled kernel checks no bounds, and these arrays may come from a file.
        columns = () if isinstance(self.kernel, Precomputed) else (self.columns,)
        if self.points.shape != (self.coefficients.shape[1], *columns):
            raise ValueError("The expansion's points do not match its coefficients and columns.")

    def functions(self, X: ArrayLike) -> Array:
        """A column of values for each function."""
        values = self.kernel.combine(
            checked_columns(X, self.columns), self.points, self.coefficients.T
        )
        return values + self.intercepts

    def predict(self, X: ArrayLike) -> Array:
        values = self.kernel.combine(
            checked_columns(X, self.columns), self.points, self.coefficients.mean(axis=0)
        )
        return values + self.intercepts.mean()

    def pruned(self) -> Expansion:
        """The same functions, without the points whose coefficients are all zero."""
        used = self.coefficients.any(axis=0)
        return replace(self, points=self.points[used], coefficients=self.coefficients[:, used])


LINKS: dict[str | None, Callable[[Array], Array]] = {
    None: lambda f: f,
    "log": np.exp,
    "logit": lambda f: scipy.special.expit(f),
}
"""The inverse of each."""


@dataclass(frozen=True, eq=False)
class Outputs:
    """A column for each function, summed over the kernels and taken back through a link."""

    expansions: tuple[Expansion, ...]
    is_vector: bool
    """Whether there is one function, whose predictions have no second axis."""
    link: str | None = None
    ordered: bool = False

    def predict(self, X: ArrayLike) -> Array:
        values = LINKS[self.link](np.sum([one.functions(X) for one in self.expansions], axis=0))
        return values[:, 0] if self.is_vector else np.sort(values) if self.ordered else values

    def pruned(self) -> Outputs:
        return replace(self, expansions=tuple(one.pruned() for one in self.expansions))


def predict_together(expansions: Sequence[Any], X: Array) -> Array:
    """A row of predictions per predictor; expansions on the same points share their kernel."""
    first = expansions[0]
    if not isinstance(first, Expansion) or any(
        e.points is not first.points or e.kernel is not first.kernel for e in expansions
    ):
        return np.array([expansion.predict(X) for expansion in expansions])
    coefficients = np.array([expansion.coefficients for expansion in expansions]).mean(axis=1)
    intercepts = np.array([expansion.intercepts for expansion in expansions]).mean(axis=1)
    return (
        first.kernel.combine(checked_columns(X, first.columns), first.points, coefficients.T)
        + intercepts
    ).T
