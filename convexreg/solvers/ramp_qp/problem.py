"""The dual that twin SVR and l2-SVR share.

    maximise   constant + βᵀ·target − ½ βᵀGβ − Σ (startⱼ·αⱼ + ½·softnessⱼ·αⱼ²)
    over       0 ≤ α ≤ cap,  where βᵢ is the signed sum of the αⱼ on row i,
    and, if balanced,  Σ βᵢ = 0.

Its primal is  constant + ½ βᵀGβ + ramps(target − Gβ − b),  with b free if balanced and 0 if not.
With a factor F and identity rows, the primal is ramps(target − Fw), and Fᵀβ = 0 replaces ½ βᵀGβ.
"""

from dataclasses import dataclass

import numpy as np

from convexreg.kernels.gram import FactoredGram, Gram
from convexreg.losses.ramps import Ramps
from convexreg.numerics.linalg import Array, Indices, product


@dataclass(frozen=True, eq=False)
class RampQP:
    gram: Gram
    target: Array
    ramps: Ramps
    constant: float = 0.0
    balanced: bool = False
    bias: Array | None = None
    """How much of b each row sees, if not 1. The equality is then biasᵀβ = 0."""
    identity_rows: int = 0
    """If not 0: this many rows of the identity follow the factor's. Their ramps are the penalty."""

    @property
    def factor(self) -> Array:
        assert isinstance(self.gram, FactoredGram)
        return self.gram.factor

    @property
    def shape(self) -> tuple[int, ...] | None:
        """The factor's, if there is one."""
        return self.factor.shape if isinstance(self.gram, FactoredGram) else None

    def factor_rows(self, rows: Indices) -> Array:
        """A copy of some rows of F."""
        return self.factor.take(rows, axis=0)

    def values(self, w: Array) -> Array:
        """Fw."""
        return np.concatenate([product(self.factor, w), w[: self.identity_rows]])

    def forces(self, pull: Array) -> Array:
        """Fᵀβ."""
        forces = product(pull[: len(self.factor)], self.factor)
        forces[: self.identity_rows] += pull[len(self.factor) :]
        return forces

    @property
    def bias_column(self) -> Array:
        return np.ones(len(self.target)) if self.bias is None else self.bias

    def moved_by(self, shift: float) -> Array | float:
        """What a bias adds to the rows."""
        return shift if self.bias is None else shift * self.bias
