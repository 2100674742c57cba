"""What every fit keeps of the proof that it is optimal. `solvers.certify` makes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Certificate:
    """How near a fit is to the optimum of its problem, recomputed from the data.

    A bounded loss has no dual, so `dual` is −∞, `gap` is ∞ and `optimal` is False. `iterations`
    then counts the convex steps, and `method` is that of the last one.
    """

    primal: float
    """The objective at the returned coefficients."""
    dual: float
    """A lower bound on the objective of any coefficients."""
    gap: float
    """Their difference, relative to the primal less what gross outliers add to any fit."""
    violation: float
    """How far the point is from meeting its constraints."""
    optimal: bool
    """Whether gap and violation are both within the tolerance."""
    solver: str = "given"
    """The solver that found the fit."""
    iterations: int = 0
    """How many iterations it took."""
    seconds: float = 0.0
    """How long it took."""
    bound: str = "recomputed"
    """The source of `dual`: "recomputed" from the data, or "none" for a bounded loss. A model file
    from before release 0.4 may hold "solver", for a solver's own claim."""
    approximation_error: float = 0.0
    """With `rank`, the share of the kernel that the certified problem leaves out."""
    method: str = ""
    """The native method that answered, or the problem that a cvxpy solver was given."""
    stationarity: float | None = None
    """With a bounded loss, the gap of the convex problem that touches the objective at the fit."""
    stationary: bool = False
    """Whether that and the violation are within the tolerance. A better fit may lie elsewhere."""
    objectives: tuple[float, ...] = ()
    """With a bounded loss, the objective at the convex start and after each step."""

    @property
    def error(self) -> float:
        """The larger of the violation and the gap, or with a bounded loss the stationarity."""
        return max(self.gap if self.stationarity is None else self.stationarity, self.violation)
