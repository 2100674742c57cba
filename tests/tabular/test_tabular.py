import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from convexreg.numerics import memory
from convexreg.registry import CATALOGUE
from convexreg.tabular import read_table
from convexreg.tabular.fitting.tuning import Budget
from convexreg.tabular.inputs.columns import CategoryColumn, DateColumn, NumberColumn
from convexreg.tabular.inputs.design import Roles, build_design
from convexreg.tabular.inputs.error_bars import ErrorSizes
from convexreg.tabular.reading import files, formats, layout
from convexreg.tabular.reading.dates import dates
from convexreg.tabular.reading.numbers import numbers
from convexreg.tabular.reading.table import Dialect, Table
from convexreg.tabular.writing import csv_header, csv_rows

CLEAN = """day,town,price,sales
2024-01-30,Zürich,1234.5,10
2024-01-31,Genève,-2.25,12
2024-02-01,Zürich,3,17
2024-02-02,Genève,6.5,11
2024-02-03,Zürich,7,15
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234")
FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r").encode(),
    "titles": f"Sales,,,\n\n# by day, in francs\n{CLEAN}".encode(),
    "separator hint": f"sep=;\n{GERMAN}".encode(),
    "blank rows": CLEAN.replace("\n", "\n,,,\n  \n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "letter case": CLEAN.upper().encode(),
    "accounts": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2.25", "($2.25)").encode(),
    "trailing minus": CLEAN.replace("-2.25", "2.25-").encode(),
    "error cell": f"{CLEAN}2024-02-04,Zürich,1,#DIV/0!\n".encode(),
    "totals and a footer": f"{CLEAN}Total,,,65\nSource: our shop\n".encode(),
}


@pytest.fixture
def read(tmp_path):
    def from_content(content, **dialect):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ["sales"], **dialect)

    return from_content


def assert_reads_like_the_clean_file(table, read):
    found, clean = (build_design(one, Roles("sales")) for one in (table, read(CLEAN)))
    assert clean.X[:, 1:].tolist() == [[1, 1234.5], [0, -2.25], [1, 3], [0, 6.5], [1, 7]]
    assert found.schema.columns[1].categories == ("genève", "zürich")
    np.testing.assert_array_equal(found.X, clean.X)
    np.testing.assert_array_equal(found.y, clean.y)


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, read):
    assert_reads_like_the_clean_file(read(FORMS[form]), read)


def test_workbooks_and_parquet(read, tmp_path):
    frame = read(CLEAN).cells.astype({"price": float, "sales": int, "day": "datetime64[s]"})
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Read me": ["first"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    workbook = (tmp_path / "book.xlsx").read_bytes()
    assert list(read(workbook).cells.index) == [4, 5, 6, 7, 8]
    for table in read(workbook), read(workbook, decimal=","), read(frame.to_parquet(index=False)):
        assert_reads_like_the_clean_file(table, read)
    with pytest.raises(ValueError, match="'Notes', 'Data'"):
        read(workbook, sheet="other")


@pytest.mark.parametrize("name", ["sales.xls", "sales.ods"])
def test_other_workbooks(name, read):
    """Written by xlwt and odfpy: a sheet of notes, and then typed cells below a title."""
    table = read((Path(__file__).parents[1] / "fixtures" / "workbooks" / name).read_bytes())
    assert list(table.cells.index) == [4, 5, 6, 7, 8]
    assert list(table.cells.loc[4])[4:] == ["007", "0.07", "True", "2024-01-30 13:30:00"]
    assert_reads_like_the_clean_file(Table(table.cells.iloc[:, :4]), read)


@pytest.mark.parametrize("cells_per_chunk", [3, 7, 1000])
def test_rows_keep_their_numbers_and_cells_in_any_chunks(cells_per_chunk, read, monkeypatch):
    monkeypatch.setattr(layout, "_CELLS_PER_CHUNK", cells_per_chunk)
    content = 'Title\nsales,a,b\n1, x ,é\r\n\n,\xa0,\n2\r3,"p,\n\n""q""",\n4,5",z,,\n5,,6'
    assert read(content, encoding="utf-8").cells.T.to_dict("list") == {
        3: ["1", "x ", "é"],
        6: ["2", "", ""],
        7: ["3", 'p,\n\n"q"', ""],
        8: ["4", '5"', "z"],
        9: ["5", "", "6"],
    }
    for fault, message in [("1,2,3,4", "'4' in column 4"), ('"1', "a stray or unclosed")]:
        with pytest.raises(ValueError, match=f"Row 210 has {message}"):
            read(content + "\n1,2,3" * 200 + f"\n{fault}\n")


