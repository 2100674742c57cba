"""From an estimator to the derivation of the model that it solves."""

from functools import singledispatch
from typing import Any

from convexreg.derivations.sections.kernel_model import kernel_section
from convexreg.derivations.sections.robust import GIVEN_ERRORS, energy_errors, robust_section
from convexreg.derivations.sections.section import Section
from convexreg.derivations.subjects.declared import declared_subject
from convexreg.derivations.subjects.svr import svr_subject
from convexreg.derivations.subjects.twin import twin_subject
from convexreg.estimators.auto.regressor import AutoRegressor
from convexreg.estimators.declared.regressor import DeclaredRegressor
from convexreg.estimators.declared.saved import SavedRegressor
from convexreg.estimators.energy import EnergyGrowthRegressor
from convexreg.estimators.robust import RobustQuadraticRegressor
from convexreg.estimators.svr import SVR
from convexreg.estimators.svr_base import ScaledSVR
from convexreg.estimators.twin import TwinSVR
from convexreg.estimators.wrappers import innermost
from convexreg.numerics.parameters import fraction, non_negative


def derive(model: Any, *, weights: bool = False) -> Section:
    """The primal, Lagrangian, KKT conditions, dual and predictor, each step checked by sympy.

    `model` is an estimator, built in or declared, fitted or not, or a pipeline or search around
    one. With `weights`, a kernel model's rows have sample weights sᵢ. Print the result, show it in
    a notebook, or call its `latex()`. A step that does not hold raises ProofError.

    A declared model's formulas are found by running `declare_primal` on a few random rows, with
    parameters within 2% of the model's. A parameter is printed as a number if it is annotated as an
    `int`, or if a small change gives another problem, as with `if self.rho == 0`. Data for each row
    is drawn as flags if its default is a `bool`, as −1, 0 and 1 if that is an `int`, and otherwise
    as positive numbers; if the declaration refuses those, other kinds are tried. A model that
    accepts several targets is written for two.
    """
    # A fitted search or wrapper holds the model that it chose; an unfitted one, its template.
    return _section(innermost(model), weights)


@singledispatch
def _section(model: Any, weights: bool) -> Section:
    got = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
    raise TypeError(f"derive needs an estimator of convexreg, such as TwinSVR(); got {got}.")


@_section.register
def _(model: DeclaredRegressor, weights: bool) -> Section:
    return kernel_section(declared_subject(model), weights)


@_section.register
def _(model: SavedRegressor, weights: bool) -> Section:
    raise TypeError(
        f"A model file does not hold the primal of {model.name}. Import that class, and derive "
        f"{model.name}(**model.parameters)."
    )


@_section.register
def _(model: ScaledSVR, weights: bool) -> Section:
    return kernel_section(svr_subject(model), weights)


@_section.register
def _(model: AutoRegressor, weights: bool) -> Section:
    return _section(SVR("squared", epsilon=0.0), weights)


@_section.register
def _(model: TwinSVR, weights: bool) -> Section:
    return kernel_section(twin_subject(model), weights)


@_section.register
def _(model: RobustQuadraticRegressor, weights: bool) -> Section:
    return robust_section("Robust quadratic regression", model._checked_norm(), GIVEN_ERRORS)


@_section.register
def _(model: EnergyGrowthRegressor, weights: bool) -> Section:
    radius, trim = non_negative("radius", model.radius), fraction("trim", model.trim, closed=True)
    errors = energy_errors(radius, trim)
    return robust_section("The energy-growth model", model._checked_norm(), errors)
