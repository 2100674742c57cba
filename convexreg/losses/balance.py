"""The shift of the residuals at which some ramps balance, compiled."""

from convexreg.numerics.jit import compiled
from convexreg.numerics.linalg import Array


@compiled(nogil=True, fastmath={"reassoc", "nsz"})
def balance_point(
    hinge: Array, sign: Array, stiffness: Array, cap: Array, lowest: float, highest: float
) -> float:
    """Bisect for both ends of the interval on which the ramps' signed slopes cancel."""
    ends = 0.0
    for margin in (1e-12, -1e-12):
        low, high = lowest, highest
        for _ in range(140):  # some 60 do, unless a hinge lies far out
            if high - low <= 2e-16 * max(abs(low), abs(high)):
                break
            middle = 0.5 * (low + high)
            net = total = 0.0
            for j in range(len(hinge)):
                slope = sign[j] * (hinge[j] - middle) * stiffness[j]
                slope = slope if slope > 0.0 else 0.0
                slope = slope if slope < cap[j] else cap[j]
                net += sign[j] * slope
                total += slope
            if net > margin * total or (margin < 0 and net == 0):
                low = middle
            else:
                high = middle
        ends += high if margin > 0 else low
    return 0.5 * ends
