"""Without `scoring`, a search tunes on what the model estimates."""

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import GridSearchCV

from convexreg import MAPESVR, RMSPESVR, SVR, PathSearchCV, SwarmSearchCV, TwinSVR
from convexreg.evaluation.pipelines import with_scaling
from convexreg.losses import Expectile, Pinball, Ramp, RampLoss
from tests.common import make_data

X, Y = make_data(rows=40)
LOPSIDED = RampLoss((Ramp(1, 0.0, 3.0, 0.0), Ramp(-1, 0.0, 1.0, 0.0)))


def pinball(quantile):
    return make_scorer(mean_pinball_loss, alpha=quantile, greater_is_better=False)


def of_residuals(loss):
    return lambda model, X, y: -np.mean(loss(y - model.predict(X), y))


def transformed(model, func=np.log, inverse=np.exp):
    return TransformedTargetRegressor(model, func=func, inverse_func=inverse)


@pytest.mark.parametrize(
    ("model", "grid", "scoring"),
    [
        (SVR(Pinball(0.9)), {"C": [1, 9]}, pinball(0.9)),
        (SVR("pinball"), {"C": [1, 9]}, pinball(0.5)),
        (SVR(Expectile(0.8)), {}, of_residuals(lambda r, y: np.where(r > 0, 0.8, 0.2) * r**2)),
        (SVR(LOPSIDED), {}, of_residuals(lambda r, y: np.maximum(3 * r, -r))),
        (TwinSVR(fit_loss=Pinball(0.2)), {"ridge": [0.1, 1]}, pinball(0.2)),
        (TwinSVR(Pinball(0.8)), {}, pinball(0.8)),
        (MAPESVR(), {}, "neg_mean_absolute_percentage_error"),
        (RMSPESVR(), {}, lambda m, X, y: -np.sqrt(np.mean((m.predict(X) / y - 1) ** 2))),
        (SVR("huber"), {}, "r2"),
        (SVR("correntropy"), {}, "neg_mean_absolute_error"),
        (with_scaling(SVR(Pinball(0.9))), {"model__C": [1, 9]}, pinball(0.9)),
        (transformed(with_scaling(SVR(Pinball(0.9)))), {}, pinball(0.9)),
        (transformed(SVR(Pinball(0.9)), np.negative, np.negative), {}, pinball(0.1)),
        (SVR(), {"loss": [Pinball(0.7)], "C": [1, 9]}, pinball(0.7)),
        (SVR(), {"loss": ["pinball"], "loss__quantile": [0.3]}, pinball(0.3)),
        (SVR(Pinball(0.9)), {"loss__quantile": [0.5, 0.9, 0.99]}, pinball(0.9)),
        (SVR(Pinball(0.9)), {"loss": ["absolute", "huber"]}, "r2"),
        (SVR(), {"loss": ["absolute", Pinball(0.9)]}, "r2"),
        (with_scaling(SVR()), {"model": [SVR(Pinball(0.6))]}, pinball(0.6)),
    ],
)
def test_the_default_scores(model, grid, scoring):
    ours = PathSearchCV(model, grid, cv=2).fit(X, Y)
    theirs = GridSearchCV(model, grid, cv=2, scoring=scoring).fit(X, Y)
    expected = theirs.cv_results_["mean_test_score"]
    assert ours.cv_results_["mean_test_score"] == pytest.approx(expected, rel=5e-3)
    assert ours.score(X, Y) == pytest.approx(theirs.score(X, Y), rel=5e-3)


def test_the_swarm_scores_by_the_loss_among_its_choices():
    bounds, size = {"loss": [Pinball(0.9)], "C": (1, 9)}, {"n_particles": 2, "n_generations": 1}
    own, told = (
        SwarmSearchCV(SVR(), bounds, scoring=scoring, **size).fit(X, Y).best_score_
        for scoring in (None, pinball(0.9))
    )
    assert own == pytest.approx(told)


def test_candidates_with_nothing_in_common_need_a_scoring():
    grid = {"loss": [Pinball(0.1), Pinball(0.9)]}
    with pytest.raises(ValueError, match=r"pinball 0\.1 and pinball 0\.9"):
        PathSearchCV(SVR(), grid).fit(X, Y)
    assert PathSearchCV(SVR(), grid, scoring=pinball(0.9)).fit(X, Y).best_index_ == 1


def test_a_tuned_quantile_covers_its_share_of_new_rows():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((2200, 6))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.7 * rng.standard_normal(2200)
    search = PathSearchCV(SVR(Pinball(0.9))).fit(X[:200], y[:200])
    assert np.mean(y[200:] <= search.predict(X[200:])) == pytest.approx(0.9, abs=0.06)
