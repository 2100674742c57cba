"""ε-SVR and MAPE-SVR against libsvm and scikit-learn-intelex."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.inputs import about, sample
from benchmarks.measure import measure
from benchmarks.peers import SVRS
from benchmarks.table import Row, duration
from convexreg import MAPESVR, SVR
from convexreg.kernels import RBF
from convexreg.numerics.linalg import Array

EPSILON = 0.1
FITS = [
    *((name, count, C) for name, count in [("bodyfat", 252), ("auto", 392)] for C in (1, 100)),
    *(
        (name, 2900, C)
        for name in ("txhousing", "weather", "deliveries", "ames", "chicago", "waves")
        for C in (1, 100)
    ),
    ("waves-300", 2900, 1),
    ("friedman-300", 2500, 1),
    ("deliveries", 10_000, 1),
    *((name, 20_000, 1) for name in ("flights", "waves", "diamonds")),
    *((name, 20_000, 100) for name in ("flights", "calhousing", "elecdemand")),
]
PERCENTAGE_FITS = [
    ("ozone", 111, 1),
    *((name, 2900, C) for name in ("txhousing", "ames") for C in (1, 100)),
    *((name, 20_000, 1) for name in ("flights", "calhousing")),
]
PREDICTIONS = [
    ("diabetes", 442),
    *((name, 2900) for name in ("txhousing", "ames", "chicago")),
    ("weather", 12_000),
    ("calhousing", 2500),
    ("elecdemand", 12_000),
]


def peer_gap(peer: Any, X: Array, y: Array, C: Array) -> float:
    """The relative duality gap of a fitted scikit-learn SVR whose rows cost C each."""
    pull, support = peer.dual_coef_.ravel(), peer.support_
    values = RBF(peer.gamma).combine(X, X[support], pull)
    half_norm = pull @ values[support] / 2
    primal = half_norm + C @ np.maximum(np.abs(y - values - peer.intercept_[0]) - peer.epsilon, 0)
    dual = pull @ y[support] - half_norm - peer.epsilon * np.abs(pull).sum()
    return abs(primal - dual) / primal


def fit(name: str, count: int, C: float, percentage: bool) -> Row:
    X, y = sample(name, count)
    gamma, weights = 1 / X.shape[1], np.ones(len(y))
    ours: Any = SVR(C=C, epsilon=EPSILON, gamma=gamma)
    if percentage:
        # The peers have no tube that varies by row. With none, MAPE is the absolute loss over y.
        weights = np.median(y) / y
        ours = MAPESVR(C=C * np.median(y) / 100, epsilon=0, gamma=gamma)
    # On many rows libsvm takes minutes, and is far behind intelex.
    names = ["intelex"] if count > 10_000 else SVRS
    params = {"C": C, "epsilon": ours.epsilon, "gamma": gamma}
    arguments = (X, y, weights) if percentage else (X, y)
    peers = {peer: measure(partial(SVRS[peer](**params).fit, *arguments)) for peer in names}
    gap = peer_gap(min(peers.values(), key=lambda run: run.seconds).result, X, y, C * weights)
    tight = measure(partial(ours.fit, X, y)).seconds
    matched = measure(partial(ours.set_params(tol=gap).fit, X, y))
    assert ours.certificate_.gap <= gap
    remark = f"gap {gap:.0e}; ours to 1e-6 {duration(tight)}"
    task = f"`{type(ours).__name__}.fit`"
    return Row(task, about(name, X, C=C), matched, peers, 2.5 if count >= 2500 else 1, remark)


def predict(name: str, count: int) -> Row:
    X, y = sample(name, count)
    params = {"C": 1.0, "epsilon": EPSILON, "gamma": 1 / X.shape[1]}
    model = SVR(**params).fit(X, y)
    ours = measure(partial(model.predict, X))
    peers = {peer: measure(partial(SVRS[peer](**params).fit(X, y).predict, X)) for peer in SVRS}
    assert all(np.allclose(run.result, ours.result, atol=0.01) for run in peers.values())
    remark = f"scikit-learn {duration(peers['scikit-learn'].seconds)}"
    return Row("`SVR.predict`", about(name, X), ours, peers, 3, remark)


def rows() -> Iterator[Row]:
    for name in "friedman", "friedman-60":  # compile outside the timings
        for build in SVR, *SVRS.values():
            build(C=100).fit(*sample(name, 1000))
    yield from (fit(*case, percentage=False) for case in FITS)
    yield from (fit(*case, percentage=True) for case in PERCENTAGE_FITS)
    yield from (predict(*case) for case in PREDICTIONS)
