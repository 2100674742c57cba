"""Searches, comparisons, intervals, derivations and model files, from Python."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn import svm
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import convexreg as cr
from benchmarks.inputs import about, sample
from benchmarks.measure import Run, measure
from benchmarks.peers import SVRS
from benchmarks.table import Row
from convexreg.datasets import load_dataset
from convexreg.losses import Linex
from convexreg.variants import NuSVR

GRID = {"C": [0.25, 1, 4, 16, 64], "gamma": [0.03, 0.1, 0.3], "epsilon": [0.03, 0.1, 0.3]}
FOLDS = KFold(3, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"
# About the duality gap at which the peers stop.
TOL = 1e-4


def each_peer(run: Callable[..., Any]) -> dict[str, Run]:
    """With one process and with two, since libsvm uses only one core by itself."""
    peers = {name: measure(partial(run, build(), None)) for name, build in SVRS.items()}
    return peers | {"scikit-learn, 2 jobs": measure(partial(run, SVRS["scikit-learn"](), 2))}


def ours_best(run: Callable[[int | None], Any]) -> Run:
    """With one process and with two, as the peers have."""
    return min((measure(partial(run, jobs), 1) for jobs in (None, 2)), key=lambda one: one.seconds)


def search(name: str, count: int) -> Row:
    X, y = sample(name, count)
    ours = ours_best(
        lambda jobs: cr.PathSearchCV(cr.SVR(tol=TOL), GRID, FOLDS, MSE, jobs).fit(X, y)
    )
    peers = each_peer(
        lambda svr, jobs: GridSearchCV(svr, GRID, cv=FOLDS, scoring=MSE, n_jobs=jobs).fit(X, y)
    )
    assert all(
        np.isclose(run.result.best_score_, ours.result.best_score_, rtol=0.01)
        for run in peers.values()
    )
    return Row("`PathSearchCV`, 45 × 3 SVRs", about(name, X), ours, peers)


def declared_search(name: str, count: int) -> Row:
    X, y = sample(name, count)
    grid = {"C": GRID["C"][:4], "gamma": GRID["gamma"]}
    ours = ours_best(lambda jobs: cr.PathSearchCV(NuSVR(tol=TOL), grid, FOLDS, MSE, jobs).fit(X, y))
    peer = partial(GridSearchCV, svm.NuSVR(cache_size=8000), grid, cv=FOLDS, scoring=MSE)
    peers = {
        f"scikit-learn{label}": measure(partial(peer(n_jobs=jobs).fit, X, y))
        for label, jobs in (("", None), (", 2 jobs", 2))
    }
    assert np.isclose(peers["scikit-learn"].result.best_score_, ours.result.best_score_, rtol=0.01)
    return Row("`PathSearchCV`, 12 × 3 declared ν-SVRs", about(name, X), ours, peers)


def swarm(name: str, count: int) -> Row:
    X, y = sample(name, count)
    bounds = {"C": (0.1, 50), "gamma": (0.01, 1), "epsilon": (0.01, 0.5)}
    size = {"n_particles": 10, "n_generations": 5}
    ours = ours_best(
        lambda jobs: cr.SwarmSearchCV(cr.SVR(tol=TOL), bounds, FOLDS, MSE, jobs, **size).fit(X, y)
    )
    tried = [
        {key: [value] for key, value in one.items()} for one in ours.result.cv_results_["params"]
    ]
    peers = each_peer(
        lambda svr, jobs: GridSearchCV(svr, tried, cv=FOLDS, scoring=MSE, n_jobs=jobs).fit(X, y)
    )
    return Row(
        "`SwarmSearchCV`, 10 × 5",
        about(name, X),
        ours,
        peers,
        remark="the peer gets the candidates",
    )


def comparison(name: str, count: int) -> Row:
    X, y = sample(name, count)
    grid = {f"model__{key}": GRID[key] for key in ("C", "gamma")}

    def scaled(model: Any) -> Any:
        return Pipeline([("scale", StandardScaler()), ("model", model)])

    def nested(svr: Any, jobs: int | None) -> Any:
        search = GridSearchCV(scaled(svr), grid, cv=FOLDS, scoring=MSE)
        return cross_validate(search, X, y, cv=FOLDS, scoring=MSE, n_jobs=jobs)

    model = cr.PathSearchCV(scaled(cr.SVR(epsilon=0.1, tol=TOL)), grid, FOLDS, MSE)
    ours = ours_best(
        lambda jobs: cr.compare({"svr": model}, X, y, cv=FOLDS, n_jobs=jobs, progress=False)
    )
    peers, error = each_peer(nested), ours.result.summary.loc["svr", "MSE"]
    assert all(
        np.isclose(-run.result["test_score"].mean(), error, rtol=0.02) for run in peers.values()
    )
    return Row("`compare`, 3 × 15 × 3 SVRs", about(name, X), ours, peers)


def conformal(name: str, count: int) -> Row:
    X, y = sample(name, count)
    params = {"C": 4, "epsilon": 0.1, "gamma": 0.1}

    def by_hand(svr: Any, jobs: int | None) -> Any:
        return cross_val_predict(svr.set_params(**params).fit(X, y), X, y, cv=FOLDS, n_jobs=jobs)

    ours = measure(partial(cr.ConformalRegressor(cr.SVR(**params, tol=TOL), FOLDS).fit, X, y))
    return Row("`ConformalRegressor.fit`", about(name, X), ours, each_peer(by_hand))


def workers() -> Iterator[Row]:
    from distributed import Client

    X, y = sample("concrete", 600)
    run = partial(cr.compare, ["twin", "svr"], X, y, cv=4, inner_cv=3, progress=False)
    serial = {"our one process": measure(run)}

    def row(task: str, call: Callable[[], Any]) -> Row:
        call()  # start the workers
        return Row(
            task, about("concrete", X), measure(call), serial, 1, "memory without the workers'"
        )

    yield row("`compare(n_jobs=2)`", partial(run, n_jobs=2))
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None), parallel_config("dask"):
        yield row("`compare` on 2 Dask workers", run)


def files(name: str, count: int) -> Iterator[Row]:
    X, y = sample(name, count)
    model, peer = (build(C=1, epsilon=0.1).fit(X, y) for build in (cr.SVR, SVRS["scikit-learn"]))
    with tempfile.TemporaryDirectory() as folder:
        own, pickled = Path(folder, "model"), Path(folder, "pickle")
        dump = measure(lambda: pickled.write_bytes(pickle.dumps(peer)))
        yield Row("`save`", about(name, X), measure(partial(cr.save, model, own)), {"pickle": dump})
        undump = measure(lambda: pickle.loads(pickled.read_bytes()))
        yield Row("`load`", about(name, X), measure(partial(cr.load, own)), {"pickle": undump})


def without_a_peer() -> Iterator[Row]:
    for model in cr.TwinSVR(), cr.RobustQuadraticRegressor(), NuSVR(), cr.SVR(Linex()):
        yield Row(
            "`derive`, first call",
            repr(model),
            measure(lambda m=model: cr.derive(m).latex(), 0),
        )
    usa = load_dataset("energy-usa")
    interval = partial(cr.peak_interval, cr.EnergyGrowthRegressor(), usa.X, usa.y, draws=200)
    yield Row("`peak_interval`, 200 draws", about("energy-usa", usa.X), measure(interval))


def rows() -> Iterator[Row]:
    X, y = sample("friedman", 800)  # compile and start the workers outside the timings
    cr.compare(["twin", "svr"], X[:100], y[:100], cv=2, progress=False)
    cr.PathSearchCV(cr.SVR(), GRID, n_jobs=2).fit(X, y)
    cr.SVR(C=100).fit(X, y)
    cr.PathSearchCV(NuSVR(), {"C": [1, 2]}, n_jobs=2).fit(X, y)
    each_peer(lambda svr, jobs: cross_validate(svr, X, y, n_jobs=jobs))
    for case in search, declared_search, swarm, comparison, conformal:
        yield case("diabetes", 442)
        yield case("weather", 8000 if case is conformal else 2500)
    yield from workers()
    yield from files("diabetes", 442)
    yield from files("weather", 10_000)
    yield from without_a_peer()
