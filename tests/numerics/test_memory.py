"""Peak memory, and the refusal of fits that would not fit."""

import gc
import re
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

from convexreg import (
    PDISVR,
    RMSPESVR,
    SVR,
    PathSearchCV,
    RobustQuadraticRegressor,
    TooLargeError,
    TwinSVR,
)
from convexreg.kernels import Linear
from convexreg.kernels.gram import FactoredGram
from convexreg.numerics import memory
from convexreg.solvers.svr import dual_methods
from convexreg.variants import (
    ElasticNetSVR,
    EpsilonTSVR,
    LaplacianSVR,
    NuSVR,
    NuTSVR,
    ParametricNuSVR,
    WassersteinRegressor,
)
from tests.common import label, make_data
from tests.estimators.test_declared import Lad


def traced(call):
    """The bytes still held afterwards, without the cycle collector's help, and at the peak."""
    tracemalloc.start()
    gc.disable()
    try:
        call()
        return tracemalloc.get_traced_memory()
    finally:
        gc.enable()
        tracemalloc.stop()


@pytest.mark.parametrize(
    "model",
    [
        SVR(),
        SVR(C=100, epsilon=0),
        SVR(kernel=rbf_kernel),
        RMSPESVR(),
        RMSPESVR(kernel=rbf_kernel),
        RMSPESVR(kernel="mixed", symmetry="even"),
        SVR(penalty="l1"),
    ],
    ids=label,
)
def test_an_exact_fit(model):
    X, y = make_data(rows=1500, columns=8)
    model.fit(X[:800], y[:800])  # compiling has a peak of its own
    gram_bytes, many = 8 * len(y) ** 2, np.tile(X, (10, 1))
    held, peak = traced(lambda: model.fit(X, y))
    assert (held < 0.1 * gram_bytes, peak < 1.5 * gram_bytes) == (True, True)
    assert traced(lambda: model.predict(many))[1] < 0.5 * gram_bytes


@pytest.mark.parametrize("model", [SVR(), RMSPESVR(), TwinSVR()], ids=label)
def test_a_fit_of_low_rank(model):
    X, y = make_data(rows=50_000, columns=8)
    model.set_params(rank=10).fit(X[:3000], y[:3000])
    held, peak = traced(lambda: model.set_params(rank=160).fit(X, y))
    assert held < 1e6
    assert peak < 1.5 * 8 * len(y) * 160


@pytest.mark.parametrize("model", [EpsilonTSVR(), NuSVR(), ElasticNetSVR()], ids=label)
@pytest.mark.parametrize("params", [{"rank": 20}, {"kernel": "linear"}], ids=str)
def test_a_declared_model_on_a_factor_is_linear_in_the_rows(model, params):
    fit = clone(model).set_params(**params).fit
    fit(*make_data(3000))
    small, large = (traced(partial(fit, *make_data(rows)))[1] for rows in (3000, 9000))
    assert large < min(3.3 * small, 0.1 * 8 * 9000**2)


@pytest.mark.parametrize(
    ("model", "functions"),
    [
        (WassersteinRegressor(), 1),
        (ElasticNetSVR(), 1),
        (LaplacianSVR(), 1),
        (ParametricNuSVR(), 2),
        (EpsilonTSVR(), 2),
    ],
    ids=label,
)
def test_an_exact_declared_fit_holds_four_matrices_a_function(model, functions):
    X, y = make_data(rows=1200, columns=8)
    model.fit(X[:100], y[:100])
    assert traced(lambda: model.set_params(tol=1e-2).fit(X, y))[1] < 4 * functions * 8 * len(y) ** 2


LINEAR = [
    SVR(),
    SVR("huber", C=100),
    RMSPESVR(),
    PDISVR(),
    SVR("huber", penalty="l1"),
    TwinSVR(),
]


@pytest.mark.parametrize("model", [*LINEAR, TwinSVR(fit_loss="huber")], ids=label)
@pytest.mark.parametrize("rows", [150, 1000, 3000])
def test_a_linear_kernel_forms_no_square_matrix(model, rows, monkeypatch):
    """Small arrays hide in the peak, so this also watches the two ways to multiply a factor out."""
    X, y = make_data(rows)
    model, blocks = clone(model).set_params(kernel="linear").fit(X, y), [0]
    entries, call = FactoredGram._entries, Linear.__call__

    def watched(function):
        return lambda self, *both: blocks.append(min(map(len, both))) or function(self, *both)

    monkeypatch.setattr(FactoredGram, "_entries", watched(entries))
    monkeypatch.setattr(Linear, "__call__", watched(call))
    assert traced(lambda: model.fit(X, y))[1] < 0.25 * 8 * max(rows, 1500) ** 2
    assert max(blocks) <= rows / 2


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr(memory, "available_entries", lambda: 3e6)
    monkeypatch.setattr(memory, "_UNCHECKED_ENTRIES", 0)


