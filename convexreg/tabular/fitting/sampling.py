"""Which rows to use where all of them would take too long."""

import numpy as np

from convexreg.numerics.linalg import Indices


def sample(count: int, most: int, seed: int, *, latest: bool = False) -> Indices:
    """At most that many positions, in rising order."""
    if latest or count <= most:
        return np.arange(max(count - most, 0), count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))
