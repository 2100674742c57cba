"""Particle-swarm search. The swarm flies in the unit cube, with an axis for each parameter."""

import inspect
import io
import re
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import redirect_stdout
from numbers import Integral
from typing import Any

import numpy as np
from scipy.stats import rv_discrete

from convexreg.estimators.ladder import Ladder
from convexreg.numerics.linalg import Array
from convexreg.numerics.parameters import integer, is_number, non_negative, positive
from convexreg.search.auto_grid import ladders_for
from convexreg.search.base import SearchCV
from convexreg.search.plan import Params
from convexreg.search.results import Outcomes, score_table
from convexreg.search.trials import Outcome, Trial

type Axis = Callable[[float], Any]
"""A parameter's value at a coordinate strictly between 0 and 1."""

# A distribution may be infinite on the cube's faces.
_MARGIN = 1e-9
_EXTRA_RUNGS = 2


class SwarmSearchCV(SearchCV):
    """Tune parameters by classical particle-swarm optimisation. Needs pymoo.

    The search of Fan and Yan, "Probability Distribution and Deviation Information Fusion Driven
    Support Vector Regression Model and Its Application". It does not adapt its settings, as
    pymoo's swarm does by default. The defaults are customary values, since our copy of the paper
    lacks its own.

    Parameters
    ----------
    estimator
        Any estimator or pipeline.
    param_bounds : dict, optional
        For each parameter a tuple `(low, high)`, a list of choices, or a scipy.stats distribution,
        which is searched through its quantiles. Positive bounds a factor of 10 or more apart get a
        log scale, and others a linear one. Two ints give integers if the parameter is an integer
        one, such as `degree`. By default the bounds follow the data.
    n_particles, n_generations : int
        Their product is the most candidates that are fitted.
    inertia : (float, float)
        The share of its velocity that a particle keeps, from the first move linearly to the last.
    cognitive, social : float
        The pull towards a particle's own best position, and towards the swarm's.
    max_velocity : float
        The longest move along an axis, as a share of that axis.
    random_state : int or None
        The seed; None gives another search each time.

    The other parameters and the attributes are those of `PathSearchCV`.
    """

    def __init__(
        self,
        estimator: Any,
        param_bounds: Mapping[str, Any] | None = None,
        cv: Any = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        *,
        n_particles: int = 20,
        n_generations: int = 20,
        inertia: tuple[float, float] = (0.9, 0.4),
        cognitive: float = 2.0,
        social: float = 2.0,
        max_velocity: float = 0.2,
        random_state: int | None = 0,
        fixed: Collection[str] = (),
        refit: bool | str | Callable[[dict[str, Any]], int] = True,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
    ) -> None:
        self.estimator, self.param_bounds, self.fixed = estimator, param_bounds, fixed
        self.n_particles, self.n_generations = n_particles, n_generations
        self.inertia, self.cognitive, self.social = inertia, cognitive, social
        self.max_velocity, self.random_state = max_velocity, random_state
        self.cv, self.scoring, self.refit = cv, scoring, refit
        self.error_score, self.return_train_score = error_score, return_train_score
        self.n_jobs, self.verbose, self.pre_dispatch = n_jobs, verbose, pre_dispatch

    def _search(self, trial: Trial, metric: str) -> tuple[list[Params], Outcomes]:
        axes = self._axes(trial)
        candidates: dict[Hashable, Params] = {}
        outcomes: dict[Hashable, list[Outcome]] = {}

        def costs(positions: Array) -> Array:
            generation = [
                {
                    name: axis(float(at))
                    for (name, axis), at in zip(axes.items(), position, strict=True)
                }
                for position in positions.clip(_MARGIN, 1 - _MARGIN)
            ]
            keys = [_key(candidate) for candidate in generation]
            new = {k: c for k, c in zip(keys, generation, strict=True) if k not in candidates}
            if new:
                candidates.update(new)
                outcomes.update(zip(new, trial.evaluate(list(new.values())), strict=True))
            means = score_table([outcomes[key] for key in keys], metric).mean(axis=1)
            return np.where(np.isnan(means), np.inf, -means)

        if axes:
            self._fly(costs, len(axes))
        else:
            costs(np.empty((1, 0)))
        return list(candidates.values()), list(outcomes.values())

    def _axes(self, trial: Trial) -> dict[str, Axis]:
        bounds = self.param_bounds
        if bounds is None:
            bounds = {name: _span(steps) for name, steps in ladders_for(trial, self.fixed).items()}
        if not isinstance(bounds, Mapping):
            raise ValueError(f"param_bounds must be a dict from names to bounds; got {bounds!r}.")
        return {name: _axis(self.estimator, name, given) for name, given in bounds.items()}

    def _fly(self, costs: Callable[[Array], Array], dimensions: int) -> None:
        """Minimise over the unit cube, asking for the costs of a whole generation at a time."""
        try:
            from pymoo.algorithms.soo.nonconvex.pso import PSO
            from pymoo.core.problem import Problem
            from pymoo.core.termination import NoTermination
        except ImportError:
            raise ImportError(
                'SwarmSearchCV needs the swarm extra: pip install ".[swarm]" or pip install pymoo.'
            ) from None

        if not isinstance(self.inertia, tuple | list) or len(self.inertia) != 2:
            raise ValueError(f"inertia must be an (initial, final) pair; got {self.inertia!r}.")
        initial, final = (non_negative("inertia", weight) for weight in self.inertia)
        moves = integer("n_generations", self.n_generations, least=1) - 1
        seed = self.random_state
        with redirect_stdout(io.StringIO()):  # pymoo prints a notice if it was not compiled
            swarm = PSO(
                pop_size=integer("n_particles", self.n_particles, least=2),
                c1=non_negative("cognitive", self.cognitive),
                c2=non_negative("social", self.social),
                max_velocity_rate=positive("max_velocity", self.max_velocity),
                adaptive=False,
                pertube_best=False,
                initial_velocity="zero",  # pymoo's random velocities all point upwards
                seed=None if seed is None else integer("random_state", seed, least=0),
            )
        swarm.setup(Problem(n_var=dimensions, xl=0.0, xu=1.0), termination=NoTermination())
        # The first generation is only scattered, so it uses no inertia.
        for inertia in (0.0, *np.linspace(initial, final, moves)):
            swarm.w = inertia
            particles = swarm.ask()
            particles.set("F", costs(particles.get("X"))[:, None])
            swarm.tell(infills=particles)


