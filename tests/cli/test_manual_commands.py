"""The manual's commands on a user's own files run, here on small ones and with two folds."""

import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from convexreg import compare_solvers, load
from convexreg.cli import main, solving
from convexreg.search import path
from tests.cli.test_cli_tables import daily, sales, with_future

DOCS = Path(__file__).parents[2] / "docs"


def read(page):
    return (DOCS / f"{page}.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The automatic grid takes most of a command's time, and has tests of its own.
    monkeypatch.setattr(path, "ladders_for", lambda *_: {})


@pytest.fixture
def run_page(capsys):
    for seed, name in enumerate(["sales", "later", "north", "south"]):
        sales(40, seed).to_csv(f"{name}.csv", index=False)
    sales(5, seed=9).drop(columns="revenue").to_csv("next.csv", index=False)
    with_future(daily()).to_csv("daily.csv", index=False)

    def run(page):
        blocks = "".join(re.findall(r"```sh\n(.*?)```", read(page), re.S))
        for line in re.findall(r"^convexreg (.*)", blocks, re.M):
            line += " --folds 2" * line.startswith(("compare", "fit", "study"))
            assert main(shlex.split(line)) == 0, line
        return capsys.readouterr().out

    return run


def test_the_command_line_page(run_page, monkeypatch):
    few = partial(compare_solvers, solvers=["native", "clarabel"])
    monkeypatch.setattr(solving, "compare_solvers", few)
    printed = run_page("command-line")
    assert "prediction,lower,upper,quantile_0.1,quantile_0.5,quantile_0.9,outside" in printed
    assert re.search(r"1e-06 +clarabel +dual +optimal .* yes", printed)
    assert pd.read_csv("runs.csv")["solved"].all()
    for name in "effects.png", "fit.png", "runs.png":
        assert Path(name).read_bytes().startswith(b"\x89PNG")


def test_the_forecasting_page(run_page):
    run_page("forecasting")
    assert list(pd.read_csv("ahead.csv")["date"][[0, 6]]) == ["2024-03-26", "2024-04-01"]
    assert pd.read_csv("forecast.csv")["prediction"].count() == 5


def test_the_comparison_page(run_page):
    assert "boosting" in run_page("compare")
    assert "lssvr" in Path("errors.tex").read_text(encoding="utf-8")


def test_the_studies_page(run_page):
    assert "Average rank" in run_page("studies")
    assert "LS-SVR" in Path("results.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize("options", re.findall(r"\| `(--.*)` \|$", read("which-model"), re.M))
def test_each_suggested_model_beats_the_mean(options):
    random, price = np.random.default_rng(0), np.linspace(1, 9, 40)
    table = pd.DataFrame({"price": price, "sold": random.poisson(20 * price)})
    further = {
        "date": pd.date_range("2024-01-01", periods=40),
        "capped": random.random(40) < 0.2,
        "measured": random.random(40) < 0.6,
    }
    table = table.assign(**{name: cells for name, cells in further.items() if name in options})
    table.to_csv("shop.csv", index=False)
    assert main(shlex.split(f"fit shop.csv --target sold {options} --folds 2 -o m.model")) == 0
    errors = load("m.model").errors()["RMSE"]
    assert errors["model"] < errors["mean"]
