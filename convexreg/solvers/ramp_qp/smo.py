"""Sequential minimal optimisation for the ramp QP with Σβ = 0, compiled.

Pairs are chosen by the second-order rule of Fan, Chen and Lin, "Working set selection using second
order information for training support vector machines". The search runs over rows, not ramps: a
row offers its cheapest way to raise β and its best way to lower it, whatever the loss.

`slots[i]` lists the ramps of row i, padded with −1.
"""

from typing import Any, NamedTuple

import numpy as np

from convexreg.numerics import thresholds
from convexreg.numerics.argmax import index_mask, index_of, maximum, with_index
from convexreg.numerics.jit import compiled
from convexreg.numerics.linalg import Array, Indices

BLOCKED = 1e300  # the price of a move that no ramp allows; infinity cannot carry an index


RAISE, LOWER, CURVATURE = 0, 1, 2


class Offers(NamedTuple):
    prices: Array
    """By RAISE and LOWER, the residuals beyond which a row's β should move; and the CURVATURE."""
    ramps: Indices
    """By RAISE and LOWER, the ramp that would move."""

    @classmethod
    def blank(cls, rows: int) -> Offers:
        return cls(np.zeros((3, rows)), np.zeros((2, rows), np.intp))

    def of_rows(self, rows: Indices) -> Offers:
        return Offers(self.prices.take(rows, axis=1), self.ramps.take(rows, axis=1))

    def keenness(self, residual: Array) -> tuple[Array, Array]:
        """How much each row would gain by raising its β, and by lowering it."""
        return residual - self.prices[RAISE], self.prices[LOWER] - residual


def run(gram: Array, state: tuple[Any, ...], slack: float, limit: int) -> tuple[int, bool]:
    """`exchange`, in calls short enough to interrupt."""
    steps, settled = 0, False
    while steps < limit and not settled:
        allowed = min(limit - steps, thresholds.SMO_WORK_PER_CALL // len(gram))
        taken, settled = exchange(gram, *state, slack, allowed)
        steps += taken
    return steps, settled


@compiled(nogil=True)
def quote(
    offers: Array,
    chosen: Indices,
    first: int,
    last: int,
    slots: Indices,
    sign: Array,
    start: Array,
    cap: Array,
    softness: Array,
    alpha: Array,
) -> None:
    """Write the offers of rows first to last − 1."""
    for i in range(first, last):
        offers[RAISE, i], offers[LOWER, i] = BLOCKED, -BLOCKED
        for k in range(slots.shape[1]):
            j = slots[i, k]
            if j >= 0:
                price = sign[j] * (start[j] + softness[j] * alpha[j])
                # A ramp that can shrink wins a tie, or a row would push both ways at once.
                can_grow, can_shrink = alpha[j] < cap[j], alpha[j] > 0.0
                best = offers[RAISE, i]
                if (can_grow and price < best) if sign[j] > 0 else (can_shrink and price <= best):
                    offers[RAISE, i], chosen[RAISE, i] = price, j
                best = offers[LOWER, i]
                if (can_shrink and price >= best) if sign[j] > 0 else (can_grow and price > best):
                    offers[LOWER, i], chosen[LOWER, i] = price, j
                    offers[CURVATURE, i] = softness[j]


@compiled(nogil=True, fastmath={"contract", "nsz", "nnan", "reassoc"}, error_model="numpy")
def exchange(
    gram: Array,
    diagonal: Array,
    residual: Array,
    offers: Array,
    chosen: Indices,
    slots: Indices,
    sign: Array,
    start: Array,
    cap: Array,
    softness: Array,
    alpha: Array,
    slack: float,
    limit: int,
) -> tuple[int, bool]:
    """Improve α and the residuals in place, until no pair disagrees by more than slack.

    Returns the steps taken, and whether that point was reached within the limit.
    """
    above, below, bend = offers[RAISE], offers[LOWER], offers[CURVATURE]
    highest, deepest = (residual - above).max(), (below - residual).max()
    unit = highest + deepest
    if not unit > slack:
        return 0, True
    # The loops run in the matrix's precision. They measure from the bias, in units of the present
    # violation, so that single precision has its digits and its range where the choice is made.
    number, size, shift = gram.dtype.type, len(residual), (highest - deepest) / 2
    jitter, far = (1e-13, 1e200) if gram.itemsize == 8 else (1e-6, 1e30)
    work = np.empty((3, size), gram.dtype)
    rising, falling, curvature = work[RAISE], work[LOWER], work[CURVATURE]
    for i in range(size):
        _enter(work, offers, i, residual[i] - shift, diagonal[i], unit, far)
    first = second = gram[0]
    moved, mask, steps = number(0), index_mask(size), 0
    while True:
        keenest = opposed = number(-2 * far)
        for i in range(size):  # apply the last step
            change = moved * (first[i] - second[i])
            rising[i] -= change
            falling[i] += change
            keenest = maximum(keenest, with_index(rising[i], i, mask))
            opposed = maximum(opposed, falling[i])
        up = index_of(keenest, mask)
        keenest = rising[up]
        settled = keenest + opposed <= slack / unit
        if settled or steps == limit:
            break

        raised, first = chosen[RAISE, up], gram[up]
        own = diagonal[up] * (1.0 + jitter) + softness[raised] + 1e-150
        best, rough_own = number(0), number(min(own, far))
        flattest = number(jitter) * rough_own  # rounding can cancel a row's distance from itself
        for i in range(size):
            gain = maximum(keenest + falling[i], number(0))
            gain *= gain / maximum(rough_own + curvature[i] - number(2) * first[i], flattest)
            best = maximum(best, with_index(gain + number(1 / far), i, mask))
        down = index_of(best, mask)
        lowered, second = chosen[LOWER, down], gram[down]

        step = unit * (np.float64(keenest) + falling[down])
        if not step > 0.0:
            steps = limit
            break
        step /= abs(own + diagonal[down] + bend[down] - 2.0 * first[down])
        # The bound that each of the two multipliers is heading for.
        top = cap[raised] if sign[raised] > 0 else 0.0
        bottom = 0.0 if sign[lowered] > 0 else cap[lowered]
        headroom, legroom = abs(top - alpha[raised]), abs(bottom - alpha[lowered])
        step = step if step < headroom else headroom
        step = step if step < legroom else legroom
        alpha[raised] = top if step == headroom else alpha[raised] + sign[raised] * step
        alpha[lowered] = bottom if step == legroom else alpha[lowered] - sign[lowered] * step
        moved, steps = number(step / unit), steps + 1
        pair = (up, above[up] + unit * keenest), (down, below[down] - unit * falling[down])
        for i, level in pair:
            quote(offers, chosen, i, i + 1, slots, sign, start, cap, softness, alpha)
            _enter(work, offers, i, level, diagonal[i], unit, far)
    for i in range(size):
        if max(rising[i], falling[i]) > -far / 2:
            level = (
                above[i] + unit * rising[i]
                if rising[i] > falling[i]
                else below[i] - unit * falling[i]
            )
            residual[i] = shift + level
    return steps, settled


@compiled(forceinline=True, error_model="numpy")
def _enter(
    work: Array, offers: Array, i: int, residual: float, diagonal: float, unit: float, far: float
) -> None:
    """Write row i's keenness to rise and to fall, and its curvature, each within ±far."""
    work[RAISE, i] = max((residual - offers[RAISE, i]) / unit, -far)
    work[LOWER, i] = max((offers[LOWER, i] - residual) / unit, -far)
    work[CURVATURE, i] = min(diagonal + offers[CURVATURE, i], far)
