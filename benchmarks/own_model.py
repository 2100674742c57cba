"""A user's model, for the commands that take `file.py:Class`."""

from typing import Any

import cvxpy as cp

from convexreg import DeclaredRegressor


class HuberSVR(DeclaredRegressor):
    C: float = 1.0

    def declare_primal(self, K: Any, y: Any, s: Any) -> Any:
        w, b = cp.Variable(len(y), name="w"), cp.Variable(name="b")
        cost = cp.quad_form(w, K) / 2 + self.C * s @ cp.huber(y - K @ w - b, 0.5)
        return cp.Problem(cp.Minimize(cost)), w, b
