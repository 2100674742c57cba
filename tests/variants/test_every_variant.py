"""What holds for all the published models."""

import numpy as np
import pytest
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from convexreg import PathSearchCV, load, save, variants
from problems import PROBLEMS
from tests.common import assert_close, label, make_data, make_weights
from tests.variants.examples import VARIANTS, every_variant, example

X, Y = make_data(20)


def test_each_is_in_the_catalogue_of_problems():
    assert len(VARIANTS) == 19
    assert set(VARIANTS) <= {type(problem.estimator) for problem in PROBLEMS.values()}


@every_variant
def test_defaults_fit_well_whatever_the_scale_and_the_origin_of_y(variant):
    (X, y, row_data), (new, truth, _) = example(variant, 70), example(variant, 70, seed=1)
    plain = variant().fit(X, y, **row_data).predict(new)
    assert r2_score(truth, plain[:, 1] if plain.ndim > y.ndim else plain) > 0.7
    origin = 0 if variant is variants.KernelPoisson else 1000
    for factor in (1e-6, 1e6):
        moved = variant().fit(X, factor * (y + origin), **row_data)
        assert_close(moved.predict(new) / factor - origin, plain, 2e-3)


@every_variant
def test_a_weight_equals_repeating_the_row(variant):
    (X, y, row_data), weights = example(variant), make_weights()
    rows = np.random.default_rng(0).permutation(np.arange(30).repeat(weights))
    # Copies that differ a little are not merged, so this tests the primal's own weighting. A graph
    # of neighbours is one of distinct rows.
    apart = 0 if hasattr(variant, "neighbours") else 1e-10 * np.arange(len(rows))[:, None]
    copied = {name: values[rows] for name, values in row_data.items()}
    repeated = variant().fit(X[rows] + apart, y[rows], **copied)
    assert_close(variant().fit(X, y, weights, **row_data).predict(X), repeated.predict(X), 2e-3)


@every_variant
def test_a_saved_model_comes_back_as_its_class(variant, tmp_path):
    X, y, row_data = example(variant, 15)
    model = variant().fit(X, y, **row_data)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (type(loaded), loaded.certificate_) == (variant, model.certificate_)
    np.testing.assert_array_equal(loaded.predict(X + 0.1), model.predict(X + 0.1))
    assert_close(loaded.fit(X, y, **row_data).predict(X), model.predict(X), 1e-9)


@parametrize_with_checks([variants.NuSVR(), variants.LaplacianSVR(), variants.CensoredSVR()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_a_search_keeps_the_unit_of_y_that_the_defaults_have():
    search = PathSearchCV(variants.WassersteinRegressor(), cv=2, fixed=["gamma"]).fit(X, Y / 1000)
    assert search.best_params_["y_unit"] == pytest.approx(Y.std() / 1000)
    assert variants.WassersteinRegressor(delta=0.02).fit(X, Y).y_unit_ == 1


@pytest.mark.parametrize(
    ("model", "row_data", "message"),
    [
        (variants.UncertainInputSVR(), {"radius": -0.1}, "radius cannot be negative"),
        (variants.UncertainInputSVR(), {"radius": np.nan}, "radius must be finite"),
        (variants.UncertainInputSVR(), {"radius": np.abs(X)}, "one number for each row"),
        (variants.CensoredSVR(), {"censored": np.c_[Y + 1, Y]}, "a lower limit and then an upper"),
        (variants.CensoredSVR(), {"censored": np.c_[Y, Y * np.nan]}, "inf for none"),
        (variants.CensoredSVR(), {"censored": Y}, "censored must give each row 1"),
        (variants.CensoredSVR(), {"censored": ["yes"] * 20}, "censored must hold numbers"),
        (variants.LaplacianSVR(), {"labelled": Y}, "labelled must be True or False"),
        (variants.LaplacianSVR(), {"labelled": ["no"] * 20}, "labelled must be True or False"),
        (variants.LaplacianSVR(), {"labelled": False}, "at least one row"),
        (variants.LaplacianSVR(neighbours=0), {}, "neighbours must be"),
        (variants.SVRPlus(), {"privileged": X * np.nan}, "privileged contains NaN"),
        (variants.NonCrossingQuantiles(quantiles=[]), {}, "at least one level"),
        (variants.NonCrossingQuantiles(quantiles=[10, 90]), {}, "quantiles must be"),
        (variants.TwinParametricSVR(C=1, nu=2), {}, "nu must be at most C"),
    ],
    ids=lambda value: label(value) if isinstance(value, str) else "",
)
def test_bad_input_is_named(model, row_data, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y, **row_data)


def test_a_negative_count_is_refused():
    with pytest.raises(ValueError, match="no y may be negative"):
        variants.KernelPoisson().fit(X, Y - 4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("model", [variants.LaplacianSVR(smoothing=3), variants.ParametricNuSVR()])
def test_a_far_origin_of_y_leaves_the_optimum_alone(model, kernel):
    (X, y), model = make_data(30, 1), model.set_params(kernel=kernel, solver="native")
    plain, moved = (model.fit(X, y + origin).certificate_ for origin in (0, 1e7))
    assert moved.optimal and moved.primal == pytest.approx(plain.primal, rel=1e-6)