def test_a_later_part_reads_as_the_earlier_ones_showed(monkeypatch):
    monkeypatch.setattr(layout, "_CELLS_PER_CHUNK", 3)
    content = io.BytesIO(b"d;a;b\n31/01/1970;1,5;1.5\n01/02/1970;1.234;1.234\n")
    parts = files.read_chunks(content, ["d"], Dialect())
    found = [(dates(one, "d"), numbers(one, "a"), numbers(one, "b")) for one in parts]
    assert found == [(30 * 86400, 1.5, 1.5), (31 * 86400, 1234, 1.234)]


def test_written_cells_read_back_and_formulas_do_not_run():
    plain = ["007", "a,b", 'a "b"', "a\nb", "a\rb", "é", "", "-1,5", "+3%", "a=b"]
    formulas = ["=1+1", " @x", "-1+1", '=f("a",\n1)']
    cells = pd.DataFrame({"=a,": plain + formulas, "b": None})
    written = (csv_header(cells) + csv_rows(cells, [])).decode()
    expected = plain + [f"'{cell}" for cell in formulas]
    header, *rows = csv.reader(io.StringIO(written, newline=""))
    assert (header, rows) == (["'=a,", "b"], [[cell, ""] for cell in expected])


def test_a_column_of_numbers_is_written_as_it_is_unless_one_is_a_word():
    cells = pd.DataFrame({"a": ["-1.5", "+2"], "b": ["-inf", "-3"]})
    assert csv_rows(cells, []) == b"-1.5,'-inf\n+2,-3\n"


def test_written_numbers_read_back_exactly():
    values = np.random.default_rng(0).normal(size=600) * 10.0 ** np.repeat(range(-10, 20), 20)
    values = np.append(values, [np.nan, np.inf, -0.0, 3, 1e-4])
    cells = pd.DataFrame({"k": range(len(values))})
    rows = csv.reader(io.StringIO(csv_rows(cells, [values]).decode()))
    written = [cell for _, cell in rows]
    assert written[600] == ""
    np.testing.assert_array_equal([float(cell or "nan") for cell in written], values)


def test_chunks_join_up_and_a_late_accent_is_not_misread(read, monkeypatch):
    monkeypatch.setattr(layout, "_CELLS_PER_CHUNK", 8)
    monkeypatch.setattr(formats, "SAMPLE_BYTES", 25)
    assert_reads_like_the_clean_file(read(CLEAN), read)
    with pytest.raises(ValueError, match="--encoding"):
        read(CLEAN.encode("cp1252"))
    assert_reads_like_the_clean_file(read(CLEAN.encode("cp1252"), encoding="cp1252"), read)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("6.5", "about 4", "Row 5, column 'price': 'about 4' is not a number"),
        ("6.5", "inf", "Row 5, column 'price': 'inf' is not a finite"),
        ("6.5", '"4,5"', "Row 5, column 'price': '4,5' has another decimal mark"),
        ("6.5", "4%", "Row 5, column 'price': '4%' has another unit"),
        ("6.5", "4,5", "Row 5 has '11' in column 5"),
        ("6.5", '"4.5', "Row 5 has a stray or unclosed quote"),
        ("02-02", "02-30", "Row 5, column 'day': '2024-02-30' is not a date"),
        (CLEAN, "date,sales\n45321,1\n45325,2\n", "'date' seems to hold a spreadsheet's day"),
        (CLEAN, "OrderDate,sales\n45321,1\n45325,2\n", "seems to hold a spreadsheet's day"),
        (CLEAN, "day,sales\n45321,1\n45325,2\n", "seems to hold a spreadsheet's day"),
        ("6.5", "65-", "Row 5, column 'price': '65-' is not a number"),
        ("town", "price", "two columns named 'price'"),
        ("sales", "sold", "no column 'sales', only 'day'"),
        (CLEAN.partition("\n")[2], "", "no rows below"),
        (CLEAN, "\n", "empty"),
        ("day,", "," * 2000, "at most 2,000"),
    ],
    ids=lambda text: text[:12],
)
def test_faults_are_located(old, new, message, read):
    with pytest.raises(ValueError, match=message):
        build_design(read(CLEAN.replace(old, new)), Roles("sales"))


