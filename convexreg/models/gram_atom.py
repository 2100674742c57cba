"""K·x as a cvxpy expression that is only ever evaluated. A constant would copy K or its factor."""

from __future__ import annotations

from typing import Any

from cvxpy.atoms.affine.affine_atom import AffAtom

from convexreg.gram import Gram
from convexreg.linalg import Array


class GramTimes(AffAtom):
    def __init__(self, x: Any, gram: Gram) -> None:
        self.gram = gram
        super().__init__(x)

    def get_data(self) -> list[Gram]:
        return [self.gram]

    def shape_from_args(self) -> tuple[int, ...]:
        if self.args[0].shape[:1] != (len(self.gram),):
            raise ValueError(f"K @ x needs x with {len(self.gram)} rows; got {self.args[0].shape}.")
        return self.args[0].shape

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def is_incr(self, position: int) -> bool:
        return False

    is_decr = is_incr

    def numeric(self, values: list[Array]) -> Array:
        return self.gram.times(values[0])
