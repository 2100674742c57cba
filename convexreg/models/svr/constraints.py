"""Prior knowledge about f, as linear inequalities on its values at some points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from convexreg.numerics.linalg import Array


@dataclass(frozen=True, eq=False)
class LinearConstraints:
    """matrix @ f(points) ≤ bound."""

    points: Array
    matrix: Array
    bound: Array

    @classmethod
    def of(cls, constraints: LinearConstraints | Callable[..., Any]) -> LinearConstraints:
        """Evaluate a function that takes f and returns affine cvxpy constraints."""
        import cvxpy as cp
        from sklearn.utils import check_array

        if isinstance(constraints, LinearConstraints):
            return constraints
        if not callable(constraints):
            raise ValueError(f"constraints must be a function of f, or None; got {constraints!r}.")
        calls: list[tuple[Array, cp.Variable]] = []

        def f(points: ArrayLike) -> cp.Variable:
            """A vector of f's values. A flat list of points is taken as one column."""
            checked = check_array(
                points, dtype=np.float64, ensure_2d=False, input_name="constraints"
            )
            calls.append(
                (
                    checked.reshape(len(checked), -1),
                    cp.Variable(len(checked), value=np.zeros(len(checked))),
                )
            )
            return calls[-1][1]

        stated = constraints(f)
        variables = [variable for _, variable in calls]
        lines = [
            line
            for one in (stated if isinstance(stated, list | tuple) else [stated])
            for line in _lines(one, variables)
        ]
        if not lines or len({points.shape[1] for points, _ in calls}) != 1:
            raise ValueError(
                "constraints must return at least one, on points with the same columns."
            )
        # One point must have one value, however many times f was asked for it.
        points, place = np.unique(
            np.vstack([points for points, _ in calls]), axis=0, return_inverse=True
        )
        stacked = np.vstack([matrix for matrix, _ in lines])
        matrix = np.zeros((len(points), len(stacked)))
        np.add.at(matrix, place.ravel(), stacked.T)
        bound = np.concatenate([bound for _, bound in lines])
        if not (np.isfinite(matrix).all() and (bound > -np.inf).all()):
            raise ValueError("constraints holds NaN or infinity.")
        return cls(points, matrix.T[bound < np.inf], bound[bound < np.inf])


def _lines(constraint: Any, variables: list[Any]) -> list[tuple[Array, Array]]:
    """A and b with A·values ≤ b; an equality gives two pairs."""
    from cvxpy import constraints as kinds

    signs = {
        kinds.Inequality: [1],
        kinds.NonNeg: [-1],
        kinds.Equality: [1, -1],
        kinds.Zero: [1, -1],
    }
    own = {variable.id for variable in variables}
    if type(constraint) not in signs or not constraint.expr.is_affine():
        raise ValueError(f"constraints must be affine in f, such as f(x) >= 0; got {constraint}.")
    if any(variable.id not in own for variable in constraint.variables()):
        raise ValueError("constraints may use only f's values, and no other cvxpy variable.")
    expression, slopes = constraint.expr, constraint.expr.grad
    blocks = []
    for variable in variables:
        slope = slopes.get(variable, np.zeros((variable.size, expression.size)))
        blocks.append(
            np.reshape(slope.toarray() if hasattr(slope, "toarray") else slope, (variable.size, -1))
        )
    matrix, offset = np.vstack(blocks).T, np.ravel(expression.value, order="F")
    return [(sign * matrix, -sign * offset) for sign in signs[type(constraint)]]