@pytest.mark.parametrize(
    "model",
    [
        TwinSVR(),
        TwinSVR(fit_loss="huber"),
        RMSPESVR(),
        SVR("huber"),
        SVR(kernel=rbf_kernel),
        SVR(constraints=lambda f: [f([[0, 0, 0]]) >= 0]),
        SVR(rank=2000),
        NuTSVR(),
    ],
    ids=label,
)
def test_a_refusal_comes_before_allocating_and_names_a_rank_that_fits(model, small_machine):
    X, y = make_data(rows=4000)
    message = r"fit of 4,00\d rows needs about [\d.]+ [MG]B .* 24 MB is available. Set rank=\d+"

    def refused():
        with pytest.raises(TooLargeError, match=message) as caught:
            model.fit(X, y)
        model.set_params(rank=int(re.search(r"rank=(\d+)", str(caught.value))[1]))

    model.set_params(rank=model.rank).model(X[:9], y[:9])  # imports have a peak of their own
    # A declared model is read before its needs are known, in memory that is linear in the rows.
    assert traced(refused)[1] < (1e7 if isinstance(model, NuTSVR) else 4e6)
    assert model.fit(X, y).certificate_.optimal


def test_other_refusals(small_machine):
    X, y = make_data(rows=4000)
    with pytest.raises(ValueError, match="Set rank="):
        PathSearchCV(TwinSVR(), {"C": [1, 2]}, cv=2).fit(X, y)
    with pytest.raises(MemoryError, match="Use a native solver"):
        SVR(solver="scs").fit(X, y)
    with pytest.raises(MemoryError, match=r"exact fit of 4,000 rows needs about 384 MB"):
        Lad().fit(X, y)
    with pytest.raises(MemoryError, match="Even a low rank"):
        TwinSVR().fit(*make_data(rows=40_000))


@pytest.mark.parametrize(
    ("rows", "columns", "relative"), [(3000, 2, False), (500, 8, True), (60, 14, False)]
)
def test_a_quadratic_fit_is_refused_only_near_its_real_peak(rows, columns, relative, monkeypatch):
    model = RobustQuadraticRegressor(x_error=0.05, relative=relative, tol=1e-2)
    X, y = make_data(rows, columns)
    model.fit(X[:9, :2], y[:9])
    peak = traced(lambda: model.fit(X, y))[1] / 8
    monkeypatch.setattr(memory, "_UNCHECKED_ENTRIES", 0)
    monkeypatch.setattr(memory, "available_entries", lambda: 3 * peak)
    model.model(X, y)
    monkeypatch.setattr(memory, "available_entries", lambda: 0.8 * peak)
    with pytest.raises(TooLargeError, match=f"{rows:,} rows and {columns} columns needs about"):
        model.fit(X, y)


def test_a_long_exact_fit_says_so(monkeypatch):
    monkeypatch.setattr(dual_methods, "MOST_PROMPT_ROWS", 29)
    with pytest.warns(UserWarning, match="30 rows may take hours.*rank="):
        SVR().fit(*make_data())


linux = pytest.mark.skipif(sys.platform != "linux", reason="These limits are Linux's.")


@linux
@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/jobs/7", "jobs/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_a_containers_limit_counts(line, file, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_SYSTEM", tmp_path)
    contents = {
        "proc/self/cgroup": line,
        "sys/fs/cgroup/memory.max": "max",
        f"sys/fs/cgroup/{file}": "9",
    }
    assert memory.available_entries() > 0
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory.available_entries() == 0


V1_STAT = "inactive_file 1\ntotal_inactive_file 20000000\ntotal_active_file 10000000"
V2_STAT = "anon 60000000\ninactive_file 20000000\nactive_file 10000000"


@linux
@pytest.mark.parametrize(
    ("line", "folder", "limit", "usage", "stat"),
    [
        ("0::/jobs/7", "jobs", "memory.max", "memory.current", V2_STAT),
        ("4:memory:/job", "memory/job", "memory.limit_in_bytes", "memory.usage_in_bytes", V1_STAT),
    ],
)
def test_what_a_container_uses_counts_but_not_its_cache(
    line, folder, limit, usage, stat, tmp_path, monkeypatch
):
    monkeypatch.setattr(memory, "_SYSTEM", tmp_path)
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    for name, text in {limit: "100000000", usage: "90000000", "memory.stat": stat}.items():
        (group / name).write_text(text)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(line)
    assert 8 * memory.available_entries() == 40_000_000


@linux
def test_under_a_real_cap_the_command_line_chooses_a_rank(tmp_path):
    script = """
import numpy as np, psutil
from convexreg import TooLargeError, TwinSVR
from convexreg.cli import main
X = np.random.default_rng(0).normal(size=(6000, 2))
y = np.sin(X[:, 0]) + 0.1 * np.cos(99 * X[:, 1])
np.savetxt("t.csv", np.column_stack([X, y]), delimiter=",", header="a,b,y", comments="")
fixed = "--set C=1 --set gamma=0.5 --set ridge=0.1"
line = f"fit t.csv --target y --model twin --folds 2 {fixed}".split()
main([*line, "--max-rows", "1000"])
cap = psutil.Process().memory_info().data + 680_000_000
psutil.Process().rlimit(psutil.RLIMIT_DATA, (cap, cap))
try:
    TwinSVR().fit(X, y)
except TooLargeError as error:
    print(error)
raise SystemExit(main(line))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    assert "An exact fit of 6,000 rows needs about 864 MB" in done.stdout
    rank = re.search(r"twin tunes on [\d,]+ and fits on all with (rank=\d+)", done.stderr)[1]
    assert re.search(rf"for {rank}, which leaves out .*\n  optimal", done.stdout)
