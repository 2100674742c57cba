"""Give each instance one absurd target, and look for a fit that is both certified and wrong.

The reference is the fit with that target at a thousand standard deviations, which no rounding
blinds. If ten times as far leaves that fit where it is, the row's loss is linear out there, and no
target further out may move the fit either. Otherwise the loss follows the outlier. Then there is
no reference, but the absurd target must pull the fit at least as far as the nearer one did.
"""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from convexreg import CertificationError, solve
from convexreg.models import Model
from convexreg.solvers import Solution
from problems.catalogue import PROBLEMS, Problem

MILD = 1e3
SIZES = (1e6, 1e9, 1e12, 1e15)
# In standard deviations of y. A gap of 1e-6 fixes a fit to about its square root.
_SAME_FIT = 1e-2


def with_outlier(problem: Problem, size: float, most_rows: int) -> Model:
    X, y = problem.data(min(problem.rows, most_rows))
    y = y.copy()
    y[7] = np.median(y) + size * y.std()
    return problem.model_on(X, y)


def verdicts(problem: Problem, sizes: Iterable[float], most_rows: int = 500) -> Iterator[str]:
    """For each size: "right", "wrong", "refused", or "pulled" if the fit follows the outlier."""
    X, y = problem.data(min(problem.rows, most_rows))

    def distance(one: Solution, other: Solution) -> float:
        return float(np.sqrt(np.mean((one.predict(X) - other.predict(X)) ** 2)) / y.std())

    reference, further = (_certified(problem, size, most_rows) for size in (MILD, 10 * MILD))
    for size in sizes:
        found = _certified(problem, size, most_rows)
        if not (reference and further and found):
            yield "refused"
        elif (pull := distance(further, reference)) > _SAME_FIT:
            yield "pulled" if distance(found, reference) > pull - _SAME_FIT else "wrong"
        elif (mild := reference.model).winsorised(reference.point) is not mild:
            # Such models have the same points at every size, so the objective can judge, to 1e-6.
            excess = mild.bounds(found.point).primal / reference.certificate.primal - 1
            yield "right" if excess < 2e-6 else "wrong"
        else:
            yield "right" if distance(found, reference) <= _SAME_FIT else "wrong"


def _certified(problem: Problem, size: float, most_rows: int) -> Solution | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            found = solve(with_outlier(problem, size, most_rows))
    except CertificationError:
        return None
    return found if found.certificate.optimal else None


if __name__ == "__main__":
    totals = Counter[str]()
    for name, problem in PROBLEMS.items():
        totals.update(found := list(verdicts(problem, SIZES)))
        print(f"{name:24}", *found)
    print(dict(totals))
