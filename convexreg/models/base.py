"""What the harness needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from numpy.typing import ArrayLike

from convexreg.kernels import Kernel
from convexreg.numerics.linalg import Array
from convexreg.numerics.rows import Rows

if TYPE_CHECKING:
    import cvxpy as cp

    from convexreg.kernels.nystrom import Landmarks


class Bounds(NamedTuple):
    """The optimal value lies between dual and primal, if the violation is zero."""

    primal: float
    dual: float
    violation: float = 0.0
    sharper_gap: float = 0.0
    """The relative gap without what gross outliers add, if the model measures that itself."""


class Predictor(Protocol):
    def predict(self, X: ArrayLike) -> Array: ...


class Model[Point](ABC):
    """One optimisation problem, frozen on its data. A point holds primal and dual variables."""

    negligible: ClassVar[float] = 1e-9
    """An optimum below this share of the best constant model's objective counts as zero."""

    @abstractmethod
    def primal(self) -> cp.Problem:
        """The minimisation, with named variables."""

    @abstractmethod
    def dual(self) -> cp.Problem:
        """The maximisation with the same optimal value."""

    @abstractmethod
    def read(self, solved: cp.Problem) -> Point:
        """The point in a solved primal or dual."""

    @abstractmethod
    def bounds(self, point: Point) -> Bounds:
        """Both objectives, recomputed from the data after making the dual variables feasible."""

    @abstractmethod
    def predictor(self, point: Point) -> Predictor: ...

    @abstractmethod
    def constant_objective(self) -> float:
        """The objective of the best constant model: the yardstick for an optimum near zero."""

    @property
    @abstractmethod
    def size(self) -> int:
        """Roughly how many non-zero coefficients the cvxpy problems have."""

    @property
    def landmarks(self) -> Landmarks | None:
        """The rows on which the kernel is approximated, if it is."""
        return None

    @property
    def advice(self) -> str:
        """What to do if no solver reaches the optimum."""
        return "Try another solver, or a larger tol."

    def problems(self, form: str) -> list[cp.Problem]:
        """What a cvxpy solver must solve for this form, in the order in which `read` takes them."""
        return [self.primal() if form == "primal" else self.dual()]

    def sparser(self, point: Point) -> Point:
        """The point with exact zeros where an interior point method leaves tiny values."""
        return point

    def standardised(self) -> tuple[Model[Point], Callable[[Point], Point]]:
        """An equivalent model with data near 1, and the map from its points to this model's."""
        return self, lambda point: point

    def winsorised(self, around: Point | None = None, widening: float = 1.0) -> Self:
        """The model with gross outliers moved in, as far as their loss stays linear; or itself.

        Near the point, or near a constant without one, the two objectives then differ by what the
        outliers add whatever the fit. They have the same points. `widening` scales how near.
        """
        return self


def kernel_advice(rows: Rows, kernel: Kernel) -> str:
    largest = kernel.diagonal(rows.X, rows.points).max()
    if largest > 1e6:  # beside such values, rounding takes the digits that a gap of 1e-6 needs
        return f"The kernel's values reach {largest:.0e}. Scale the columns of X."
    return "Regularise more (a smaller C), or try another solver."


def labelled(**constraints: cp.Constraint) -> list[cp.Constraint]:
    """Constraints under the names of their multipliers."""
    return [constraint.set_label(name) for name, constraint in constraints.items()]


def values_in(solved: cp.Problem) -> dict[str, Any]:
    """The variables and the labelled constraints' multipliers, by name.

    The primal's multipliers are the dual's variables and the reverse, so either gives a point.
    """
    multipliers = {c.label: c.dual_value for c in solved.constraints if c.label}
    return multipliers | {name: variable.value for name, variable in solved.var_dict.items()}
