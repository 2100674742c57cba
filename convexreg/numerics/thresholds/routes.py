"""For the harness, and for the routes of each kind of model."""

# The harness

# A near miss is worth a warning; beyond this gap the coefficients are not worth having.
USABLE_GAP = 1e-3
# Clarabel takes ten seconds on a dense problem of this many coefficients. Where the native solver
# failed it seldom does better, so it must not keep the user waiting for the error.
LARGEST_FALLBACK = 1_000_000
FALLBACK_SECONDS = 10.0
# If a fit reaches a gross outlier where that was moved in to, it is moved this much further out.
# The certificate then still has ten of its sixteen digits.
WIDENING = 1000.0

# LS-SVR

# Single precision halves a factorisation's time, which from here repays refining its answer.
FEWEST_SINGLE_CHOLESKY_ROWS = 1500
# Guard: the solves of that refinement.
MOST_REFINING_SOLVES = 16
# One factorisation serves every C within this ratio of its own, in about 25 Lanczos steps.
PATH_REACH = 32.0
MOST_LANCZOS_STEPS = 80

# SVR with the l2 penalty

# A dense interior point method takes about a minute here.
MOST_DENSE_ROWS = 5000
# The numerical rank of the smooth kernels on which SMO crawls.
TYPICAL_LOW_RANK = 300
# An exact fit takes half a minute at twice this size if it is easy, and hours if not.
MOST_PROMPT_ROWS = 100_000
# How often a solver corrects its target for the rounding that the certificate found.
CORRECTIONS = 3

# Losses without ramps

# Newton's method takes 4 to 12 steps where it suits, and the interior point method about 15.
MOST_NEWTON_STEPS = 25
# A step that promises this many times the tolerance usually ends within it.
NEWTON_PROMISE = 100.0
# It takes over 50 only where an exponential loss meets residuals of hundreds of its units.
MOST_CURVED_INTERIOR_STEPS = 200
# A bounded loss takes 3 to 20 convex problems, and hundreds only on its way past a saddle.
MOST_REWEIGHTINGS = 500
# The gap of the first. Later ones are solved as finely as the distance from stationarity calls for.
ROUGHEST_REWEIGHTING = 1e-3
# The steps of either kind use one stored kernel matrix, which here takes 128 MB.
MOST_STORED_STEP_ROWS = 4000
# At 1,000 rows, this many steps on an earlier factor cost as much as a new one.
MOST_REUSED_FACTOR_STEPS = 12
# They seldom suffice once this share of the rows' curvatures has changed by a factor of e.
MOST_DRIFTED_SHARE = 0.03
# Below this, a new factor for each of Newton's steps costs no more.
FEWEST_REUSED_FACTOR_ROWS = 300

# SVR with the l1 penalty

# The simplex method stores the Gram matrix, which here takes 512 MB.
MOST_SIMPLEX_ROWS = 8000
# It needs only a narrow factor, but its first steps take time in the square of the rows.
MOST_NARROW_SIMPLEX_ROWS = 50_000
# The columns of a kernel's approximation are so alike that they take thousands of pivots. That
# pays only for few rows, or where the problem is too large to condense.
MOST_RANKED_SIMPLEX_ROWS = 1200
# Pivots grow as the square of the basis, so from about here the interior point method is faster.
# Trying the simplex method first is 1.5 to 3.6 times as fast below it, and 0.6 to 1 times above.
LARGEST_BASIS = 120
# A large basis whose objective still falls by this factor in a round will outlast any budget.
SLOW_SIMPLEX_GAIN = 1.015
# So will a middling one whose prices |Kβ|, which must all end below 1, are typically still this.
HOPELESS_PRICE = 5.0
# The basis's inverse is rebuilt after this many updates, before their rounding adds up.
PIVOTS_PER_INVERSION = 150
# Guard: rounds of those pivots that gain nothing.
MOST_IDLE_SIMPLEX_ROUNDS = 3
# Few coefficients end non-zero, so column generation starts with few and adds few at a time.
FRESH_COLUMNS = 40
# Up to here it takes all columns at once if it would end with a good part of them.
MOST_COLUMNS_AT_FIRST = 1200
# It will, if a hundred columns leave another at this price.
OUTGROWN_PRICE = 100.0
# An accurate answer is wasted while better columns are still outside.
FIRST_PRICING_GAP = 0.03
# From here on, computing the kernel again costs little beside a factorisation.
FEWEST_LAZY_ROWS = 2000
# At this gap half of the interior point method's steps are done. A column is then left out if its
# weight over the mean one is below this share of its price's distance from 1.
SCREENING_GAP = 0.003
SCREENING_MARGIN = 0.04
# With fewer columns, or a larger share of them kept, a second attempt would cost what it saves.
FEWEST_SCREENED_COLUMNS = 400
MOST_SCREENED_SHARE = 0.6
SCREENING_ATTEMPTS = 2
# Guards: its rounds, and those in which the interior point method falls short of its gap.
MOST_PRICING_ROUNDS = 60
MOST_PRICING_STALLS = 8


