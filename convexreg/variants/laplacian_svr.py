"""Laplacian SVR: ε-SVR that also learns from rows without a target.

    minimise  ½‖f‖² + ½λ·fᵀLf + C Σ sᵢ max(|rᵢ| − ε, 0),   summed over the labelled rows

fᵀLf adds up (fᵢ − fⱼ)² over the pairs of distinct rows of which either is among the other's
nearest.

The penalty is from Belkin, Niyogi and Sindhwani, "Manifold regularization: a geometric framework
for learning from labeled and unlabeled examples". We read its abstract and the start of its
introduction; the formula was not checked against the paper.
"""

from typing import Any

from scipy.sparse.csgraph import laplacian

from convexreg.estimators.declared.parameters import parameter
from convexreg.estimators.declared.regressor import DeclaredRegressor
from convexreg.numerics.linalg import Array
from convexreg.variants.neighbours import neighbour_graph


class LaplacianSVR(DeclaredRegressor):
    """ε-SVR that also learns from unlabelled rows.

    `fit(X, y, labelled=...)` takes True or False for each row. Where it is False, y is ignored and
    may be NaN.

    Parameters
    ----------
    C : float, optional
        The weight of the errors. By default the standard deviation of y.
    epsilon : float, optional
        Half the width of the tube. By default a tenth of the standard deviation of y. It is not
        tuned.
    smoothing : float, default 0.1
        λ, the weight of the differences between neighbours. With 0 this is `SVR`.
    neighbours : int, default 5
        How many nearest rows each row is joined to.
    """

    C: Any = parameter(1.0, unit=1)
    epsilon: Any = parameter(0.1, unit=1, within="non-negative", tuned=False)
    smoothing: float = parameter(0.1, within="non-negative")
    neighbours: int = 5

    def declare_primal(self, K: Any, y: Array, s: Array, X: Array, labelled: Any = True) -> Any:
        import cvxpy as cp

        w, b = cp.Variable(len(y), name="w"), cp.Variable(name="b")
        L = laplacian(neighbour_graph(X, self.neighbours))
        f = K @ w + b
        # b cancels from the differences, where a large one would leave only its rounding.
        penalty = cp.quad_form(w, K) + self.smoothing * cp.quad_form(K @ w, L, assume_PSD=True)
        cost = penalty / 2 + self.C * (s * labelled) @ cp.pos(cp.abs(y - f) - self.epsilon)
        return cp.Problem(cp.Minimize(cost)), w, b
