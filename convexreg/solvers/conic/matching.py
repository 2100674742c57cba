"""Find in a conic form the problems for which SVR and twin SVR have faster methods.

Each function F = Ka + b must stand alone. Its rows are squares of F − target, and inequalities
±F + slack + ε ≥ limit, where each slack has a cost and one ε may serve them all. As in Huber's
loss, each row's F may also give way by an amount q, at the cost of its square.
"""

from typing import NamedTuple

import numpy as np

from convexreg.losses.ramps import Ramps
from convexreg.models.declared.conic_form import ConicForm, Product
from convexreg.models.declared.kernel_matrix import KernelMatrix
from convexreg.numerics.linalg import Array, Indices


class Lines(NamedTuple):
    """Rows of the form that are `slope`·(F[at] − level), apart from any slack and ε."""

    rows: Indices
    at: Indices
    slope: Array
    level: Array

    def picked(self, chosen: Array) -> Lines:
        return Lines(*(part[chosen] for part in self))


class Match(NamedTuple):
    product: Product
    bias: int
    squares: Lines
    """None at all, or one for each entry of F, in order."""
    hinges: Lines
    slacks: Indices
    """Each hinge's column, and then its coefficient there."""
    slack_entries: Array
    tube: int | None
    widths: Array
    """How far a unit of ε moves each hinge."""
    gives: Indices
    """None at all, or each hinge's column of q, and then its coefficient there."""
    give_entries: Array

    def ramps(self, form: ConicForm, target: Array) -> Ramps:
        """The hinges' cost, as a loss of target − F."""
        _, at, slope, level = self.hinges
        rate, ridge = np.abs(slope) / self.slack_entries, form.ridge[self.slacks]
        cap = np.where(ridge > 0, np.inf, form.c[self.slacks] * rate)
        softness = np.where(ridge > 0, 1 / (np.where(ridge > 0, ridge, 1) * rate**2), 0.0)
        if len(self.gives):
            softness = (self.give_entries / slope) ** 2 / form.ridge[self.gives]
        return Ramps(at, np.sign(slope), np.sign(slope) * (target[at] - level), cap, softness)


def matches(form: ConicForm) -> list[Match] | None:
    """One for each function, if together they are the whole problem."""
    plain = all(block.cones.kind in ("nonneg", "square") for block in form.blocks)
    if not (plain and form.products):
        return None
    uses = np.bincount(form.rows.columns, minlength=form.columns)
    found = [_match(form, one, uses) for one in form.products]
    whole = [one for one in found if one is not None]
    if len(whole) < len(found) or form.c[uses == 0].any():
        return None
    covered = sum(len(one.squares.rows) + len(one.hinges.rows) for one in whole)
    return whole if covered == form.rows.size else None


def _match(form: ConicForm, one: Product, uses: Indices) -> Match | None:
    output, (rows, columns, entries, offset) = one.output, form.rows
    if output is None or one.norm is not None or not isinstance(one.matrix, KernelMatrix):
        return None
    on_output = (columns >= output[0]) & (columns <= output[-1])
    own, slope = rows[on_output], entries[on_output]
    if len(own) <= 2 or form.c[output].any() or not (np.diff(own) > 0).all():
        return None
    lines = Lines(own, columns[on_output] - output[0], slope, -offset[own] / slope)
    is_square = form.softness[own] > 0
    squares, hinges = lines.picked(is_square), lines.picked(~is_square)

    # The other entries of those rows: an intercept, perhaps ε, and in each hinge a slack and any q.
    inside = np.zeros(form.rows.size, bool)
    inside[own] = True
    rest = inside[rows] & ~on_output
    rows, columns, entries = rows[rest], columns[rest], entries[rest]
    is_free, is_own = ~form.nonneg[columns], uses[columns] <= 2
    is_bias, is_give, is_slack = is_free & ~is_own, is_free & is_own, ~is_free & is_own
    is_tube, tube = ~is_free & ~is_own, None
    bias = _shared_column(columns[is_bias], uses, len(own))
    if bias is None or form.c[bias] or not np.array_equal(entries[is_bias], slope):
        return None
    widths = np.zeros(len(hinges.rows))
    if is_tube.any():
        tube = _shared_column(columns[is_tube], uses, len(widths))
        if tube is None or not np.array_equal(rows[is_tube], hinges.rows):
            return None
        widths = entries[is_tube] / np.abs(hinges.slope)
        if form.ridge[tube] or form.c[tube] <= 0 or widths.min() <= 0:
            return None
    if not len(hinges.rows) or not np.array_equal(rows[is_slack], hinges.rows):
        return None
    if is_give.any() and not np.array_equal(rows[is_give], hinges.rows):
        return None
    slacks, gives = ((columns[kind], entries[kind]) for kind in (is_slack, is_give))
    found = Match(one, bias, squares, hinges, *slacks, tube, widths, *gives)
    return found if _are_ramps(form, found, uses) and _has_a_method(form, found, uses) else None


def _shared_column(columns: Indices, uses: Indices, count: int) -> int | None:
    """The one column that these are, if it is in so many rows and in no others."""
    same = len(columns) == count and (columns == columns[0]).all() and uses[columns[0]] == count
    return int(columns[0]) if same else None


def _are_ramps(form: ConicForm, found: Match, uses: Indices) -> bool:
    slacks, gives = found.slacks, found.gives
    linear, squared = form.c[slacks], form.ridge[slacks]
    one_cost = (linear >= 0) & ((linear > 0) != (squared > 0))
    if not (one_cost & (found.slack_entries > 0)).all() or _pairs(found, slacks, uses) is None:
        return False
    if not len(gives):
        return True
    pairs, moves = _pairs(found, gives, uses), found.give_entries / found.hinges.slope
    in_products = np.isin(gives, np.concatenate([one.argument.columns for one in form.products]))
    only_squared = (form.ridge[gives] > 0) & (form.c[gives] == 0) & ~in_products
    alike = pairs is not None and np.array_equal(*moves[pairs])
    return bool(alike and only_squared.all() and not squared.any())


def _pairs(found: Match, columns: Indices, uses: Indices) -> Indices | None:
    """The hinges that share one of these columns, as two rows; None unless each acts as if alone.

    They do if they are on one row of the data, and never both bind.
    """
    (_, at, slope, level), shared = found.hinges, np.flatnonzero(uses[columns] == 2)
    if len(shared) % 2:
        return None
    first, second = pairs = shared[np.argsort(columns[shared], kind="stable")].reshape(-1, 2).T
    paired = (columns[first] == columns[second]) & (at[first] == at[second])
    apart = (slope[first] * slope[second] < 0) & (
        slope[first] * (level[second] - level[first]) >= 0
    )
    return pairs if (paired & apart).all() else None


def _has_a_method(form: ConicForm, found: Match, uses: Indices) -> bool:
    one, at = found.product, found.squares.at
    if not len(at):  # SVR
        return one.is_function and one.penalty > 0 and not form.ridge[found.bias]
    if not np.array_equal(at, np.arange(one.argument.size)):
        return False
    if one.is_function:
        return one.penalty > 0
    own, others = one.argument.columns, [p.argument.columns for p in form.products if p is not one]
    alone = not (
        uses[own].any()
        or form.nonneg[own].any()
        or np.isin(own, np.concatenate([[], *others])).any()
    )
    ridged = one.argument.is_diagonal() and not one.argument.offset.any() and form.ridge[own].all()
    return bool(alone and ridged and not one.is_penalised)
