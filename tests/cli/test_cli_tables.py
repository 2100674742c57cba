import io
import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from convexreg import SVR, load, save
from convexreg.cli import comparing, main
from convexreg.tabular import regressor
from convexreg.tabular.reading import layout

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures" / "version1"
FIXED = "--model rmspe --set c=1e6 --set gamma=0.05"
FORECAST = f"fit daily.csv --target demand --time date --lags 1,7 --period 7 {FIXED}"


def sales(rows, seed=0):
    random = np.random.default_rng(seed)
    region, (price, advertising) = (
        random.choice(["North", "South", "West"], rows),
        random.uniform(1, 9, (2, rows)),
    )
    revenue = (60 - 4 * price + 5 * advertising + 20 * (region == "West")) * random.normal(
        1, 0.03, rows
    )
    columns = {"region": region, "price": price, "advertising": advertising, "revenue": revenue}
    return pd.DataFrame({"order_id": [f"{k:05}" for k in range(rows)], **columns}).round(2)


def daily(rows=90):
    steps = np.arange(rows)
    demand = 50 + 10 * np.sin(2 * np.pi * steps / 7) + np.random.default_rng(0).normal(0, 0.3, rows)
    return pd.DataFrame(
        {"date": pd.date_range("2024-01-01", periods=rows), "demand": demand.round(2)}
    )


def with_future(series, rows=5):
    return series.assign(demand=series["demand"][:-rows])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales(40).to_csv("sales.csv", index=False)
    sales(5, seed=1).drop(columns="revenue").to_csv("next.csv", index=False)
    with_future(daily()).to_csv("daily.csv", index=False)


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        found = main(shlex.split(line))
        captured = capsys.readouterr()
        assert found == status, captured.err
        return captured

    return command


@pytest.fixture
def fitted(run):
    return run(f"fit sales.csv --target revenue {FIXED} -o m.model")


def as_frame(output, **options):
    return pd.read_csv(io.StringIO(output), **options)


def test_a_quantile_is_tuned_and_reported_by_its_own_loss(run):
    quantile = "--set loss=pinball --set loss__quantile=0.9 --set gamma=0.05 --folds 2"
    printed = run(f"fit sales.csv --target revenue {quantile} -o m.model").out
    intervals = load("m.model").regressor
    residuals = intervals.residuals_
    shown = re.search(r"pinball 0\.9 .*\n +model +(\S+)", printed)[1]
    assert float(shown) == pytest.approx(np.maximum(0.9 * residuals, -0.1 * residuals).mean(), 1e-3)
    assert f"{np.mean(residuals <= 0):.1%} of held-out rows lie at or below" in printed


@pytest.mark.parametrize(
    "name", ["twin", "svr", "lssvr", "pdisvr", "mape", "rmspe", "robust", "energy"]
)
def test_each_model_fits_saves_and_predicts(name, run):
    setting = "" if name in ("robust", "energy") else "--set gamma=0.05"
    output, _ = run(f"fit sales.csv --target revenue --model {name} {setting} --folds 2 -o m.model")
    tuned = output.partition("Tuned\n")[2].splitlines()[0]
    assert ("C=" in tuned, "gamma" in tuned, "radius" in tuned) == (bool(setting), False, False)
    assert "  optimal: gap" in output
    predicted = as_frame(run("predict m.model next.csv").out)["prediction"]
    np.testing.assert_allclose(predicted, sales(5, seed=1)["revenue"], rtol=0.3)
    np.testing.assert_allclose(predicted, load("m.model").predict(sales(5, seed=1)))


def test_intervals_cover_fresh_rows_when_tuning_is_sampled(run):
    sales(600).to_csv("sales.csv", index=False)
    _, remarks = run(
        "fit sales.csv --target revenue --model rmspe --set gamma=0.05 --budget 1 -o m.model"
    )
    assert re.search(r"rmspe tunes on \d00 and fits on", remarks)
    assert "'order_id': it is an identifier" in remarks
    sales(3000, seed=1).to_csv("next.csv", index=False)
    result = as_frame(run("predict m.model next.csv --interval 0.9").out)
    assert result["revenue"].between(result["lower"], result["upper"]).mean() == pytest.approx(
        0.9, abs=0.035
    )
    assert np.ptp(result["upper"] / result["prediction"]) < 1e-9


