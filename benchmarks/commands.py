"""Whole processes: imports, first fits, and each command against a script that does its job."""

import compileall
import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmarks.inputs import about, flights, ridership, sample
from benchmarks.measure import Run, measure_command
from benchmarks.table import Row, duration
from convexreg.registry import CATALOGUE
from convexreg.tabular.fitting.tuning import Budget

BY_HAND = Path(__file__).with_name("by_hand.py")
OWN_MODEL = f"{BY_HAND.with_name('own_model.py')}:HuberSVR"
IMPORTS = {"scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}
LIBRARIES = {"scikit-learn": "sklearn", "intelex": "sklearnex"}


def convexreg(line: str) -> Run:
    return measure_command(["-m", "convexreg", *shlex.split(line)])


def script(module: str, then: str = "", **options: object) -> Run:
    return measure_command(["-c", f"from {module} import SVR\n{then}"], **options)


def starts() -> Iterator[Row]:
    peers = {name: script(module) for name, module in IMPORTS.items()}
    yield Row(
        "Import `SVR`", "", script("convexreg"), peers, 1, "ours includes scikit-learn's base"
    )
    fit = "import numpy; t = numpy.load('t.npy'); SVR(C=4, epsilon=0.1{}).fit(t[:, 1:], t[:, 0])"
    for name, count in ("diabetes", 442), ("weather", 20_000):
        X, y = sample(name, count)
        np.save("t.npy", np.column_stack([y, X]))
        peers = {
            peer: script(module, fit.format(", cache_size=8000"))
            for peer, module in IMPORTS.items()
        }
        cache = os.environ | {"NUMBA_CACHE_DIR": f"cache-{name}"}
        cold, warm = (
            script("convexreg", fit.format(", tol=1e-4"), budget=s, environment=cache)
            for s in (0, 4)
        )
        remark = f"{duration(cold.seconds)} the first time after installing"
        yield Row(
            "Import and a first fit", about(name, X), warm, peers, 1 if count < 1000 else 2, remark
        )


def by_hand(count: int, model: str, budget: dict[str, int]) -> dict[str, Run]:
    """On many rows libsvm takes minutes for each fit, and is far behind intelex."""
    sizes = [budget["tuning_rows"], budget["fitting_rows"]]
    return {
        f"script, {name}": measure_command(
            [BY_HAND, "fit", f"{count}.csv", model.format(name), library, *sizes], 0
        )
        for name, library in LIBRARIES.items()
        if name == "intelex" or count < 4000
    }


def tuning(task: str, count: int, ours: Run, error: float, peers: dict[str, Run]) -> Row:
    theirs = float(min(peers.values(), key=lambda run: run.seconds).result)
    return Row(
        task, f"flights {count:,}", ours, peers, remark=f"RMSE {error:.3f} against {theirs:.3f}"
    )


def fit(count: int) -> Row:
    ours = convexreg(f"fit {count}.csv --target air_time --model svr -o {count}.model")
    error = float(re.search(r"^  model +\S+ +(\S+)", ours.result, re.M)[1])
    budget = vars(Budget.of(CATALOGUE["svr"].pace, 60 / 6, count))
    return tuning("`convexreg fit`", count, ours, error, by_hand(count, f"{count}.{{}}", budget))


def compare(count: int) -> Row:
    ours = convexreg(f"compare {count}.csv --target air_time --model svr --budget 20 --json")
    found = json.loads(ours.result)
    peers = by_hand(count, "-", found["budgets"]["svr"])
    return tuning(
        "`convexreg compare`, one model", count, ours, found["summary"][0]["MSE"] ** 0.5, peers
    )


def predict(fitted: int, count: int) -> Row:
    ours = convexreg(f"predict {fitted}.model {count}.csv -o out.csv")
    peers = {
        f"script, {name}": measure_command(
            [BY_HAND, "predict", f"{count}.csv", f"{fitted}.{name}", "out.csv"]
        )
        for name in (["intelex"] if fitted >= 10_000 else LIBRARIES)
    }
    return Row("`convexreg predict`", f"flights {count:,}, fitted on {fitted:,}", ours, peers)


def without_a_peer() -> Iterator[Row]:
    own = shlex.quote(OWN_MODEL)
    for task, line, counts in (
        ("fit", "fit {}.csv --target air_time -o auto.model", (10**6, 200, 10_000)),
        ("fit --increasing", "fit {}.csv --target air_time --increasing distance", (200, 4000)),
        ("fit --model file.py:Class", f"fit {{}}.csv --target air_time --model {own}", (200, 4000)),
        ("score", "score auto.model {}.csv", (200, 10_000)),
        (
            "predict --interval",
            "predict auto.model {}.csv --interval 0.9 -o out.csv",
            (200, 10_000),
        ),
        ("compare", "compare {}.csv --target air_time", (200, 10_000)),
        ("solvers", "solvers {}.csv --target air_time", (200,)),
    ):
        for count in counts:
            yield Row(f"`convexreg {task}`", f"flights {count:,}", convexreg(line.format(count)))
    for count in 200, 5000:
        line = f"fit days-{count}.csv --target ridership --time date --horizon 7"
        yield Row("`convexreg fit --horizon 7`", f"chicago {count:,}", convexreg(line))
    for task, table, line in (
        ("study", "auto, bodyfat; 2 models", "study auto bodyfat --model svr --model lssvr"),
        ("show --plot", "fitted on flights 10,000", "show auto.model --plot effects.png"),
        ("derive", "twin", "derive twin"),
        ("derive", "file.py:Class", f"derive {own} --latex"),
        ("--help", "", "--help"),
    ):
        yield Row(f"`convexreg {task}`", table, convexreg(line))


def rows() -> Iterator[Row]:
    compileall.compile_dir(BY_HAND.parents[1] / "convexreg", quiet=1)  # as pip does for the peers
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield from starts()
        for count in 200, 4000, 10_000, 10**6:
            flights(count).to_csv(f"{count}.csv", index=False)
        for count in 200, 5000:
            ridership(count).to_csv(f"days-{count}.csv", index=False)
        convexreg("compare 200.csv --target air_time --folds 2")  # compile outside the timings
        for case, count in (fit, 200), (fit, 10_000), (compare, 200), (compare, 4000):
            yield case(count)
        yield from (predict(*sizes) for sizes in ((200, 200), (200, 10**6), (10_000, 10**6)))
        yield from without_a_peer()
