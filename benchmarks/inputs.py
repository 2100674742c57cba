"""The data that the benchmarks share."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import scale

from convexreg.datasets import load_dataset, make_sinc
from convexreg.linalg import Array

SEED = 2027


def sample(name: str, rows: int) -> tuple[Array, Array]:
    """Seeded rows, with X standardised and y of unit spread.

    "friedman" has 10 columns and "friedman-40" has 40, of which 5 matter.
    """
    if name == "sinc":
        sinc = make_sinc(rows, seed=SEED)
        return sinc.X.to_numpy(), sinc.y.to_numpy()
    if name.startswith("friedman"):
        X, y = make_friedman1(rows, int(name.partition("-")[2] or 10), noise=1, random_state=SEED)
        y += 5  # positive, for the percentage models
    else:
        data = load_dataset(name)
        chosen = np.random.default_rng(SEED).permutation(len(data.y))[:rows]
        X, y = data.X.to_numpy()[chosen], data.y.to_numpy()[chosen]
    return scale(X), y / y.std()


def about(name: str, X: Array, **settings: object) -> str:
    """How the table names an input."""
    return ", ".join(
        [f"{name} {len(X):,}×{X.shape[1]}", *(f"{k}={v}" for k, v in settings.items())]
    )


def quadratic(rows: int, columns: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(SEED)
    X, Q = rng.normal(size=(rows, columns)), rng.normal(size=(columns, columns)) / columns**0.5
    return X, ((X @ Q) * X).sum(axis=1) + X @ rng.normal(size=columns) + 0.3 * rng.normal(size=rows)


def sales(rows: int) -> pd.DataFrame:
    """A table as a user of the command line has it."""
    rng = np.random.default_rng(SEED)
    region = rng.choice(["North", "South", "West"], rows)
    price, advertising = rng.uniform(1, 9, (2, rows))
    usual = 40 + 90 / price + 20 * np.sqrt(advertising) * (1 + (region == "West"))
    columns = {"region": region, "price": price, "advertising": advertising}
    return pd.DataFrame(columns | {"revenue": usual * rng.normal(1, 0.03, rows)}).round(2)


def rmse(predicted: Array, y: Array) -> float:
    return float(np.sqrt(np.mean((predicted - y) ** 2)))
