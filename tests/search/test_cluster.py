"""A Dask cluster of two worker processes on loopback gives the results of a serial run."""

import os
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from joblib import effective_n_jobs, parallel_config
from threadpoolctl import threadpool_info, threadpool_limits

from convexreg import SVR, ConformalRegressor, PathSearchCV, SwarmSearchCV, TwinSVR, compare
from convexreg.evaluation.pipelines import with_scaling
from convexreg.numerics.threads import allowed_threads
from convexreg.search.workers import spread
from papers.common import start
from papers.percentage import symmetry
from tests.common import make_data

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")
X, Y = make_data(rows=60)


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    # Dask sets no limit of its own on a machine whose profile sets a number of threads.
    with (
        patch.dict(os.environ, OPENBLAS_NUM_THREADS="2"),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def on_both(client, run):
    """The serial result, the cluster's, and how many of its workers took part."""
    serial = run()
    with parallel_config("dask"), distributed.get_task_stream(client) as stream:
        spread_out = run()
    return serial, spread_out, len({task["worker"] for task in stream.data})


@pytest.mark.parametrize(
    "search",
    [
        PathSearchCV(with_scaling(TwinSVR()), cv=3),
        PathSearchCV(SVR(rank=10), {"gamma": [0.1, 1], "C": [1, 10]}),
        SwarmSearchCV(SVR(), {"C": (0.1, 10)}, cv=3, n_particles=3, n_generations=2),
    ],
    ids=["automatic", "grid", "swarm"],
)
def test_searches(client, search):
    serial, remote, workers = on_both(client, lambda: search.fit(X, Y).cv_results_)
    assert (remote["params"], workers) == (serial["params"], 2)
    np.testing.assert_array_equal(remote["mean_test_score"], serial["mean_test_score"])


def test_a_search_sends_one_task_for_each_fold_and_kernel(client):
    grid = {"gamma": [0.1, 1], "C": [1, 2, 4], "loss__threshold": [0.1, 1]}
    with parallel_config("dask"), distributed.get_task_stream(client) as stream:
        PathSearchCV(TwinSVR(), grid, cv=3).fit(X, Y)
    batches = [task["key"] for task in stream.data]
    assert sum(int(key.partition("_calls")[0].rpartition("_")[2]) for key in batches) == 2 * 3


def test_compare_and_intervals(client):
    serial, remote, workers = on_both(
        client, lambda: compare(["twin", "mape"], X, Y, cv=2, inner_cv=2)
    )
    assert workers == 2
    pd.testing.assert_frame_equal(
        *(one.folds.drop(columns="seconds") for one in (serial, remote)), check_exact=True
    )
    serial, remote, _ = on_both(client, lambda: ConformalRegressor(SVR()).fit(X, Y).residuals_)
    np.testing.assert_array_equal(remote, serial)


def test_a_paper(client, tmp_path, monkeypatch):
    # One function and one criterion make a quarter of the experiment, by the same code.
    for name in "FUNCTIONS", "CRITERIA":
        monkeypatch.setattr(symmetry, name, dict([*getattr(symmetry, name).items()][-1:]))

    def draws(*options):
        with start("percentage", None, ["--output", str(tmp_path), *options]) as run:
            return symmetry.symmetric_variants(1, run)

    with distributed.get_task_stream(client) as stream:
        remote = draws("--cluster", client.scheduler.address)
    assert len({task["worker"] for task in stream.data}) == 2
    pd.testing.assert_frame_equal(remote, draws(), check_exact=True)


def threads():
    blas = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    return os.getpid(), (blas, allowed_threads(), effective_n_jobs(None))


def test_dask_workers_use_one_thread_and_send_no_tasks_back(client):
    assert set(client.run(os.getenv, "OPENBLAS_NUM_THREADS").values()) == {"2"}
    with parallel_config("dask"):
        processes, counts = zip(*spread([threads] * 8, None), strict=True)
    assert os.getpid() not in processes
    assert set(counts) == {(1, 1, 1)}


def test_so_do_threads_and_the_limit_ends_with_them():
    with threadpool_limits(2), parallel_config("threading"):
        assert {counts for _, counts in spread([threads] * 8, 2)} == {(1, 1, 1)}
        assert threads()[1][0] == 2