def simplex_budget(rows: int) -> float:
    """Pivots times their bases' sizes: a third of the interior point method on all columns."""
    return 100_000 + rows**2 / 7


def most_pivots(rows: int) -> int:
    """Guard: against cycling."""
    return 50 * rows + 1000


# Twin SVR

# From here G in single precision gains a tenth, and up to 40% at 1,000 rows.
FEWEST_SINGLE_PRECISION_ROWS = 500
# Ascent on that G ends in this many rounds, or its rounding is in the way.
SINGLE_PRECISION_ROUNDS = 4
# Below this, forming G takes less time than conjugate gradients.
FEWEST_GRADIENT_ROWS = 500
# Beyond this many rows a fit outweighs the overhead that stacking a search's models saves.
MOST_STACKED_ROWS = 1000
# Predictions converge as the root of the gap, and once G is there a further digit is cheap.
TWIN_TIGHTENING = 0.1
# Guard: the steps of conjugate gradients.
MOST_GRADIENT_STEPS = 200
# Forming ΦΦᵀ squares the condition number. Up to the first limit that costs nothing that matters,
# up to the second one step of refinement repairs it, and beyond that an SVD is needed.
ACCURATE_CONDITION = 1e7
REPAIRABLE_CONDITION = 1e11


def most_gradient_stiffness(rows: int) -> float:
    """Steps grow as the root of the stiffness, and G costs as much as rows/20 of them."""
    return (rows / 200) ** 2


# Robust quadratic regression

# Guards: Newton's steps, the points offered to the certificate, and the rounds of row generation.
MOST_BARRIER_STEPS = 300
MOST_BARRIER_POINTS = 12
MOST_ROW_ROUNDS = 20
# Row generation ends with a few batches, so it saves nothing on fewer than this.
FEWEST_ROW_BATCHES = 5


def row_batch(coefficients: int) -> int:
    """About one row per coefficient decides the largest residual. The others are a margin."""
    return 150 + 6 * coefficients


# Declared models

# A matrix of up to this many columns stays sparse, and its variables join the border.
MOST_SPARSE_COLUMNS = 16
# A node with more neighbours is not eliminated. There is room for those columns and a small cone.
MOST_NEIGHBOURS = 40
LARGEST_SMALL_CONE = 16
# Below this share of the rows, two squares of a factor and their LU cost less than one square of K.
NARROW_FACTOR = 0.4
# Above this share, n³/3 steps for K + S⁻¹ are fewer than n·k² + k³/3 on a factor.
WIDE_FACTOR = 0.5
# Ordinary problems take 10 to 30, and those with a target of 1e15 up to 60.
MOST_CONIC_ITERATIONS = 150
MOST_STALLED_ITERATIONS = 5
# The least share of the barrier for a block of second-order cones. Weighted as one inequality among
# thousands, a cone that all rows press on has the path hug its wall, where the steps are short.
CONE_WEIGHT = 0.06
# While the trace of RᵀKR is this small, single precision gives a step in half the time.
MOST_SINGLE_STIFFNESS = 3e5
FEWEST_SINGLE_CORE_ROWS = 300
# Relative to the largest. At a gap of 1e-7, an interior point leaves about this in place of a zero.
NEGLIGIBLE_COEFFICIENT = 1e-5
# Of a Newton step, once rounding shows. Most steps need one, and more than four gain nothing.
MOST_REFINEMENTS = 4
# An iterate with this gap is still central enough to start the next candidate of a search from.
WARM_START_GAP = 0.1
# An objective this many times what the data's own sizes allow for is taken to be on a ray.
DIVERGENCE = 1e8
# The interior point method holds this many numbers for each entry of the sparse rows.
ENTRIES_PER_CONIC_ENTRY = 30
# A search for a tube's width takes 3 to 8 fits at this gap, and 2 to 4 more at the one asked for.
ROUGH_TUBE_GAP = 1e-3
MOST_TUBE_STEPS = 40
