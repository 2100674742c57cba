import numpy as np
import pytest

from convexreg.numerics.rows import canonical_rows


@pytest.mark.parametrize("count", [1, 2, 37, 3000])
@pytest.mark.parametrize("with_details", [False, True])
def test_rows_are_sorted_and_merged_as_numpy_does_it(count, with_details):
    random = np.random.default_rng(count)
    table = random.integers(-1, 2, size=(count, 5 + 2 * with_details)).astype(float)
    y, X, details = table[:, 0], table[:, 4:0:-1], table[:, :4:-1] if with_details else None
    unique, first, place, counts = np.unique(
        table, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    rows = canonical_rows(X, y, np.ones(count), details=details)
    np.testing.assert_array_equal(np.column_stack([rows.y, rows.X[:, ::-1]]), unique[:, :5])
    np.testing.assert_array_equal(rows.source, first)
    np.testing.assert_array_equal(rows.position, place.ravel())
    np.testing.assert_array_equal(rows.weights, counts)
