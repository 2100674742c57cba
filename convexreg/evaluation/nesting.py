"""Fit an estimator on some rows, so that any search inside it tunes as those rows demand."""

from dataclasses import replace
from itertools import takewhile
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from convexreg.estimators.wrappers import (
    addresses_arguments,
    is_search,
    layers,
    requested,
    routing_enabled,
)
from convexreg.evaluation.splits import Folding
from convexreg.search.estimand import estimand_of_candidates
from convexreg.search.folds import Part
from convexreg.search.scoring import as_scorer
from convexreg.search.splitting import USUAL_FOLDS, splitter_for


def fit_copy(estimator: Any, train: Part, inner: Folding | None) -> Any:
    """A fitted clone. A search in it gets folds of the inner nature, if one is given.

    One of scikit-learn's searches that has no `scoring` or no `cv` gets the default of ours.
    """
    model = clone(estimator)
    unfrozen = takewhile(lambda layer: not isinstance(layer, FrozenEstimator), layers(model))
    folded = next((one for one in unfrozen if is_search(one) or addresses_arguments(one)), None)
    if folded is None:
        return model.fit(train.X, train.y, **train.arguments_for(model))
    cv = folded.cv
    if not addresses_arguments(folded) and folded.scoring is None:
        folded.scoring = as_scorer(estimand_of_candidates(folded, train.y))
    if inner and is_search(folded):
        folded.cv = inner.split_for_tuning(USUAL_FOLDS if cv is None else cv, train)
        if routing_enabled():  # without what only the splitter asked for
            train = replace(train, fit_params=requested(model, train.fit_params))
    elif inner:  # intervals, which divide the rows again and so need the groups themselves
        train = replace(train, fit_params=train.fit_params | {"groups": inner.groups})
    elif cv is None and not addresses_arguments(folded):
        folded.cv = splitter_for(None, folded.estimator, train.X, train.y, None)
    model.fit(train.X, train.y, **train.arguments_for(model))
    if is_search(folded):  # a target transform fits a copy, so it is looked up again
        next(filter(is_search, layers(model))).cv = cv
    return model
