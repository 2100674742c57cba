import numpy as np
import pytest

from convexreg import EnergyGrowthRegressor, RobustQuadraticRegressor, peak_interval
from convexreg.datasets import load_dataset
from tests.common import assert_close
from tests.datasets.test_datasets import needs_files

YEARS = np.arange(1960, 2010)
GDP = np.linspace(8000, 30_000, 50)[:, None]


def energy(seed=0, noise=0.08, peak=23_000):
    return (
        6 - ((GDP[:, 0] - peak) / 9000) ** 2 + noise * np.random.default_rng(seed).normal(size=50)
    )


@pytest.mark.parametrize("absurd", [1e3, 1e12])
def test_a_trimmed_gross_outlier_changes_nothing(absurd):
    y, others = energy(), np.arange(50) != 7
    y[7] = absurd
    fitted = EnergyGrowthRegressor(trim=0.02, recency=0).fit(GDP, y)
    without = EnergyGrowthRegressor(trim=0, recency=0).fit(GDP[others], y[others])
    np.testing.assert_allclose(fitted.predict(GDP), without.predict(GDP), rtol=1e-6)


@pytest.mark.parametrize("norm", [1, 2, "inf"])
@pytest.mark.parametrize("units", ["mean", (5000, 1)])
def test_the_three_steps_by_hand(norm, units):
    y = energy()
    y[[7, 31]] += 0.9, -1.4
    fitted = EnergyGrowthRegressor(recency=0.6, norm=norm, units=units).fit(GDP, y, years=YEARS)
    assert fitted.trimmed_.tolist() == [31, 7]
    w = np.linspace(0.4, 1, 50)
    w[[7, 31]] = 0
    np.testing.assert_allclose(fitted.weights_, w)

    unit_x, unit_y = (GDP.mean(), y.mean()) if units == "mean" else units
    radii = 0.03 * np.hypot(GDP[:, 0] / unit_x, y / unit_y)
    errors = {"x_error": radii * unit_x, "y_error": radii * unit_y}
    order = np.inf if norm == "inf" else norm
    worst = fitted.worst_case_residuals(GDP, y)
    assert np.linalg.norm(w * worst, order) == pytest.approx(fitted.certificate_.primal)
    if norm != "inf":  # there, a sample weight does not scale the residual
        plain = RobustQuadraticRegressor(norm).fit(GDP, y, w**norm, **errors)
        assert plain.certificate_.primal == pytest.approx(fitted.certificate_.primal, rel=1e-6)
    problem = fitted.primal(GDP, y, years=YEARS)
    assert problem.solve("CLARABEL", canon_backend="SCIPY") == pytest.approx(
        fitted.certificate_.primal, rel=2e-6
    )


def test_years_and_whole_weights():
    y, back = energy(), slice(None, None, -1)
    by_order = EnergyGrowthRegressor(recency=0.8).fit(GDP, y)
    by_years = EnergyGrowthRegressor(recency=0.8).fit(GDP[back], y[back], years=YEARS[back])
    whole = EnergyGrowthRegressor().fit(GDP, y, year_weight=np.linspace(0.2, 1, 50))
    for other in (by_years, whole):
        assert_close(other.predict(GDP), by_order.predict(GDP), 1e-6)
    with pytest.raises(ValueError, match="not both"):
        by_order.fit(GDP, y, year_weight=np.ones(50))


def test_weights_that_sum_to_one_trim_as_many_rows():
    plain, shares = (
        EnergyGrowthRegressor(trim=0.1).fit(GDP, energy(), s) for s in (None, np.full(50, 0.02))
    )
    assert len(plain.trimmed_) == 5
    np.testing.assert_array_equal(shares.trimmed_, plain.trimmed_)


def test_the_peak():
    def peak(X, y, **params):
        return EnergyGrowthRegressor(**params).fit(X, y).peak_

    assert peak(GDP, energy(noise=0), radius=0) == pytest.approx((23_000, 6, False))
    assert peak(GDP, energy(noise=0, peak=40_000), radius=0) == pytest.approx((40_000, 6, True))
    assert peak(GDP, -energy()) is None
    assert peak(GDP, GDP[:, 0] / 5000, radius=0) is None
    assert peak(np.hstack([GDP, np.sin(GDP)]), energy()) is None


def test_the_interval_is_about_as_wide_as_the_peak_varies():
    estimator = EnergyGrowthRegressor(radius=0, trim=0)
    fresh = [estimator.fit(GDP, energy(seed)).peak_.x for seed in range(200)]
    interval = peak_interval(estimator, GDP, energy(), draws=200)
    assert np.ptp(interval.x) == pytest.approx(np.ptp(np.quantile(fresh, [0.05, 0.95])), rel=0.35)
    assert interval.x[0] < estimator.fit(GDP, energy()).peak_.x < interval.x[1]
    assert interval.without_peak == 0


def test_blocks_widen_the_interval_for_autocorrelated_errors():
    y = energy(noise=0.01) + 0.1 * np.sin(YEARS / 3)
    single, blocks = (
        peak_interval(EnergyGrowthRegressor(radius=0), GDP, y, draws=100, block=b) for b in (1, 7)
    )
    assert np.ptp(blocks.x) > 1.4 * np.ptp(single.x)


def test_a_line_has_no_upper_limit_for_its_peak():
    y = GDP[:, 0] / 5000 + energy() - energy(noise=0)
    interval = peak_interval(EnergyGrowthRegressor(radius=0), GDP, y, draws=60)
    assert interval.x[1] == np.inf
    assert interval.without_peak > 0.05


@needs_files
@pytest.mark.parametrize(
    ("country", "place", "outside"),
    [
        ("usa", 22_131, False),
        ("belgium", 24_038, True),
        ("switzerland", 23_184, False),
        ("germany", 15_814, False),
    ],
)
def test_the_countries_peaks(country, place, outside):
    data = load_dataset(f"energy-{country}")
    classical = EnergyGrowthRegressor(radius=0, trim=0).fit(data.X, data.y).peak_
    assert (round(classical.x), classical.extrapolated) == (place, outside)
    assert EnergyGrowthRegressor().fit(data.X, data.y).certificate_.optimal