def _span(ladder: Ladder) -> tuple[float, float]:
    """A little beyond a grid's first scan. The whole reach is mostly plateaus and slow fits."""
    lowest = max(ladder.first[0] - _EXTRA_RUNGS, ladder.reach[0])
    highest = min(ladder.first[-1] + _EXTRA_RUNGS, ladder.reach[-1])
    return ladder.rung(lowest), ladder.rung(highest)


def _axis(estimator: Any, name: str, bounds: Any) -> Axis:
    if hasattr(bounds, "ppf"):
        return _quantiles(name, bounds)
    if isinstance(bounds, list | range | np.ndarray) and len(choices := list(bounds)):
        return lambda at: choices[int(at * len(choices))]
    is_pair = isinstance(bounds, tuple) and len(bounds) == 2 and all(map(is_number, bounds))
    if not is_pair or bounds[0] > bounds[1]:
        raise ValueError(
            f"The bounds of {name} must be a tuple (low, high) of finite numbers with low ≤ high, "
            f"a list of choices or a scipy.stats distribution; got {bounds!r}."
        )
    low, high = bounds
    is_wide = low > 0 and high / low >= 10

    def between(top: float, at: float) -> float:
        return float(low * (top / low) ** at if is_wide else low + at * (top - low))

    if all(isinstance(end, Integral) for end in bounds) and _takes_integers(estimator, name):
        return lambda at: int(between(high + 1, at) // 1)
    return lambda at: between(high, at)


def _quantiles(name: str, distribution: Any) -> Axis:
    try:
        is_valid = is_number(distribution.ppf(0.5))
    except TypeError:  # it was never given its shape
        is_valid = False
    if not is_valid:
        raise ValueError(f"The distribution of {name} has no median; check its arguments.")
    kind = int if isinstance(getattr(distribution, "dist", distribution), rv_discrete) else float
    return lambda at: kind(distribution.ppf(at))


def _takes_integers(estimator: Any, name: str) -> bool:
    """Ask the parameter's class. Its value says little, since people write C=1."""
    path, _, own_name = name.rpartition("__")
    owner = type(estimator.get_params().get(path) if path else estimator)
    # scikit-learn has no annotations, but lists what each parameter accepts.
    accepted = getattr(owner, "_parameter_constraints", {}).get(own_name)
    if isinstance(accepted, list):
        return any(getattr(option, "type", option) is Integral for option in accepted)
    parameter = inspect.signature(owner.__init__).parameters.get(own_name)
    if parameter is None:
        return False
    if parameter.annotation is parameter.empty:
        return isinstance(parameter.default, int)
    return set(re.findall(r"\b(?:int|float)\b", str(parameter.annotation))) == {"int"}


def _key(candidate: Params) -> tuple[Any, ...]:
    # Choices may be unhashable, or equal without meaning the same, as 1 and 1.0 can be.
    return tuple((type(v), v) if is_number(v) else id(v) for v in candidate.values())
