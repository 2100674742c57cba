"""The semidefinite program of robust quadratic regression and its conic dual, for any size.

The symbols are those of `robust_row`, and w = s^(1/p)·ρ is a row's factor in the norm. The
Lagrangian is a sum over rows, so one row's term stands for all. Only M is shared between rows:
the balance and the dual objective are to be summed over them.
"""

import sympy as sp

from convexreg.derivations.algebra.matrices import Algebra, rows
from convexreg.derivations.proof import Derivation, Step, equation, require_zero
from convexreg.derivations.robust import paper as robust_paper
from convexreg.derivations.robust import row as row
from convexreg.derivations.robust import schur as robust_schur
from convexreg.derivations.robust.row import SIDES, M, N, Y, e, k, t, tau, u

Z, W = (sp.MatrixSymbol(name, k + 1, k + 1) for name in "ZW")
w, p = sp.symbols("w p", positive=True)
price, mu, nu = sp.symbols("lambda mu nu", real=True)

TRACES = Algebra(symmetric=(M, Y, Z, W))

# The closed forms that convexreg.models computes. Each must equal what is derived below.
DUAL = sp.Trace(Y * (Z - W))
BALANCE = N * (Z - W) * N.T
MASS = sp.Trace(e.T * (Z + W) * e) / w
ROOM = tuple(2 * sp.Trace(e.T * moments * e) - sp.Trace(moments) for moments in (Z, W))


def derive_robust() -> Derivation:
    """From a row's worst residual to the primal, the paper's forms of it, the dual and back.

    Equation numbers are those of Wang, Zhang, Zhang and Yi, "Robust quadratic regression and its
    application to energy-growth consumption problem" (doi:10.1155/2013/210510). A row moves by
    (Δy, Δx) = Lz with ‖z‖ ≤ 1, and u bounds its absolute residual. The steps are:

    - `residual`, `lifting`, `blocks`: y + Δy − f(x + Δx) is the quadratic form of E = Y − NᵀMN at
      (1, z), which is r + 2gᵀz − zᵀAz.
    - `upper`, `lower`, `primal`: if diag(u − t, tI) ∓ E ⪰ 0 for some t ≥ 0, then u bounds
      ±residual on the ellipsoid.
    - `worst case`, `worst point`: the Schur complement gives u ≥ r + t + gᵀ(tI + A)⁻¹g, and the z
      that attains it.
    - `ball`, `ellipsoid`: these matrices are congruent to (16) and (17) for L = δI, and to (21) for
      L = δP⁻¹.
    - `exact row`, `misprint`: an exact row needs u − r ≥ 0, with the paper's r = f(x) − y, whereas
      (12) and (15) print r − u ≥ 0.
    - `cone`: the matrix inequality (19) is the second-order cone ‖u‖ ≤ v.
    - `lagrangian` to `recovery`: the dual maximises Σ tr(Y(Z − W)) subject to Σ N(Z − W)Nᵀ = 0,
      whose multiplier is M.

    It is assumed that the inequalities are also necessary, by the S-lemma (the paper's Lemma 1);
    that congruent matrices are semidefinite together; that a norm is a maximum over its dual ball;
    and that the semidefinite cone is its own dual. The singular cases of the Schur complements are
    not checked. The tests compare every entry of both matrix inequalities with the fitted model's,
    for balls, relative errors and general ellipsoids.
    """
    steps = (
        *row.lifting_steps(),
        *row.s_lemma_steps(),
        *robust_schur.worst_case_steps(),
        _primal(),
        *robust_paper.congruence_steps(),
        *robust_paper.exact_row_steps(),
        robust_schur.cone_step(),
        *dual_steps(),
    )
    return Derivation("Robust quadratic regression", steps)


def _primal() -> Step:
    i, factors, bounds = sp.Symbol("i", integer=True), sp.IndexedBase("w"), sp.IndexedBase("u")
    return Step(
        "primal",
        "Minimise this norm over M, u, t and τ, where both matrices S of every row are "
        "semidefinite. For p = ∞ it is the largest wᵢuᵢ.",
        sp.Sum(abs(factors[i] * bounds[i]) ** p, (i, 0, rows - 1)) ** (1 / p),
        (
            *(
                equation(sp.MatrixSymbol(f"S_{name}", k + 1, k + 1), row.inequality(*side))
                for name, side in SIDES.items()
            ),
            t >= 0,
            tau >= 0,
        ),
    )


def dual_steps() -> tuple[Step, ...]:
    upper, lower = (row.inequality(*side) for side in SIDES.values())
    lagrangian = price * w * u - mu * t - nu * tau - sp.Trace(Z * upper) - sp.Trace(W * lower)
    expanded = TRACES.traces(lagrangian)

    # The Lagrangian is affine in u, t, τ and M, so it is bounded below only if it is flat.
    stationary = {price: MASS, mu: ROOM[0], nu: ROOM[1]}
    solved = {}
    for variable, (multiplier, stated) in zip((u, t, tau), stationary.items(), strict=True):
        (solved[multiplier],) = sp.solve(expanded.diff(variable), multiplier)
        require_zero(f"stationarity in {variable}", solved[multiplier] - TRACES.traces(stated))
    # The balance is symmetric, so its trace with every symmetric M vanishes only if it does.
    TRACES.require_equal("that the balance is symmetric", BALANCE.T, BALANCE)
    constant = TRACES.traces(lagrangian.xreplace({M: sp.ZeroMatrix(*M.shape)}))
    priced_balance = sp.Trace(M * BALANCE)
    require_zero("the balance", constant - expanded - TRACES.traces(priced_balance))
    require_zero("the dual", constant.xreplace(solved) - TRACES.traces(DUAL))
    priced_dual = sp.Trace(row.FORM * (Z - W))
    require_zero("the multiplier", TRACES.traces(DUAL - priced_balance - priced_dual))

    balanced = equation(BALANCE, sp.ZeroMatrix(*BALANCE.shape))
    return (
        Step(
            "lagrangian",
            "One row's term. The norm is the largest Σ λᵢwᵢuᵢ over the λ of dual norm at most 1, "
            "and the semidefinite Z and W price the row's two matrices.",
            lagrangian,
            (mu >= 0, nu >= 0),
        ),
        Step(
            "stationarity",
            "The derivatives in u, t and τ vanish, and so does that in M, summed over rows.",
            sp.Tuple(*(equation(*pair) for pair in stationary.items()), balanced),
        ),
        Step(
            "dual",
            "What remains is to be summed over rows and maximised over semidefinite Z and W. The "
            "balance holds for the sum, and λ has dual norm at most 1.",
            DUAL,
            (balanced, equation(price, MASS), *(sp.Ge(room, 0, evaluate=False) for room in ROOM)),
        ),
        Step(
            "recovery",
            "M is the multiplier of the balance: priced by it, the dual shows Z and W the "
            "primal's E.",
            priced_dual,
        ),
    )
