"""`convexreg predict` reads a file without its estimators, and answers as they would."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import convexreg as cr
from convexreg.cli import main
from convexreg.registry import CATALOGUE, saved_kinds
from convexreg.storage.archive import load_to_predict, table_model_in
from convexreg.storage.kinds import KINDS
from convexreg.storage.stand_ins import STAND_INS, StandIn
from tests.cli.test_cli_tables import daily, sales, with_future
from tests.storage.test_checks import GONE, document, edited, places
from tests.storage.test_released_tables import NEW
from tests.storage.test_storage import FIXTURES

SALES = sales(6, seed=1).assign(day=pd.date_range("2024-03-01", periods=6))
SALES.loc[0, "price"] = np.nan
HEAVY = "sklearn numba llvmlite scipy cvxpy sympy matplotlib rich"
SCRIPT = f"""
import json, sys
from convexreg.cli import main
assert not any(main(["predict", *line]) for line in json.loads(sys.argv[1]))
print([name for name in {HEAVY.split()} if name in sys.modules])
"""


def answers(model, table):
    found = model.answer(table) if table is not None else model.forecast([], 3)[1]
    return pd.DataFrame(model.columns(found, 0.8 if len(model.outputs) == 1 else None))


def real_model(path):
    return table_model_in(cr.load(path), path)


def test_a_small_predict_loads_no_heavy_library_and_prints_the_estimators_numbers(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    sales(40).to_csv("sales.csv", index=False)
    SALES.to_csv("new.csv", index=False)
    assert not main(["fit", "sales.csv", "--target=revenue", "--folds=2", "-o", "default.model"])
    paths = ["default.model", *map(str, FIXTURES.glob("table-[!f]*.model"))]
    lines = [[path, "new.csv"] for path in paths]
    lines.append([str(FIXTURES.parent / "version3" / "table-series.model"), "--horizon=3"])
    lines = [[*line, "--interval=0.8", f"--output={k}.csv"] for k, line in enumerate(lines)]
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT, json.dumps(lines)], text=True)
    assert loaded.strip() == "[]"
    for k, (path, data, *_) in enumerate(lines):
        expected = answers(real_model(path), SALES if data == "new.csv" else None)
        names = ["prediction", "lower", "upper"]
        np.testing.assert_allclose(pd.read_csv(f"{k}.csv")[names], expected[names], rtol=1e-9)


def assert_answers_alike(path, table):
    model = load_to_predict(path)
    assert isinstance(model.regressor.estimator_, StandIn)
    expected = answers(real_model(path), table)
    assert expected.iloc[:, 0].notna().any()
    pd.testing.assert_frame_equal(answers(model, table), expected, check_exact=True)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.parent.glob("*/table-*.model")), ids=lambda p: p.parent.name + p.stem
)
def test_released_files_answer_alike(path):
    days = with_future(daily()).assign(t=range(90), heat=4)
    tables = {"auto": NEW, "increasing": NEW, "series": None, "forecast": days}
    assert_answers_alike(path, tables.get(path.stem.removeprefix("table-"), SALES))


@pytest.mark.parametrize("model", ["mksvr", "reweighted", "nu-svr", "non-crossing-quantiles"])
def test_new_files_answer_alike(model, tmp_path, monkeypatch):
    kind = type(CATALOGUE[model].build())
    monkeypatch.setattr(kind, "ladders", lambda *_: {"gamma": cr.Ladder(0.2, 1, [0], [0])})
    fitted = cr.TableRegressor(model, target="revenue", folds=2).fit(sales(30))
    cr.save(fitted, tmp_path / "model")
    assert_answers_alike(tmp_path / "model", SALES)


def test_a_stand_in_serves_only_estimators_that_predict_as_it_does():
    stood_in = {name: kind for name, kind in saved_kinds().items() if name in STAND_INS}
    assert set(STAND_INS) <= {*stood_in, *KINDS}
    for name, kind in stood_in.items():
        if name != "auto":
            assert kind.predict is STAND_INS[name].predict
            estimand = kind()._estimand()
            assert bool(estimand and estimand.relative) == (STAND_INS[name] is STAND_INS["mape"])


@pytest.mark.parametrize("value", [GONE, "banana"])
def test_an_edit_is_refused_as_load_refuses_it_or_changes_no_answer(value, tmp_path):
    expected, refused = answers(real_model(FIXTURES / "table-mape.model"), SALES), 0
    for route in list(places(document("table-mape")))[::2]:
        path = edited("table-mape", route, value, tmp_path / "model")
        try:
            cr.load(path)
        except cr.ModelFileError as error:
            try:
                model = load_to_predict(path)
            except cr.ModelFileError as same:
                assert str(same) == str(error)
                refused += 1
            else:
                assert "regressor" in route
                pd.testing.assert_frame_equal(answers(model, SALES), expected)
    assert refused > 30