def test_a_held_out_target_reaches_neither_tuning_nor_earlier_forecasts(run):
    held_out = []
    for factor in 1, 5:
        series = daily()
        series.loc[80:, "demand"] *= factor
        series.to_csv("daily.csv", index=False)
        run("fit daily.csv --target demand --time date --lags 7 --model lssvr --folds 2 -o m.model")
        held_out.append(load("m.model").regressor.held_out_)
    np.testing.assert_array_equal(held_out[0][:-3], held_out[1][:-3])
    assert (held_out[0][-3:] != held_out[1][-3:]).all()


def test_weights_and_error_columns_reach_the_fit(run):
    table = sales(40).assign(w=np.arange(40) % 3, sd=np.linspace(0.1, 2, 40))
    table.to_csv("sales.csv", index=False)
    run(
        "fit sales.csv --target revenue --ignore region --weight w --model robust "
        "--y-error sd --x-error 1% -o m.model"
    )
    model, X = load("m.model"), table[["price", "advertising"]].to_numpy()
    direct = type(model.regressor.estimator_)().fit(
        X, table["revenue"], table["w"], x_error=X / 100, y_error=table["sd"]
    )
    assert model.certificate_.primal == pytest.approx(direct.certificate_.primal, rel=1e-5)


def test_settings_are_printed_as_set_takes_them(run):
    settings = "--set C=1,2.5 --set gamma=0.1 --set ridge=1"
    output, _ = run(f"fit sales.csv --target revenue --model twin --folds 2 {settings}")
    assert "C=(1,2.5)  gamma=0.1  ridge=1\n" in output


def test_a_named_solver_answers(run):
    assert (
        "clarabel solver"
        in run("fit sales.csv --target revenue --model lssvr --folds 2 --solver Clarabel").out
    )


def test_predict_echoes_text_as_text_in_chunks_from_standard_input(fitted, run, monkeypatch):
    monkeypatch.setattr(layout, "_CELLS_PER_CHUNK", 12)
    content = "Advertising;=note;PRICE;region;code\n2,5;=1+1;3;west;007\n2,5;-3,5;;West;@x\n"
    content += "2,50;\x1b[2J;3;WEST;1e3\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode("utf-16"))))
    output, remarks = run("predict m.model -")
    result = as_frame(output, dtype=str, keep_default_na=False)
    assert list(result) == [
        "Advertising",
        "'=note",
        "PRICE",
        "region",
        "code",
        "prediction",
        "outside",
    ]
    assert list(result["'=note"]) + list(result["code"]) == [
        "'=1+1",
        "-3,5",
        "\x1b[2J",
        "007",
        "'@x",
        "1e3",
    ]
    expected = load("m.model").predict(
        pd.DataFrame({"region": "West", "price": [3, np.nan, 3], "advertising": 2.5})
    )
    np.testing.assert_allclose(as_frame(output)["prediction"], expected)
    assert list(result["outside"]) == ["", "price", ""]
    encoding, warning = remarks.splitlines()
    assert "UTF-16" in encoding
    assert warning.startswith("Warning: 1 row with a value unlike any that was fitted")


def test_an_output_can_be_predicted_again(fitted, run):
    run("predict m.model next.csv -o out.csv")
    again = as_frame(run("predict m.model out.csv").out)
    assert again["prediction"].equals(again["prediction_2"])


def test_names_stay_text_in_the_terminal_and_the_plot(run):
    sales(40).rename(columns={"price": "$\\bad{$\x1b[2J", "revenue": "$y^$"}).to_csv(
        "sales.csv", index=False
    )
    captured = run(
        f"fit sales.csv --target '$y^$' --ignore region,advertising {FIXED} --plot p.svg"
    )
    assert "\x1b" not in "".join(captured)
    assert "$y^$" in Path("p.svg").read_text(encoding="utf-8")


def test_forecasts_fill_the_empty_rows_in_any_order(run, monkeypatch):
    output, _ = run(f"{FORECAST} -o m.model")
    assert re.search(r"naive-1 .*\n +naive-7 (?s:.*)Coverage by fold.*%", output)
    monkeypatch.setattr(layout, "_CELLS_PER_CHUNK", 10)
    with_future(daily())[-16:][::-1].to_csv("next.csv", index=False)
    predicted = as_frame(run("predict m.model next.csv").out)["prediction"]
    np.testing.assert_allclose(predicted[:5], daily()["demand"][:-6:-1], atol=1.5)
    assert predicted[5:].isna().all()
    for table, message in [
        (daily(), "nothing to forecast"),
        (with_future(daily()[:3], 3), "Row 2 cannot be"),
    ]:
        table.to_csv("next.csv", index=False)
        assert message in run("predict m.model next.csv", status=1).err


