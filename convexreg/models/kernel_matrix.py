"""What a declared model gets as K in place of an array, which need not exist when K = LLᵀ."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from convexreg.gram import DenseGram, FactoredGram, Gram
from convexreg.linalg import Array

if TYPE_CHECKING:
    import cvxpy as cp

HALF = "factor.T@"  # starts the names of the new variables


class KernelMatrix(NDArrayOperatorsMixin):
    """`K @ x` and `quad_form(x, K)` use the Gram matrix as it is kept; other uses form the array.

    cvxpy would multiply L·(Lᵀx) out, so for a solver each Lᵀx becomes a variable of its own.
    """

    ndim = 2

    def __init__(self, gram: Gram, for_solver: bool = False) -> None:
        self.gram, self.for_solver, self.shape = gram, for_solver, (len(gram), len(gram))
        self.definitions: list[cp.Constraint] = []

    def __len__(self) -> int:
        return len(self.gram)

    @property
    def T(self) -> KernelMatrix:
        return self

    def __matmul__(self, other: Any) -> Any:
        import cvxpy as cp

        from convexreg.models.gram_atom import GramTimes

        if not isinstance(other, cp.Expression):
            return self.gram.times(np.asarray(other, float))
        if not other.is_affine():  # the DCP rules need the signs of the entries
            return np.asarray(self) @ other
        if not self.for_solver:
            return GramTimes(other, self.gram)
        if not isinstance(self.gram, FactoredGram):
            return self.gram.dense @ other
        half = self.gram.factor.T @ other
        named = cp.Variable(half.shape, f"{HALF}{len(self.definitions)}")
        self.definitions.append(named == half)
        return self.gram.factor @ named

    def completed(self, problem: cp.Problem) -> cp.Problem:
        """The problem, and the definitions of the new variables that it uses."""
        import cvxpy as cp

        used, needed = {variable.id for variable in problem.variables()}, []
        for definition in reversed(self.definitions):
            if definition.args[0].id in used:
                used.update(variable.id for variable in definition.variables())
                needed.append(definition)
        return cp.Problem(problem.objective, [*problem.constraints, *needed])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(read_only(self.gram.dense), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (np.asarray(x) if isinstance(x, KernelMatrix) else x for x in inputs)
        if any(isinstance(x, KernelMatrix) for x in options.get("out", ())):
            raise ValueError("K is read-only.")
        return getattr(ufunc, method)(*arrays, **options)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)


def quad_form(x: cp.Expression, K: Array | KernelMatrix) -> cp.Expression:
    """xᵀKx in cvxpy, for the K that a declared model gets; it must be positive semidefinite."""
    return as_gram(K).quadratic_form(x)


def as_gram(K: Array | KernelMatrix) -> Gram:
    return K.gram if isinstance(K, KernelMatrix) else DenseGram(K)


def read_only(values: Array) -> Array:
    """A view that is safe to share between both problems, and among a search's candidates."""
    view = values.view()
    view.flags.writeable = False
    return view
