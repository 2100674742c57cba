"""The one reading of a declared problem, from which its dual, solver and derivation follow.

It does what a paper does first: each term that is not smooth gets a slack, and each constraint a
multiplier. What is left is affine. Squares and the terms in K stand in it as variables of their
own, with a record of what each one means.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.elementwise.huber import HuberAtom
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints import Inequality
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS
from cvxpy.transforms.partial_optimize import PartialProblem

from convexreg.kernels.gram import DenseGram
from convexreg.models.declared import shapes
from convexreg.models.declared.kernel_matrix import KernelMatrix, KernelNorm, kernel_in
from convexreg.numerics import thresholds

_SPREADING = AddExpression, Promote, broadcast_to


class Term(NamedTuple):
    """`value` stands for `kind` of `argument`.

    The kinds are "square", entry by entry, and "product", "quad_form" and "norm" with `matrix`.
    Squares and quadratic forms occur only in the objective. So does "function", which comes only on
    request, and has the cvxpy atom in place of a matrix.
    """

    kind: str
    value: cp.Variable
    argument: cp.Expression
    matrix: Any = None


class Condition(NamedTuple):
    """A cvxpy constraint on affine expressions."""

    constraint: cp.Constraint
    source: Any
    """The user's constraint, atom or variable that it comes from."""
    multiplier: str = ""
    """Its name. The bound ξ ≥ 0 of a slack has none."""


@dataclass(frozen=True)
class SlackForm:
    """Minimise `objective` subject to `conditions`, where `terms` define some variables."""

    objective: cp.Expression
    conditions: list[Condition]
    terms: list[Term]
    variables: list[cp.Variable]
    """The declaration's own, without the slacks."""


def slack_form(problem: cp.Problem, whole: Callable[[Any], bool] | None = None) -> SlackForm:
    """A maximisation is read as the minimisation of its negative.

    `whole` picks functions of single entries in the objective that are to stay as they are. With
    it, a sparse quadratic form stays whole too.
    """
    variables = problem.variables()
    reader = _Reader(taken={c.label for c in problem.constraints} | {v.name() for v in variables})
    reader.whole = whole
    reader.nonneg = {
        v.id for c in problem.constraints if (v := shapes.bounded_below(c)) is not None
    }
    cost = problem.objective.expr
    objective = reader.affine(cost if isinstance(problem.objective, cp.Minimize) else -cost, True)
    for constraint in problem.constraints:
        reader.constrain(constraint, constraint, constraint.label)
    return SlackForm(objective, reader.conditions, reader.terms, variables)


