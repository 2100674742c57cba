"""Turn what a user asks to compare into named estimators that scale and tune themselves."""

import inspect
from collections.abc import Collection, Mapping, Set
from contextlib import suppress
from typing import Any

from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from convexreg.estimators.auto.regressor import AutoRegressor
from convexreg.estimators.base import ConvexRegressor
from convexreg.estimators.wrappers import has_layer, innermost, tunable_model
from convexreg.evaluation.pipelines import with_scaling
from convexreg.losses.estimands import Estimand
from convexreg.registry import default_names, look_up
from convexreg.search.estimand import NoCommonEstimandError, estimand_of
from convexreg.search.path import PathSearchCV


def line_up(
    models: Any, y: Any, *, scoring: Any, inner_cv: Any, positive_y: bool
) -> dict[str, Any]:
    """The models by name, ready to fit on a training fold, and then the baselines."""
    ready = {}
    asked_for = default_names(positive_y=positive_y) if models is None else models
    for name, model in by_name(asked_for).items():
        ready[name] = _equipped(estimator_of(model, positive_y=positive_y), y, scoring, inner_cv)
    if not ready:
        raise ValueError("models is empty. Pass None to compare the default ones.")
    for name, baseline in _baselines(ready).items():
        label = f"{name} (baseline)" if name in ready else name
        ready[_unused(label, ready)] = baseline
    return ready


def estimands(models: Mapping[str, Any], y: Any) -> tuple[dict[str, Estimand], str | None]:
    """What the models estimate besides the mean, by column heading.

    Second comes the heading that all of convexreg's models share, if there is one.
    """
    found: list[Estimand | None] = []
    for model in models.values():
        with suppress(NoCommonEstimandError):  # it has a scoring, or its folds will say so
            if (one := estimand_of(model, y)) or isinstance(innermost(model), ConvexRegressor):
                found += [one] * (one not in found)
    named: dict[str, Estimand] = {}
    for one in filter(None, found):
        named[_unused(one.name, named)] = one
    return named, next(iter(named), None) if len(found) == 1 else None


def takes_kernel(estimator: Any) -> bool:
    """Whether X is a precomputed kernel to this estimator."""
    return get_tags(estimator).input_tags.pairwise


def estimator_of(model: Any, *, positive_y: bool) -> Any:
    """An unfitted estimator, from one or from its name."""
    if isinstance(model, str):
        model = look_up(model, positive_y=positive_y).build()
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise ValueError(f"A model must be an estimator instance or a name; got {model!r}.")
    return clone(model)


def by_name(models: Any) -> dict[str, Any]:
    """One model, a list or a dict of them, each under a name of its own."""
    if isinstance(models, Mapping):
        pairs = [(str(name), model) for name, model in models.items()]
    else:
        alone = isinstance(models, str) or hasattr(models, "fit")
        pairs = [(_name_of(model), model) for model in ([models] if alone else models)]
    named: dict[str, Any] = {}
    for name, model in pairs:
        named[_unused(name, named)] = model
    return named


def _name_of(model: Any) -> str:
    if isinstance(model, str):
        return model.lower()
    return type(innermost(model)).__name__


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 2))
    return next(label for label in (name, *numbered) if label not in taken)


def _equipped(model: Any, y: Any, scoring: Any, inner_cv: Any) -> Any:
    # A search goes behind the scaling like any estimator, so the names in its grid stay valid.
    whole = model if has_layer(model, Pipeline) else with_scaling(model)
    prefix, inside = tunable_model(whole)
    if not isinstance(inside, ConvexRegressor):
        return whole
    if scoring is None and estimand_of(whole, y) is None:
        scoring = "neg_mean_squared_error"
    fixed = [prefix + name for name in set_by_user(inside)]
    return PathSearchCV(whole, cv=inner_cv, scoring=scoring, fixed=fixed)


def set_by_user(model: Any) -> list[str]:
    """The parameters that were given a value or differ from their defaults, and those in them."""
    parameters = inspect.signature(type(model)).parameters
    given: Set[str] = getattr(model, "_given", set())
    if given >= parameters.keys():  # a copy, such as a model file gives, names them all
        given = set()
    # Compared as text because a value may be an array, where != gives no single answer.
    changed = {
        name
        for name, parameter in parameters.items()
        if repr(value := getattr(model, name)) != repr(parameter.default)
        or (name in given and value is not None)
    }
    return [name for name in model.get_params() if name.partition("__")[0] in changed]


def linear_baseline() -> Pipeline:
    """Least squares, with the mean and a mark for an empty cell."""
    filling = SimpleImputer(add_indicator=True, keep_empty_features=True)
    return Pipeline([("fill", filling), *with_scaling(LinearRegression()).steps])


def _boosting() -> Pipeline:
    from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import

    return with_scaling(HistGradientBoostingRegressor(random_state=0))


def _baselines(ready: Mapping[str, Any]) -> dict[str, Any]:
    on_kernel = [name for name, model in ready.items() if takes_kernel(model)]
    if not on_kernel:
        # Trees are the rival of a model that needs no tuning; a paper's table has no use for them.
        untuned = any(isinstance(innermost(model), AutoRegressor) for model in ready.values())
        trees = {"boosting": _boosting()} if untuned else {}
        return trees | {"linear": linear_baseline(), "mean": DummyRegressor()}
    if len(on_kernel) < len(ready):
        raise ValueError(
            f"{on_kernel[0]!r} takes X as a precomputed kernel, but other models take it as "
            "features. Compare them separately, or give the kernel as a function."
        )
    return {"mean": DummyRegressor()}  # A kernel has no features for the linear baseline.
