"""For threads, kernel matrices and landmarks."""

# Threads

# On fewer rows BLAS's threads gain little, and on a busy machine they wait for each other.
FEWEST_THREADED_BLAS_ROWS = 800
# Less work does not repay waking a thread.
ENTRIES_PER_THREAD = 100_000
# Enough parts that a thread which starts late delays nobody.
MOST_THREAD_PARTS = 32
# Python sees Ctrl-C only between calls of compiled code.
ENTRIES_PER_CALL = 100_000_000
SMO_WORK_PER_CALL = 200_000_000

# Kernels

# 2 MB of kernel values at a time.
KERNEL_BLOCK_ENTRIES = 1 << 18
# NumPy takes about as long for so many differences of a column as numba takes to load.
MOST_WORK_WITHOUT_NUMBA = 80_000_000
COLUMNS_PER_EXPONENTIAL = 5
# So many of those differences stay in cache.
NUMPY_BLOCK_ENTRIES = 1 << 15
# With fewer columns, copying an entry across the diagonal takes as long as computing it.
FEWEST_MIRRORED_COLUMNS = 100
# To use the symmetry, each part of the work keeps a sum for every row.
MOST_MIRRORED_ROWS = 50_000
# Up to here the whole matrix is at most a few megabytes, and quicker to keep than to recompute.
MOST_STORED_ROWS = 700
# From this many columns of X on, fetching a kernel value is faster than computing it again.
FEWEST_STORED_COLUMNS = 16
# SMO takes all the rows of a stored matrix in each step, which pays only up to here.
STORED_ROWS_PER_COLUMN = 250
# In single precision, that matrix then takes 1.6 GB.
MOST_STORED_SMO_ROWS = 20_000
# A product with all of K uses its symmetry, so it beats one with this share of the columns.
DENSE_VECTOR_SHARE = 0.6
# Below this share of the rows, two products with a factor are less work than one with K.
NARROW_SHARE = 0.5
# An exact density takes time in the square of the values, so more of them are binned.
MOST_UNBINNED_VALUES = 3000


def worth_expanding(rows: int, columns: int) -> bool:
    """Whether dot products, which are faster than differences, repay scaling the points first."""
    return columns >= 6 and rows >= 100 + 4000 / columns


# Landmarks

# They come from a sample, so that all rows are visited only once.
CANDIDATES_PER_LANDMARK = 10
CANDIDATES_PER_UNGUIDED_LANDMARK = 5
FEWEST_CANDIDATES = 2000
# Beyond this rank, a careful choice takes several times as long as the fit.
MOST_GUIDED_RANK = 1000
# A careful choice takes the best of this many draws, each of which costs a column of the sample.
DRAWS_PER_LANDMARK = 8
# Otherwise they are drawn in blocks, so that the work is matrix products.
LANDMARKS_AT_ONCE = 64
# Each further sample, for kinds of row that the last one lacked, costs a pass over all rows.
LANDMARK_ATTEMPTS = 3
# With fewer rows for each landmark, choosing them takes longer than storing the factor.
FEWEST_STREAMED_ROWS_PER_LANDMARK = 50
# The squared norm of a lift that leaves the factor's covariance right to about 1e-11.
LARGEST_LATE_LIFT = 1e7
