"""Ways to spoil the training rows of a comparison. Test rows are never given to them."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import fraction, non_negative, one_of, positive
from convexreg.numerics.rows import dense

_LAWS: dict[str, Callable[[np.random.Generator, Any, float], Array]] = {
    "normal": lambda random, shape, df: random.standard_normal(shape),
    "uniform": lambda random, shape, df: random.uniform(-1, 1, shape),
    "laplace": lambda random, shape, df: random.laplace(size=shape),
    "t": lambda random, shape, df: random.standard_t(df, shape),
}


class _Corruption(ABC):
    @abstractmethod
    def _spoil(self, X: Any, y: Array, random: np.random.Generator) -> tuple[Any, Array]:
        """X and y anew; X is the same object if it has not changed."""

    def __call__(self, y: Array, random: np.random.Generator) -> Array:
        """The spoiled targets. `corrupt` takes X as well."""
        return self._spoil(None, y, random)[1]


@dataclass(frozen=True)
class _Additive(_Corruption):
    _: KW_ONLY
    on: str = "y"
    columns: Sequence[int | str] | None = None

    def __post_init__(self) -> None:
        if one_of("on", self.on, ("y", "X")) == "y" and self.columns is not None:
            raise ValueError("columns chooses among the inputs, and so needs on='X'.")

    @abstractmethod
    def _moves(self, values: Array, X: Any, random: np.random.Generator) -> Array:
        """What to add to the values, which have a column for each that is spoiled."""

    def _spoil(self, X: Any, y: Array, random: np.random.Generator) -> tuple[Any, Array]:
        if self.on == "y":
            return X, y + self._moves(np.asarray(y)[:, None], X, random)[:, 0]
        table = _table(X)
        places = _places(table, self.columns)
        values = table.iloc[:, places].to_numpy(float)
        table.isetitem(places, values + self._moves(values, X, random))
        return _like(X, table), y


@dataclass(frozen=True)
class Noise(_Additive):
    """Add `scale` times an independent draw to every target, or to every input.

    Parameters
    ----------
    scale : float
        In the units of the values, or in their standard deviations if `relative`; in a comparison,
        those of the fold's training rows. It is the noise's own deviation only for the normal law.
    law : {"normal", "uniform", "laplace", "t"}
        N(0, 1), uniform on [−1, 1], Laplace's of density ½e^(−|z|), or Student's t.
    df : float
        The degrees of freedom of Student's t.
    grows_with : int, str or function, optional
        A column of X, by position or name: the scale rises linearly from 0 at its least value to
        `scale` at its greatest. Or a function of X that gives each row's multiple of `scale`.
    on : {"y", "X"}
    columns : list, optional
        With on="X", the inputs to spoil, by position or name. By default all that hold numbers.
    """

    scale: float
    relative: bool = False
    _: KW_ONLY
    law: str = "normal"
    df: float = 3.0
    grows_with: int | str | Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        non_negative("scale", self.scale)
        positive("df", self.df)
        one_of("law", self.law, _LAWS)

    def _moves(self, values: Array, X: Any, random: np.random.Generator) -> Array:
        draws = _LAWS[self.law](random, values.shape, self.df)
        return self.scale * _unit(values, self.relative) * draws * self._growth(X, len(values))

    def _growth(self, X: Any, rows: int) -> Array | float:
        if self.grows_with is None:
            return 1.0
        table = _table(X)
        if callable(self.grows_with):
            growth = np.asarray(self.grows_with(X), dtype=float)
        else:
            x = table.iloc[:, _places(table, [self.grows_with])].to_numpy(float)
            if not np.ptp(x) > 0:
                raise ValueError(f"Noise cannot grow with {self.grows_with!r}: constant or empty.")
            growth = (x - x.min()) / np.ptp(x)
        if growth.size != rows:
            raise ValueError(f"grows_with must give one number per row; got shape {growth.shape}.")
        return growth.reshape(rows, 1)


@dataclass(frozen=True)
class Outliers(_Additive):
    """Move round(fraction·n) rows up or down by `size`, by default in standard deviations.

    It moves their targets, or with on="X" each of their inputs, which makes leverage points.
    `columns` is as in `Noise`.
    """

    fraction: float = 0.1
    size: float = 5.0
    relative: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        non_negative("size", self.size)
        fraction("fraction", self.fraction, closed=True)

    def _moves(self, values: Array, X: Any, random: np.random.Generator) -> Array:
        moved = random.permutation(len(values)) < round(self.fraction * len(values))
        signs = random.choice([-1, 1], values.shape)
        return moved[:, None] * signs * self.size * _unit(values, self.relative)


@dataclass(frozen=True)
class Mixture(_Corruption):
    """Give each row one of the corruptions, drawn with these probabilities; by default equal ones.

    `Mixture([Noise(0.1), Noise(1)], [0.9, 0.1])` is 0.9·N(0, 0.1²) + 0.1·N(0, 1). A part that is
    None leaves its rows clean.
    """

    parts: Sequence[Any]
    shares: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.parts, list | tuple) or not self.parts:
            raise ValueError(f"A mixture needs a list of corruptions; got {self.parts!r}.")
        for part in self.parts:
            _listed(part)
        if self.shares is not None:
            total = sum(fraction("A share", share, closed=True) for share in self.shares)
            if len(self.shares) != len(self.parts) or abs(total - 1) > 1e-8:
                raise ValueError(f"shares needs one for each part, with sum 1; got {self.shares}.")

    def _spoil(self, X: Any, y: Array, random: np.random.Generator) -> tuple[Any, Array]:
        drawn, rows = random.choice(len(self.parts), len(y), p=self.shares), np.arange(len(y))
        inputs, targets = zip(*(corrupt(X, y, part, random) for part in self.parts), strict=True)
        if any(one is not X for one in inputs):
            stacked = pd.concat(map(_table, inputs))
            X = _like(X, stacked.iloc[drawn * len(y) + rows])
        return X, np.array(targets)[drawn, rows]


def corrupt(X: Any, y: Any, corruption: Any, random_state: Any = 0) -> tuple[Any, Array]:
    """X and y after a corruption, or after each of a list in turn. The originals stay as they are.

    Besides `Noise`, `Outliers` and `Mixture`, a corruption may be a function (y, generator) -> y,
    or a function (X, y, generator) -> (X, y) whose first parameter is named X. It should draw from
    that NumPy generator, so that the result stays seeded.
    """
    random, y = np.random.default_rng(random_state), np.asarray(y, dtype=np.float64)
    if y.ndim != 1 or (X is not None and np.shape(X)[0] != len(y)):
        raise ValueError(f"y must hold one number for each row of X; it has shape {y.shape}.")
    for one in _listed(corruption):
        if isinstance(one, _Corruption):
            inputs, targets = one._spoil(X, y, random)
        elif next(iter(inspect.signature(one).parameters), None) == "X":
            inputs, targets = one(_like(X, _table(X)), y.copy(), random)
        else:
            inputs, targets = X, one(y.copy(), random)
        targets = np.asarray(targets, dtype=np.float64)
        if targets.shape != y.shape or not np.isfinite(targets).all():
            raise ValueError(f"A corruption must return a finite number per row: {one!r}.")
        if inputs is not X and np.shape(inputs) != np.shape(X):
            raise ValueError(f"A corruption must keep the shape of X: {one!r}.")
        X, y = inputs, targets
    return X, y


def _listed(corruption: Any) -> list[Any]:
    several = isinstance(corruption, list | tuple)
    listed = [one for one in (corruption if several else [corruption]) if one is not None]
    if any(isinstance(one, type) or not callable(one) for one in listed):
        raise ValueError(
            "corruption must be Noise(...), Outliers(...), Mixture(...) or a function; "
            f"got {corruption!r}."
        )
    return listed


def _unit(values: Array, relative: bool) -> Array | float:
    return np.nanstd(values, axis=0) if relative else 1.0


def _table(X: Any) -> pd.DataFrame:
    """A copy of X, of any kind, to write into."""
    if X is None:
        raise ValueError("This corruption needs the inputs: call corrupt(X, y, corruption).")
    if isinstance(X, pd.DataFrame):
        return X.copy()
    if hasattr(X, "columns"):  # of polars or pyarrow
        names = getattr(X, "column_names", X.columns)
        return pd.DataFrame({name: np.asarray(X[name]) for name in names})
    return pd.DataFrame(dense(X), copy=True).infer_objects()


def _like(X: Any, table: pd.DataFrame) -> Any:
    return table if hasattr(X, "columns") else table.to_numpy(copy=True)


def _places(table: pd.DataFrame, columns: Sequence[int | str] | None) -> list[int]:
    """The positions of these columns, or of all that hold numbers."""
    numeric = [place for place, kind in enumerate(table.dtypes) if kind.kind in "iuf"]
    known = {table.columns[place]: place for place in numeric} | {place: place for place in numeric}
    if not numeric:
        raise ValueError("X has no column of numbers to corrupt.")
    if columns is None:
        return numeric
    chosen = [columns] if isinstance(columns, str | int) else columns
    return list(dict.fromkeys(known[one_of("A column of numbers", one, known)] for one in chosen))