@dataclass
class _Reader:
    taken: set[Any]
    whole: Callable[[Any], bool] | None = None
    nonneg: set[int] = field(default_factory=set)
    """The variables that a constraint keeps from being negative."""
    conditions: list[Condition] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    matrices: dict[KernelMatrix, KernelMatrix] = field(default_factory=dict)
    _values: dict[tuple[KernelMatrix, int], cp.Variable] = field(default_factory=dict)
    _done: dict[tuple[int, bool], tuple[Any, cp.Expression]] = field(default_factory=dict)

    def affine(self, node: Any, in_objective: bool = False) -> cp.Expression:
        """The node's affine stand-in. `in_objective` says that only sums and factors lie above."""
        if node.is_constant():
            return node
        key = id(node), in_objective and not node.is_affine()
        if key not in self._done:
            self._done[key] = (
                node,
                self._read(node, key[1]),
            )  # holding the node keeps its id its own
        return self._done[key][1]

    def _read(self, node: Any, in_objective: bool) -> cp.Expression:
        if isinstance(node, cp.Variable):
            for constraint in shapes.attribute_constraints(node):
                self._add(constraint, node, self._fresh("eta"))
            return node
        if isinstance(node, MulExpression) and (product := self._product(node)) is not None:
            return product
        if isinstance(node, AffAtom) and type(node) not in CANON_METHODS:
            parts = [self.affine(part, in_objective) for part in node.args]
            if isinstance(node, _SPREADING) and not in_objective:
                parts = [self._shared(part, node) for part in parts]
            return (
                node
                if all(a is b for a, b in zip(parts, node.args, strict=True))
                else node.copy(parts)
            )
        if in_objective and self.whole and self.whole(node):
            return self._function(node)
        for rule in self._kink, self._quadratic, self._by_cvxpy:
            if (found := rule(node, in_objective)) is not None:
                return found
        raise ValueError(f"convexreg cannot read the term {shapes.shown(node)}.")

    def _shared(self, part: cp.Expression, node: Any) -> cp.Expression:
        """A mean that every row uses gets a variable, or each row would hold all its terms."""
        if node.size <= thresholds.MOST_SPARSE_COLUMNS * part.size or not shapes.is_summary(part):
            return part
        value = cp.Variable(part.shape, name=self._fresh("m"))
        self._add(value == part, node, self._fresh("beta"))
        return value

    # Kinks

    def _kink(self, node: Any, in_objective: bool) -> cp.Expression | None:
        if isinstance(node, cp.abs):
            return self._outside_tube(self.affine(node.args[0]), None, node)
        if isinstance(node, cp.norm1):
            sizes = self._outside_tube(self.affine(node.args[0]), None, node)
            return cp.sum(sizes, axis=node.axis, keepdims=node.keepdims)
        if isinstance(node, HuberAtom):
            # cvxpy's huber is the least of q² + 2M·|x − q|, twice the textbook function.
            q = cp.Variable(node.shape, name=self._fresh("q"))
            if (hinge := shapes.positive_part(node.args[0])) and hinge[0] > 0:
                rest = self._slack(hinge[1], node, q)
            else:
                rest = self._outside_tube(self.affine(node.args[0]) - q, None, node)
            return self.affine(cp.square(q), in_objective) + 2 * node.M * rest
        if (hinge := shapes.positive_part(node)) is not None:
            sign, argument = hinge
            return self._slack(argument, node) if sign > 0 else -self._slack(-argument, node)
        return None

    def _slack(self, excess: cp.Expression, source: Any, q: Any = None) -> cp.Expression:
        """For max(excess, 0), with any q taken from the residual in it."""
        if tube := shapes.beyond_tube(excess):
            residual, width = self.affine(tube[0]), self.affine(tube[1])
            if width.is_nonneg() or getattr(width, "id", None) in self.nonneg:
                return self._outside_tube(residual if q is None else residual - q, width, source)
        xi = self._new_slack(self._fresh("xi"), source)
        self.constrain((excess if q is None else excess - q) <= xi, source)
        return xi

    def _outside_tube(self, residual: cp.Expression, width: Any, source: Any) -> cp.Expression:
        """ξ + ξ* for max(|residual| − width, 0); at most one of the two is positive."""
        xi, alpha, slacks = self._fresh("xi"), self._fresh("alpha"), []
        for side, star in (residual, ""), (-residual, "_star"):
            slacks.append(slack := self._new_slack(xi + star, source))
            self._add(side <= (slack if width is None else width + slack), source, alpha + star)
        return slacks[0] + slacks[1]

    def _new_slack(self, name: str, source: Any) -> cp.Variable:
        shape = source.args[0].shape if isinstance(source, cp.norm1) else source.shape
        slack = cp.Variable(shape, name=name, nonneg=True)
        self._done[id(slack), False] = slack, slack
        self._add(cp.NonNeg(slack), source)
        return slack

    # Squares, and the terms in K

    def _quadratic(self, node: Any, in_objective: bool) -> cp.Expression | None:
        if isinstance(node, KernelNorm):
            return self._term("norm", (), node.args[0], self._kernel(node.args[1]))
        if isinstance(node, QuadForm):
            return self._quad_form(node, in_objective)
        if not in_objective:
            return None
        if isinstance(node, Power) and node.p_used == 2:
            return self._term("square", node.shape, node.args[0])
        if isinstance(node, cp.quad_over_lin) and node.args[1].is_constant():
            squares = self._term("square", node.args[0].shape, node.args[0])
            return cp.sum(squares, axis=node.axis, keepdims=node.keepdims) / node.args[1]
        return None

    def _quad_form(self, node: Any, in_objective: bool) -> cp.Expression:
        x, matrix = node.args
        x = x if x.ndim == 1 else cp.vec(x, order="F")
        if not node.is_convex():
            return -self._quad_form(QuadForm(x, cp.psd_wrap(-matrix.value)), in_objective)
        may_split = kernel_in(matrix) is None and self.whole is None
        if may_split and (root := shapes.sparse_root(matrix.value)) is not None:
            total = self.affine(cp.sum_squares(root @ x), in_objective)
        elif in_objective:
            total = self._term("quad_form", (), x, self._kernel(matrix))
        else:
            total = self.affine(cp.square(KernelNorm(x, self._kernel(matrix))))
        return total if total.shape == node.shape else cp.reshape(total, node.shape, order="F")

    def _product(self, node: Any) -> cp.Expression | None:
        """For K, or any large dense matrix, times an expression on either side."""
        if type(node) is not MulExpression:
            return None
        left = node.args[0].is_constant()
        constant, x = node.args if left else node.args[::-1]
        if kernel_in(constant) is not None:
            matrix = self._kernel(constant)
        elif x.ndim == 1 and (some := self._rows_of_kernel(constant, left, x)) is not None:
            return some
        else:
            if constant.ndim != 2 or min(constant.shape) <= thresholds.MOST_SPARSE_COLUMNS:
                return None
            value = constant.value
            if scipy.sparse.issparse(value) or np.count_nonzero(value) < value.size / 4:
                return None
            symmetric = np.array_equal(value, value.T)
            matrix = self._kernel(constant) if symmetric else value if left else value.T
        if left or x.ndim == 1:
            return self._term("product", node.shape, x, matrix)
        return self._term("product", node.shape[::-1], x.T, matrix).T

    def _rows_of_kernel(self, constant: Any, left: bool, x: Any) -> cp.Expression | None:
        """K[i] @ x is read as (K @ x)[i], so that it is seen to be a value of the same function."""
        lines = constant.value
        for K in dict.fromkeys(self.matrices.values()):
            if (
                isinstance(lines, np.ndarray)
                and (rows := K.rows_like(lines if left else lines.T)) is not None
            ):
                if (K, id(x)) not in self._values:
                    self._values[K, id(x)] = self._term("product", x.shape, x, K)
                return self._values[K, id(x)][rows]
        return None

    def _kernel(self, constant: Any) -> KernelMatrix:
        """One object for equal matrices, so that Kw and wᵀKw are seen to belong together."""
        if (K := kernel_in(constant)) is None:
            value = constant.value
            K = KernelMatrix(DenseGram(value.toarray() if hasattr(value, "toarray") else value))
        if K not in self.matrices:  # asked once, as the answer changes when a matrix gets formed
            copied = (known for known in self.matrices.values() if shapes.same_entries(known, K))
            self.matrices[K] = next(copied, K)
        return self.matrices[K]

    def _term(self, kind: str, shape: Any, argument: Any, matrix: Any = None) -> cp.Variable:
        value = cp.Variable(shape, nonneg=kind != "product")
        self._done[id(value), False] = value, value
        self.terms.append(Term(kind, value, self.affine(argument), matrix))
        return value

    # Everything else

    def _function(self, node: Any) -> cp.Expression:
        value = self._term("function", node.shape, node.args[0], node)
        # Its usual reading is made and dropped, so that later multipliers keep their names.
        conditions, terms = len(self.conditions), len(self.terms)
        _ = self._kink(node, True) is None and self._by_cvxpy(node, True)
        del self.conditions[conditions:], self.terms[terms:]
        return value

    def _by_cvxpy(self, node: Any, in_objective: bool) -> cp.Expression | None:
        """cvxpy's own conic form of the atom."""
        if isinstance(node, PartialProblem):
            value, constraints = node.args[0].objective.expr, node.args[0].constraints
        elif type(node) in CANON_METHODS:
            parts = [self.affine(part) for part in node.args]
            value, constraints = CANON_METHODS[type(node)](node.copy(parts), parts)
        else:
            return None
        for constraint in constraints:
            self.constrain(constraint, node)
        value = self.affine(cp.Expression.cast(value))
        return value if value.shape == node.shape else cp.reshape(value, node.shape, order="F")

    def constrain(self, constraint: Any, source: Any, name: str | None = None) -> None:
        if isinstance(constraint, Inequality):
            left, right = constraint.args
            tube = (left.args[0], 0) if isinstance(left, cp.abs) else shapes.beyond_tube(left)
            if tube:
                residual, name = self.affine(tube[0]), name or self._fresh("alpha")
                room = self.affine(right if isinstance(left, cp.abs) else tube[1] + right)
                self._add(residual <= room, source, name)
                self._add(-residual <= room, source, f"{name}_star")
                return
        parts = [self.affine(part) for part in constraint.args]
        name = name or self._fresh(shapes.multiplier_letter(constraint))
        self._add(constraint.copy(parts), source, name)

    def _add(self, constraint: cp.Constraint, source: Any, multiplier: str = "") -> None:
        self.conditions.append(Condition(constraint, source, multiplier))

    def _fresh(self, letter: str) -> str:
        return shapes.fresh_name(letter, self.taken)
