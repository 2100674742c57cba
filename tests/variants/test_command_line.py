"""The published models, and a user's own, on the command line."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from convexreg.cli import main
from convexreg.estimators.declared.regressor import DeclaredRegressor
from convexreg.estimators.ladder import Ladder
from convexreg.registry import CATALOGUE
from tests.common import make_data
from tests.variants.examples import VARIANTS

NAMES = [name for name, entry in CATALOGUE.items() if entry.build in VARIANTS]
DATA = ["table.csv", "--target", "y", "--folds", "2"]
X, Y = make_data(30)
OWN = """
import cvxpy as cp
from convexreg import DeclaredRegressor

class Mine(DeclaredRegressor):
    def declare_primal(self, K, y, s):
        w, b = cp.Variable(len(y)), cp.Variable()
        cost = cp.quad_form(w, K) + 10 * s @ cp.square(y - K @ w - b)
        return cp.Problem(cp.Minimize(cost)), w, b
"""


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X, columns=list("abc")).assign(y=Y).to_csv("table.csv", index=False)
    one_value = {"gamma": Ladder(0.2, 1, range(1), range(1))}  # a whole search each is too slow
    monkeypatch.setattr(DeclaredRegressor, "ladders", lambda self, rows: one_value)


def assert_predicts_the_table():
    assert not main(["predict", "fitted.model", "table.csv", "-o", "predicted.csv"])
    assert np.corrcoef(pd.read_csv("predicted.csv")["prediction"], Y)[0, 1] > 0.8
    assert not np.allclose(pd.read_csv("predicted.csv")["prediction"], Y)


def test_each_is_listed_in_one_short_line(capsys):
    assert not main(["models"])
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}
    assert len(NAMES) == len(VARIANTS)
    assert all(CATALOGUE[name].description in lines[name] for name in NAMES)
    assert max(len(lines[name]) for name in NAMES) <= 100


@pytest.mark.parametrize("name", ["nu-svr", "kernel-poisson", "multiple-kernel-svr"])
def test_one_is_fitted_and_predicts(name, capsys):
    assert not main(["fit", *DATA, "--model", name, "-o", "fitted.model"])
    assert "optimal" in capsys.readouterr().out
    assert_predicts_the_table()


def test_errors_and_intervals_do_not_take_a_limit_for_the_target(capsys):
    cut = np.arange(30) % 5 == 0
    pd.read_csv("table.csv").assign(y=Y - 10 * cut, cut=cut).to_csv("table.csv", index=False)
    assert not main(
        ["fit", *DATA, "--model", "censored-svr", "--row-data", "censored=cut", "-o", "m"]
    )
    printed = capsys.readouterr().out
    assert float(re.search(r"^ +model +(\S+)", printed, re.M)[1]) < 0.5
    assert float(re.search(r"± (\S+)", printed)[1]) < 3
    assert not main(["score", "m", "table.csv"])
    printed = capsys.readouterr().out
    assert float(re.search(r"^ +model +(\S+)", printed, re.M)[1]) < 0.5
    assert float(re.search(r"(\S+)% of the rows lie within", printed)[1]) > 90


def test_all_are_compared(capsys):
    assert not main(["compare", *DATA, "--json", *(f"--model={name}" for name in NAMES)])
    summary = {row["model"]: row for row in json.loads(capsys.readouterr().out)["summary"]}
    for name in NAMES:
        metric = next(
            k for k in summary[name] if k.startswith("pinball" if "quant" in name else "MAE")
        )
        assert summary[name][metric] < summary["mean"][metric]


@pytest.mark.parametrize("name", ["mine.py:Mine", "mine:Mine"])
def test_a_model_of_one_s_own_predicts_without_its_file(name, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text(OWN)
    assert not main(["fit", *DATA, "--model", name, "-o", "fitted.model"])
    Path("mine.py").unlink()
    sys.modules.pop("mine", None)
    assert_predicts_the_table()
