"""The folds of a search that was given none, or only their number."""

from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, KFold, check_cv

from convexreg.numerics.linalg import Array

USUAL_FOLDS = 5
# How often rows in random order are shuffled all the same, which does no harm.
_FALSE_ALARMS = 1e-3
# Order shows in y or in some of these, and a kernel has a column for every row.
_MOST_COLUMNS = 200
# Fewer rows are sorted by chance too often.
_LEAST_SORTED = 8


def splitter_for(cv: Any, estimator: Any, X: Any, y: Any, groups: Any) -> Any:
    """As scikit-learn reads `cv`, but groups stay together, and None shuffles ordered rows."""
    if groups is not None and cv is None:
        return GroupKFold(max(2, min(USUAL_FOLDS, len(np.unique(groups)))))
    if groups is not None and isinstance(cv, Integral):
        return GroupKFold(cv)
    # Blocks of sorted rows would score extrapolation, and so choose a model that is nearly flat.
    if cv is None and not is_classifier(estimator) and is_ordered(X, y):
        return KFold(USUAL_FOLDS, shuffle=True, random_state=0)
    return check_cv(cv, y, classifier=is_classifier(estimator))


def for_routing(cv: Any) -> Any:
    """What stands for `cv` in metadata routing: a number of folds has a use for groups."""
    return GroupKFold() if cv is None or isinstance(cv, Integral) else cv


def is_ordered(X: Any, y: Any) -> bool:
    """Whether, in y or a column of X, neighbouring rows are more alike than chance allows.

    In random order, the correlation of n ranks with the next ones is near N(−1/n, 1/n).
    """
    varying = [ranks - ranks.mean() for ranks in _ranked_columns(y, X) if np.ptp(ranks) > 0]
    for ranks in varying:
        count, steps = len(ranks), np.diff(ranks)
        correlation = (ranks[1:] * ranks[:-1]).sum() / (ranks**2).sum()
        if (correlation + 1 / count) * count**0.5 > -ndtri(_FALSE_ALARMS / len(varying)):
            return True
        if np.count_nonzero(steps) + 1 >= _LEAST_SORTED and np.ptp(np.sign(steps)) < 2:
            return True
    return False


def _ranked_columns(*tables: Any) -> Iterator[Array]:
    for table in tables:
        values = table.tocsr()[:, :_MOST_COLUMNS].toarray() if issparse(table) else table
        # A pipeline may take documents of any length, or cells that cannot be compared.
        with suppress(ValueError, TypeError):
            for column in np.asarray(values).reshape(len(values), -1).T[:_MOST_COLUMNS]:
                with suppress(TypeError):
                    yield rankdata(np.unique(column, return_inverse=True)[1])
