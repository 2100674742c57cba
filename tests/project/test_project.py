"""Heavy libraries load late, and the manual's examples run."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from manual import examples
from tests.derivations.printed import require_clean_run

ROOT = Path(__file__).parents[2]


def test_a_native_fit_loads_no_heavy_extras():
    script = """
import sys, convexreg
assert "numpy" not in sys.modules
convexreg.PathSearchCV(convexreg.TwinSVR(), {}, cv=2).fit([[0], [1], [2], [4]], [0, 1, 3, 2])
print(sorted({"cvxpy", "sympy", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_a_plain_fit_loads_only_the_parts_of_scipy_that_it_needs():
    script = """
import sys, convexreg
convexreg.SVR().fit([[0], [1], [2], [4]], [0, 1, 3, 2]).predict([[3]])
print([part for part in ("optimize", "spatial", "stats") if f"scipy.{part}" in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_REAL_DATA = "tutorial-paper.md", "tutorial-table.md"


@pytest.mark.parametrize("page", [*filter(examples.blocks, PAGES)], ids=lambda p: p.name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    def words(line):
        # Digits differ between machines, and so do the bars and the bold that follow them.
        return re.sub(r"\d[\d.]*(e[+-]\d+)?|[#\s]|\*\*", "", line)

    if page.name in ON_REAL_DATA and "CONVEXREG_DATA" not in os.environ:
        pytest.skip("It needs the real data files.")
    monkeypatch.chdir(tmp_path)
    examples.run(page)
    printed = set(map(words, "\n".join(capsys.readouterr()).splitlines()))
    assert [line for line in examples.shown_output(page) if words(line) not in printed] == []
    if page.name == "tutorial-paper.md":
        require_clean_run(tmp_path / "paper.tex")


def test_the_cluster_example_runs_as_a_script(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "example.py").write_text(
        examples.blocks(ROOT / "docs" / "large-data.md")[-1][1], "utf-8"
    )
    assert "'gamma'" in subprocess.check_output(
        [sys.executable, "example.py"], cwd=tmp_path, text=True
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", ["", ".losses", ".kernels", ".datasets", ".plots"])
def test_every_public_name_has_a_docstring_of_its_own(module):
    def is_documented(name):
        text = getattr(public, name).__doc__ or ""
        # Dataclasses and named tuples get their signature for a docstring.
        return len(text.split()) >= 8 and not text.startswith(f"{name}(")

    public = import_module(f"convexreg{module}")
    assert [name for name in public.__all__ if not is_documented(name)] == []
