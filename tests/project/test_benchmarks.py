"""The benchmarks' own instruments."""

import sys

import numpy as np
import pytest

from benchmarks.__main__ import GROUPS, PAGE
from benchmarks.measure import Run, measure, measure_command
from benchmarks.table import Row, with_section
from manual.speed_chart import ratios


@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is read from /proc.")
def test_peak_memory_is_the_calls_own_and_the_commands_own():
    held = np.ones(25_000_000)
    assert measure(lambda: np.ones(10_000_000).sum(), 0).megabytes == pytest.approx(80, abs=15)
    run = measure_command(["-S", "-c", "print(len(b'x' * 50_000_000))"], 0)
    assert (run.result, 50 < run.megabytes < held.nbytes / 2e6) == ("50000000\n", True)


def test_a_group_replaces_its_own_table_and_marks_a_miss_against_the_fastest_peer():
    row = Row("fit", "data", Run(2.0, 5), {"slow": Run(90.0, 1), "fast": Run(3.0, 7)})
    assert row.line == "| fit | data | 2 s, 5 MB | fast: 3 s, 7 MB | **1.5** | 2 |  |"
    page = PAGE.read_text(encoding="utf-8")
    for done, title in enumerate(GROUPS.values(), 1):
        page = with_section(page, title, [row])
        assert page.count(row.line) == done
    assert page.count("`SVR.fit`") == 0


def test_the_chart_counts_losses_to_peers_but_not_means_or_our_own_code():
    def row(task, peer, seconds):
        return Row(task, "data", Run(2.0, 1), {peer: Run(seconds, 1)} if peer else {}).line + "\n"

    lines = row("fit", "peer", 1) + row("fit", "peer", 4000) + row("fit", "our start", 1)
    page = f"## Fits\n{lines}{row('geometric mean', 'peer', 6)}## Alone\n{row('fit', None, 0)}"
    assert ratios(page) == {"Fits": [0.5, 2000]}