def test_earlier_inputs_reach_the_fit_and_the_forecast(run, monkeypatch):
    heat = np.random.default_rng(0).uniform(0, 10, 60)
    series = pd.DataFrame({"t": range(60), "heat": heat, "demand": 50 + 3 * np.roll(heat, 2)})
    with_future(series, 3).sample(frac=1, random_state=0).to_csv("daily.csv", index=False)
    line = "fit daily.csv --target demand --time t --lags 1 --input-lags 2 --model lssvr -o m.model"
    assert "the inputs 2 steps back" in run(f"{line} --set kernel=linear --set C=1e9").err
    monkeypatch.setattr(layout, "_CELLS_PER_CHUNK", 30)
    predicted = as_frame(run("predict m.model daily.csv").out).sort_values("t")["prediction"]
    np.testing.assert_allclose(predicted[-3:], series["demand"][-3:])
    series[-3:].drop(columns="demand").to_csv("next.csv", index=False)
    from_fitted_rows = as_frame(run("predict m.model next.csv").out)["prediction"]
    np.testing.assert_allclose(from_fitted_rows, series["demand"][-3:])


def test_a_comparison_gains_the_naive_forecasts(run):
    line = "compare daily.csv --target demand --time date --lags 7,1 --model lssvr --folds 2 --json"
    scores = {row["model"]: row["MAE"] for row in json.loads(run(line).out)["summary"]}
    assert list(scores) == ["lssvr", "naive-1", "naive-7", "linear", "mean"]
    assert scores["naive-7"] == pytest.approx(daily()["demand"].diff(7)[33:85].abs().mean())


def test_score_reports_the_errors_the_coverage_and_the_worst_row(fitted, run):
    table = sales(60, seed=1)
    table.loc[7, "revenue"] *= 3
    table.to_csv("next.csv", index=False)
    printed, model = run("score m.model next.csv").out, load("m.model")
    misses = table["revenue"] - model.predict(table)
    assert float(re.search(r"\n +model +(\S+)", printed)[1]) == pytest.approx(
        misses.abs().mean(), 1e-3
    )
    assert (
        f"{table['revenue'].between(*model.predict_interval(table)).mean():.1%} of the rows"
        in printed
    )
    assert re.search(r"Worst rows\n.*\n +9 ", printed)
    table.drop(columns="revenue").to_csv("next.csv", index=False)
    assert "no column 'revenue'" in run("score m.model next.csv", 1).err


def test_show_explains_an_earlier_format_as_far_as_it_can(run):
    printed = run(f"show {FIXTURES / 'table-robust.model'}").out
    assert "Coefficients" in printed
    assert "Refit" in run(f"show {FIXTURES / 'table-svr.model'} --plot p.png", 1).err


def test_a_model_of_several_outputs_gets_a_column_for_each(run):
    model = "--model non-crossing-quantiles --set gamma=0.1 --set C=30 --folds 2"
    run(f"fit sales.csv --target revenue {model} --quantiles 0.8,0.2 -o m.model")
    result = as_frame(run("predict m.model next.csv").out)
    assert list(result)[-3:] == ["quantile_0.2", "quantile_0.8", "outside"]
    assert (result["quantile_0.2"] < result["quantile_0.8"]).all()