def test_a_doubtful_mark_follows_the_table_or_an_option(read):
    for text in "a;sales\n1.234;1\n", 'a,sales\n"1,234",1\n':
        with pytest.raises(ValueError, match=r"Row 2, column 'a'.*--decimal"):
            numbers(read(text), "a")
    assert numbers(read("a;sales\n1.234;1,5\n"), "a") == [1234]
    assert numbers(read("a;sales\n1.234;1\n", decimal="."), "a") == [1.234]
    assert numbers(read("a,sales\n1.234,1\n"), "a") == [1.234]
    assert numbers(read("a,sales\n7%,1\n"), "a") == [0.07]


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2024 13:30", "31/01/2024"],
        ["2/1/24 1:30 PM", "1/31/24"],
        ["01.02.2024 13:30:00", "31.01.2024"],
        ["1 February 2024 13:30", "Jan 31, 2024"],
        ["2024-02-01T14:30+01:00", "2024-01-31T00:00Z"],
    ],
)
def test_dates(cells):
    expected = [pd.Timestamp(one).timestamp() for one in ("2024-02-01 13:30", "2024-01-31")]
    assert list(dates(Table(pd.DataFrame({"d": cells})), "d")) == expected


def test_a_doubtful_date_needs_an_option():
    cells = pd.DataFrame({"d": ["01/01/1970", "01/02/1970"]})
    with pytest.raises(ValueError, match=r"Row 1, column 'd'.*--day-first"):
        dates(Table(cells), "d")
    assert [
        dates(Table(cells, dialect=Dialect(day_first=first)), "d")[1] / 86400
        for first in (True, False)
    ] == [
        31,
        1,
    ]


def test_what_each_column_becomes():
    rows = np.arange(20)
    cells = pd.DataFrame(
        {
            "n": rows + 1,
            "shop_id": rows % 2,
            "area": ["010", "020"] * 10,
            "remark": [f"note {k}" for k in rows],
            "same": 1,
            "day": pd.date_range("2024-01-01", periods=20),
            "x": np.where(rows == 3, np.nan, rows**2),
            "again": np.sin(rows),
            "y": np.sin(rows),
        }
    )
    design = build_design(Table(cells), Roles("y"))
    assert design.schema.columns == (
        CategoryColumn("shop_id", ("0", "1")),
        CategoryColumn("area", ("010", "020")),
        DateColumn("day", ("trend", "week sine", "week cosine", "weekend")),
        NumberColumn("x"),
    )
    np.testing.assert_array_equal(design.X[:, 5], design.table.cells["day"].dt.day_of_week >= 5)
    for said in "'n': it is an identifier", "'remark'", "'same'", "a copy", "1 in 'x'":
        assert said in " ".join(design.notes)
    with pytest.raises(ValueError, match="is the target"):
        build_design(Table(cells), Roles("y", ["x", "Y"]))


