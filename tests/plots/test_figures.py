import io
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from convexreg import MAPESVR, SVR, Noise, TwinSVR, compare, compare_noise, compare_times
from convexreg.evaluation.comparison import sweeps
from convexreg.losses import Absolute, Pinball
from convexreg.plots import plot_fits, plot_losses, plot_surface
from convexreg.variants import EpsilonTSVR

random = np.random.default_rng(0)
X = random.uniform(0, 60, (40, 1))
y = 30 + 10 * np.sin(X[:, 0] / 10) + random.normal(size=40)
HOSTILE = r"_$\bad$"


def drawn(ax, label):
    return [line.get_xydata() for line in ax.lines if line.get_label().lstrip("_") == label]


def tube_at(ax, x):
    (outline,) = (band.get_paths()[0].vertices for band in ax.collections)
    grid = np.unique(outline[:, 0])
    edges = np.array([np.sort(outline[outline[:, 0] == one, 1])[[0, -1]] for one in grid])
    return [np.interp(x, grid, edge) for edge in edges.T]


def test_losses_are_drawn_under_their_names():
    figure = plot_losses([Absolute(dead_zone=0.5), Pinball(0.8), np.cosh], reach=2)
    r, values = figure.axes[0].lines[0].get_data()
    assert_allclose(values, np.maximum(np.abs(r) - 0.5, 0), atol=1e-12)
    assert (r[0], r[-1]) == (-2, 2)
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["Absolute, ε = 0.5", "Pinball, quantile = 0.8", "cosh"]
    apart = plot_losses({HOSTILE: "huber", "b": "squared"}, separate=True)
    assert [ax.get_title() for ax in apart.axes] == [HOSTILE, "b"]


@pytest.mark.parametrize(
    "model",
    [
        svm.SVR(C=50, epsilon=1, tol=1e-6),
        MAPESVR(C=10, epsilon=3),
        make_pipeline(StandardScaler(), SVR(Absolute(dead_zone=0.4), C=50, epsilon=0.6)),
        TransformedTargetRegressor(SVR(C=5, epsilon=0.03), func=np.log, inverse_func=np.exp),
    ],
)
def test_the_support_rows_are_those_on_or_outside_the_tube(model):
    (ax,) = plot_fits(model, X, y).axes
    lower, upper = tube_at(ax, X[:, 0])
    beyond = np.maximum(lower - y, y - upper)
    (ringed,) = drawn(ax, "support rows")
    assert 2 < len(ringed) < 38
    assert set(ringed[:, 1]) == set(y[beyond > -2e-3])


def test_the_shift_of_a_twin_variant_is_no_tube():
    (ax,) = plot_fits(EpsilonTSVR(epsilon=1), X, y).axes
    assert len(drawn(ax, "fit")) == 1 and not ax.collections


def test_twins_and_a_stated_tube_are_drawn():
    twin = make_pipeline(StandardScaler(), TwinSVR(epsilon=1)).fit(X, y)
    figure = plot_fits({HOSTILE: twin, "line": Ridge()}, X, y, truth=np.sqrt, tubes={"line": 2})
    first, second = figure.axes
    (lower, upper), (fit,) = drawn(first, "twin functions"), drawn(first, "fit")
    assert_allclose(fit[:, 1], twin.predict(fit[:, :1]))
    assert_allclose((lower + upper) / 2, fit)
    assert (lower < upper)[:, 1].all() and not first.collections
    assert_allclose(np.diff(tube_at(second, X[:, 0]), axis=0), 4)
    figure.savefig(io.BytesIO(), dpi=20)
    with pytest.raises(ValueError, match="one column"):
        plot_fits(Ridge(), np.c_[X, X], y)


def test_a_surface_has_the_least_error_at_each_pair():
    grid = {"svr__C": [0.1, 10, 1000], "svr__epsilon": [0.1, 3], "svr__gamma": [0.01, 1]}
    model = make_pipeline(StandardScaler(), svm.SVR())
    search = GridSearchCV(model, grid, cv=2, scoring="neg_mean_absolute_error").fit(X, y)
    errors = -search.cv_results_["mean_test_score"].reshape(3, 2, 2).max(axis=1)
    row, column = np.unravel_index(errors.argmin(), errors.shape)
    (ax,) = plot_surface(search, ["C", "gamma"]).axes
    assert_allclose(np.ravel(ax.lines[0].get_data_3d()), [row / 2, column, errors.min()])
    assert (ax.get_ylabel(), ax.get_zlabel()) == ("γ", "cross-validated MAE")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0.1", "10", "1000"]
    (shades,) = plot_surface(search, ["C", "gamma"], flat=True).axes[0].collections
    assert_allclose([shades.zmin, shades.zmax], [errors.min(), errors.max()])
    with pytest.raises(ValueError, match="two parameters"):
        plot_surface(search)


def test_error_against_noise_is_a_comparison_at_each_level():
    study = compare_noise({HOSTILE: Ridge()}, X, y, [2, 0], cv=KFold(2).split(X))
    expected = [
        compare([Ridge()], X, y, cv=KFold(2), corruption=one).summary.loc["Ridge", "MAE"]
        for one in (None, Noise(2, relative=True))
    ]
    figure = study.plot("MAE", [HOSTILE])
    assert_allclose(figure.axes[0].lines[0].get_xydata(), np.c_[[0, 2], expected])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [HOSTILE]
    assert study.to_markdown().startswith("| Noise level")
    with pytest.raises(ValueError, match="from a level"):
        compare_noise([Ridge()], X, y, [1], Noise(1))


def test_time_against_rows_leaves_out_the_first_fit(monkeypatch):
    clock, fits = [0], count()

    class Quadratic(Ridge):
        def fit(self, X, y):
            clock[0] += len(y) ** 2 if next(fits) else 1e9
            return self

    monkeypatch.setattr(sweeps.time, "perf_counter", lambda: clock[0])
    timings = compare_times([Quadratic()], X, y, [40, 10], repeats=1)
    monkeypatch.undo()
    assert_allclose(timings.plot().axes[0].lines[0].get_xydata(), [[10, 100], [40, 1600]])
    with pytest.raises(ValueError, match="at most 40"):
        compare_times(["svr"], X, y, [41])


def test_long_titles_stay_inside_the_figure_and_apart():
    names = [f"Truncated Huber loss {k}, threshold = 0.5, limit = 2" for k in range(3)]
    figure = plot_losses(dict.fromkeys(names, "huber"), separate=True)
    figure.draw_without_rendering()
    edges = np.ravel([ax.title.get_window_extent().intervalx for ax in figure.axes])
    assert (np.diff([0, *edges, figure.bbox.width]) > 0).all()
    assert [" ".join(ax.get_title().split()) for ax in figure.axes] == names
