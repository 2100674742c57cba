"""The catalogue's instances, cut to a few rows, and the comparison of solvers on them."""

import os
import time
from dataclasses import dataclass, fields
from functools import cache

import pytest

from convexreg import SVR, compare_solvers, solve, variants
from convexreg.evaluation.solver_comparison import SolverComparison
from convexreg.evaluation.solver_runs import Run, Task, run_task
from convexreg.models.svr.l2 import SVRModel
from convexreg.registry import CATALOGUE, Entry
from convexreg.solvers import CertificationError
from problems import PROBLEMS, outliers
from problems.__main__ import summary_by_family
from problems.catalogue import BOUNDED, variant_problems
from tests.common import make_data


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_native_solver_certifies_the_whole_instance(name):
    assert solve(PROBLEMS[name].model(), "native").certificate.optimal


@pytest.mark.parametrize("name", BOUNDED)
def test_a_bounded_instance_reaches_a_stationary_point(name):
    assert solve(BOUNDED[name].model(), "native").certificate.stationary


# Clarabel stalls on these, at gaps of 0.09 and 0.02. It solves the other form of each.
STALLS = {("twin-tiny-ridge", "primal"), ("svr-enormous-C", "dual")}


@cache
def cut_down(name):
    model = PROBLEMS[name].model(most_rows=40)
    return model, solve(model, "native").certificate


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("form", ["primal", "dual"])
def test_both_factories_agree_with_the_native_solver(name, form):
    model, native = cut_down(name)
    try:
        other = solve(model, "clarabel", form, tol=1e-6).certificate
    except CertificationError as error:
        # A general solver may stop short on a nasty instance, but never on the wrong side.
        other = error.certificate
    assert other.optimal or PROBLEMS[name].ill_conditioned
    assert other.error <= (0.2 if (name, form) in STALLS else 1e-5)
    assert other.dual <= native.primal * (1 + 1e-9)
    assert other.primal >= native.dual * (1 - 1e-9)


@dataclass(frozen=True, eq=False)
class Treacherous(SVRModel):
    """Takes its process down on the primal, and never returns from the dual."""

    def primal(self):
        os._exit(1)

    def dual(self):
        time.sleep(60)


def test_a_crash_or_a_hang_is_a_row():
    plain = SVR().model(*make_data())
    bad = Treacherous(*(getattr(plain, field.name) for field in fields(plain)))
    robust = PROBLEMS["robust-l2"].model(most_rows=10)
    declared = PROBLEMS["nu-svr"].model(most_rows=10)
    models = {"bad": bad, "plain": plain, "declared": declared, "robust": robust}
    result = compare_solvers(models, solvers=["native", "OSQP"], tolerances=[1e-3], time_limit=0.5)
    statuses = ["optimal", "crashed", "time limit"] + ["optimal"] * 7 + ["not applicable"] * 2
    assert [run.status for run in result.runs] == statuses
    assert result.summary["solved"].tolist() == [4, 2, 2]


def test_a_claim_is_checked_against_the_recomputed_gap():
    model = PROBLEMS["svr-enormous-C"].model(most_rows=40)
    runs = [run_task(model, Task("p", "scs", form, 1e-2), 5) for form in ("primal", "dual")]
    assert any(run.claimed and not run.solved for run in runs)


def test_the_summary_and_the_profile_follow_from_the_runs():
    runs = (
        Run("a", "fast", "primal", 1e-3, "optimal", 0.004, 0.005, 1e-4),
        Run("b", "fast", "primal", 1e-3, "optimal", 0.004, 0.005, 0.5),
        Run("a", "slow", "dual", 1e-3, "optimal", 0.0, 0.09, 1e-4),
        Run("b", "slow", "dual", 1e-3, "user_limit", 0.0, 0.09, 1e-4),
    )
    comparison = SolverComparison(runs, time_limit=0.999)
    summary = comparison.summary
    assert summary[["solved", "claimed", "claims_true"]].to_numpy().tolist() == [
        [1, 2, 1],
        [2, 1, 1],
    ]
    assert summary["seconds"].tolist() == pytest.approx([(0.01 * 1) ** 0.5 - 0.001, 0.09])
    fast, slow = (line.get_xydata() for line in comparison.plot().axes[0].lines)
    assert fast[-1, 1] == 0.5
    assert slow[1:3].ravel().tolist() == pytest.approx([1, 0.5, 10, 1])


def test_a_new_variant_joins_the_catalogue_by_itself(monkeypatch):
    class Newcomer(variants.NuSVR):
        pass

    monkeypatch.setattr(variants, "Newcomer", Newcomer, raising=False)
    monkeypatch.setitem(CATALOGUE, "newcomer", Entry(Newcomer, ""))
    found = variant_problems()
    assert found.keys() - PROBLEMS.keys() == {"newcomer"}
    assert solve(found["newcomer"].model(most_rows=20)).certificate.optimal


def test_the_built_in_models_and_the_variants_are_summarised_apart():
    runs = (
        Run("svr", "scs", "dual", 1e-3, "optimal", 0.0, 0.01, 1e-4),
        Run("nu-svr", "scs", "dual", 1e-3, "optimal", 0.0, 0.02, 0.5),
    )
    solved = summary_by_family(SolverComparison(runs, 1.0))["solved"]
    assert solved.droplevel([1, 2, 3]).to_dict() == {"built-in": 1, "variants": 0}


@pytest.mark.parametrize(("name", "verdict"), [("nu-svr", "right"), ("ls-tsvr", "pulled")])
def test_the_outlier_sweep_judges_a_declared_model(name, verdict, monkeypatch):
    assert list(outliers.verdicts(PROBLEMS[name], [1e6], most_rows=30)) == [verdict]
    # A certified fit of other data stands in for a solver that the outlier has blinded.
    honest, (X, y) = outliers.with_outlier, PROBLEMS[name].data(30)
    monkeypatch.setattr(
        outliers,
        "with_outlier",
        lambda problem, size, rows: (
            honest(problem, size, rows) if size < 1e6 else problem.model_on(X, y[::-1])
        ),
    )
    assert list(outliers.verdicts(PROBLEMS[name], [1e6], most_rows=30)) == ["wrong"]
