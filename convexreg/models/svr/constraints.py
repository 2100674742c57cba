"""Prior knowledge about f, as linear inequalities on its values at some points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from convexreg.numerics.linalg import Array
from convexreg.numerics.rows import is_clean

if TYPE_CHECKING:
    from convexreg.models.declared.affine import Affine


@dataclass(frozen=True, eq=False)
class LinearConstraints:
    """matrix @ f(points) ≤ bound."""

    points: Array
    matrix: Array
    bound: Array

    @classmethod
    def of(cls, constraints: LinearConstraints | Callable[..., Any]) -> LinearConstraints:
        """Evaluate a function that takes f and returns affine cvxpy constraints."""
        if isinstance(constraints, LinearConstraints):
            return constraints
        import cvxpy as cp
        from sklearn.utils import check_array

        from convexreg.models.declared.affine import Affine

        if not callable(constraints):
            raise ValueError(f"constraints must be a function of f, or None; got {constraints!r}.")
        calls: list[tuple[Array, cp.Variable]] = []

        def f(points: ArrayLike) -> cp.Variable:
            """A vector of f's values. A flat list of points is taken as one column."""
            checked = (
                points
                if is_clean(points, 2)
                else check_array(
                    points, dtype=np.float64, ensure_2d=False, input_name="constraints"
                )
            )
            calls.append((checked.reshape(len(checked), -1), cp.Variable(len(checked))))
            return calls[-1][1]

        stated = constraints(f)
        stated = stated if isinstance(stated, list | tuple) else [stated]
        variables = [variable for _, variable in calls]
        lines = Affine.stacked([line for one in stated for line in _lines(one, variables)])
        if not stated or len({points.shape[1] for points, _ in calls}) != 1:
            raise ValueError(
                "constraints must return at least one, on points with the same columns."
            )
        # One point must have one value, however many times f was asked for it.
        points, place = np.unique(
            np.vstack([points for points, _ in calls]), axis=0, return_inverse=True
        )
        matrix, bound = np.zeros((lines.size, len(points))), -lines.offset
        np.add.at(matrix, (lines.rows, place.ravel()[lines.columns]), lines.entries)
        if not (np.isfinite(matrix).all() and (bound > -np.inf).all()):
            raise ValueError("constraints holds NaN or infinity.")
        return cls(points, matrix[bound < np.inf], bound[bound < np.inf])


def _lines(constraint: Any, variables: list[Any]) -> list[Affine]:
    """Maps of the variables' entries that must not be positive; an equality gives two."""
    from cvxpy import constraints as kinds

    from convexreg.models.declared.affine import Affine, as_numbers

    signs = {
        kinds.Inequality: [1],
        kinds.NonNeg: [-1],
        kinds.Equality: [1, -1],
        kinds.Zero: [1, -1],
    }
    starts = np.cumsum([0, *(variable.size for variable in variables)])
    first = {variable.id: start for variable, start in zip(variables, starts, strict=False)}
    if type(constraint) not in signs or not constraint.expr.is_affine():
        raise ValueError(f"constraints must be affine in f, such as f(x) >= 0; got {constraint}.")
    if any(variable.id not in first for variable in constraint.variables()):
        raise ValueError("constraints may use only f's values, and no other cvxpy variable.")

    def numbers(node: Any) -> Affine:
        if node.is_constant():
            return Affine.constant(node.value)
        if node.args:
            return as_numbers(node, numbers)
        return Affine.of_columns(first[node.id] + np.arange(node.size))

    return [numbers(constraint.expr).scaled(sign) for sign in signs[type(constraint)]]