FIT = "fit sales.csv --target revenue"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit sales.csv", "Give --target"),
        (f"{FIT} -o ./sales.csv", "already reads"),
        (f"{FIT} -o next.csv", "not a table"),
        (f"{FIT} -o a.png --plot a.png", "already reads or writes"),
        (f"{FIT} --set C=-1", "C must be a positive"),
        (f"{FIT} --set see=1", "one of C, "),
        (f"{FIT} --solver none-such", "solver must be"),
        (f"{FIT} --y-error 1", "--model robust"),
        (f"{FIT} --model robust --x-error region=1", "'price', 'advertising'"),
        (f"{FIT} --lags 1", "need --time"),
        (f"{FIT} --horizon 3", "need --time"),
        (f"{FIT} --quantiles 10,90", "between 0 and 1"),
        (f"{FIT} --increasing region", "'price', 'advertising'"),
        (f"{FIT} --increasing price --decreasing Price", "cannot be both"),
        (f"{FIT} --group region", "at least 4 groups"),
        (f"{FIT} --group revenue", "cannot be both"),
        (f"{FIT} --row-data price", "NAME=COLUMN"),
        (f"{FIT} --model censored-svr --row-data radius=price", "not a keyword"),
        (f"{FIT} --lags 0", "from 1 up"),
        (f"{FIT} --input-lags 1", "needs --lags"),
        ("fit daily.csv --target demand --time date --lags 1 --input-lags 1", "other than a date"),
        (f"{FIT} --encoding none-such", "--encoding"),
        (f"{FIT} --weight region", "Row 2, column 'region'"),
        (
            "fit sales.csv --target order_id --model mape",
            "Row 2, column 'order_id': '00000' is not positive",
        ),
        ("compare sales.csv --target revenue --table sales.csv", "already reads"),
        ("predict sales.csv next.csv", "not a convexreg model"),
        ("predict absent.model next.csv", "absent.model: No such file"),
        ("predict absent.model next.csv --interval 90", "between 0 and 1"),
    ],
)
def test_mistakes_get_one_line_before_the_run(line, message, run, monkeypatch):
    monkeypatch.setattr(regressor, "fit_whole", lambda *_, **__: pytest.fail("The run began."))
    monkeypatch.setattr(comparing, "compare", lambda *_, **__: pytest.fail("The run began."))
    output, remarks = run(line, status=1)
    assert (output, len(remarks.splitlines())) == ("", 1)
    assert message in remarks


def test_a_failed_prediction_leaves_the_old_output(fitted, run, monkeypatch):
    monkeypatch.setattr(layout, "_CELLS_PER_CHUNK", 8)
    Path("out.csv").write_text("precious")
    Path("next.csv").write_text(Path("next.csv").read_text() + "9,West,cheap,1\n")
    assert (
        "Row 7, column 'price': 'cheap' is not a number"
        in run("predict m.model next.csv -o out.csv", 1).err
    )
    assert "no column 'region'" in run("predict m.model daily.csv -o out.csv", 1).err
    save(SVR().fit([[0], [1]], [0, 1]), "m.model")
    assert "saved from Python" in run("predict m.model next.csv -o out.csv", 1).err
    assert Path("out.csv").read_text() == "precious"


NEW_SALES = pd.DataFrame(
    {
        "region": ["West", "North"],
        "price": [2.0, 7.5],
        "advertising": [4.0, 1.5],
        "day": ["2024-01-06", "2024-02-07"],
    }
)
NEW_DAYS = pd.DataFrame(
    {"date": pd.date_range("2025-03-01", periods=8), "demand": [41, 42, 50, 58, 60, 54, 46, None]}
)
VERSION_1 = {
    "twin": [27.99689024, 55.099783625],
    "svr": [31.880459873, 49.981077396],
    "lssvr": [30.442518965, 49.152013876],
    "pdisvr": [31.62545507, 59.46344222],
    "mape": [35.50299562, 47.180317587],
    "rmspe": [34.850577827, 45.292558859],
    "robust": [22.244448496, 34.969474786],
    "energy": [19.919837327, 36.863908923],
    "forecast": [39.554250468, 40.230693169],
}


@pytest.mark.parametrize("name", VERSION_1)
def test_version_1_files_still_load(name):
    """The files and the numbers were written together, and are never written again."""
    table = NEW_DAYS if name == "forecast" else NEW_SALES
    limits = load(FIXTURES / f"table-{name}.model").predict_interval(table, 0.8)
    np.testing.assert_allclose(np.array(limits)[:, -1], VERSION_1[name], rtol=1e-8)


def test_a_version_2_file_with_a_rank_and_earlier_inputs_still_loads():
    """It was fitted, without noise, to demand = 50 + 3 × the heat of two rows before."""
    model = load(FIXTURES.parent / "version2" / "table-forecast.model")
    table = pd.DataFrame({"t": [7, 8, 9], "heat": [4, 1, 9], "demand": [55, 70, None]})
    assert model.predict(table)[-1] == pytest.approx(62, abs=1e-5)
    assert model.regressor.estimator_.rank == 6