def test_a_frequent_word_does_not_turn_numbers_into_categories():
    table = Table(pd.DataFrame({"x": ["1", "2", "3"] + ["low"] * 9, "y": np.sin(range(12))}))
    with pytest.raises(ValueError, match="Row 3, column 'x'"):
        build_design(table, Roles("y"))
    assert build_design(table, Roles("y", categorical=["x"])).X.shape == (12, 4)


def test_lags_follow_time_and_reach_back_across_a_missing_target():
    cells = pd.DataFrame({"t": [3, 1, 2, 6, 5, 4], "y": [np.nan, 10, 20, 60, 50, 40]})
    design = build_design(Table(cells), Roles("y", time="t", lags=[1]))
    assert (design.X.tolist(), design.y.tolist()) == ([[10], [20], [40], [50]], [20, 40, 50, 60])
    with pytest.raises(ValueError, match="Rows 3 and 4 have the same 't'"):
        build_design(Table(cells.replace(6, 5)), Roles("y", time="t", lags=[1]))
    weeks = pd.DataFrame({"t": range(30), "y": np.arange(30) + 0.5}).drop([9, 20])
    lagged = build_design(Table(weeks), Roles("y", time="t", lags=[7]))
    assert set(lagged.y - lagged.X[:, 0]) == {7, 14}
    assert list(lagged.y[lagged.y - lagged.X[:, 0] == 14]) == [16.5, 27.5]
    events = build_design(Table(weeks.assign(t=weeks["t"] ** 1.5)), Roles("y", time="t", lags=[7]))
    assert list(events.X[:, 0]) == list(weeks["y"][:-7])
    assert "lags count rows" in " ".join(events.notes)


def test_a_season_of_months_keeps_its_phase_in_any_later_table():
    cells = pd.DataFrame(
        {"t": pd.date_range("2001-01", periods=30, freq="MS"), "y": np.sin(range(30))}
    )
    design = build_design(Table(cells), Roles("y", [], time="t", periods=[12]))
    later = design.schema.encode(Table(pd.DataFrame({"t": ["2090-04-01"]})))
    assert (later.tolist(), design.X[3].tolist()) == ([[1, 0, 89 * 12 + 3]], [1, 0, 3])


def test_error_bars_are_numbers_percentages_or_columns():
    cells = pd.DataFrame({"a": [-10.0, 20], "b": [5, 7], "sd": [0.1, 0.2], "y": [3, 4]})
    sizes = ErrorSizes(["A=10%", "0.5"], "sd")
    bars = sizes.per_row(build_design(Table(cells), Roles("y", ignore=sizes.columns)))
    assert (bars["x_error"].tolist(), bars["y_error"].tolist()) == (
        [[1, 0.5], [2, 0.5]],
        [0.1, 0.2],
    )


def test_a_budget_turns_to_a_rank_for_want_of_time_or_of_memory(monkeypatch):
    monkeypatch.setattr(memory, "available_entries", lambda: 3e9)
    pace = CATALOGUE["twin"].pace
    short, long = (Budget.of(pace, seconds, rows=6000) for seconds in (3, 1e9))
    assert short.tuning_rows < short.fitting_rows < 6000 < long.fitting_rows
    assert (short.rank, long.rank) == (None, None)
    large, huge = (Budget.of(pace, 10, rows) for rows in (30_000, 10**6))
    assert Budget.of(pace, 10, 30_000, inputs=300).rank is None
    assert large.rank > huge.rank > 0
    assert (large.fitting_rows >= 30_000, 30_000 < huge.fitting_rows < 10**6) == (True, True)
    monkeypatch.setattr(memory, "available_entries", lambda: 1.2e8)
    for rows in 6000, 10**7:
        capped = Budget.of(pace, 1e9, rows, jobs=2)
        assert 3 * capped.tuning_rows**2 < 2.5e7
        assert 6000 * capped.rank <= min(rows, capped.fitting_rows) * capped.rank < 2.5e7
