import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit
from sympy.abc import r

import convexreg as cr
from convexreg import variants
from convexreg.evaluation.pipelines import with_scaling
from convexreg.kernels import RBF, Mixed
from convexreg.losses import Expectile, Huber, Linex, Loss, Pinball, Ramp, Squared
from convexreg.storage import ModelFileError
from convexreg.variants import EpsilonTSVR, LeastSquaresTSVR, NuTSVR
from tests.common import laplacian, make_data

FIXTURES = Path(__file__).parents[1] / "fixtures" / "version1"
X, Y = make_data(rows=20, columns=1)
FRAME = pd.DataFrame(X, columns=["größe"])


@dataclass(frozen=True)
class Lopsided(Loss):
    def shape(self):
        return Ramp(1, 0.0, 1.0, 1.0), Ramp(-1, 0.0, 0.25, 0.0)


MODELS = {
    "twin": cr.TwinSVR(C=(1, 2), symmetry="odd"),
    "twin-linear": cr.TwinSVR(Squared(2.0), kernel="linear"),
    "twin-sigmoid": cr.TwinSVR(Expectile(0.3), kernel="sigmoid"),
    "svr": cr.SVR(Huber(0.3, dead_zone=0.1), kernel=Mixed(0.3), coef0=1),
    "svr-l1": cr.SVR(Pinball(0.7), penalty="l1", kernel="poly"),
    "svr-own-loss": cr.SVR(Lopsided()),
    "pdisvr": cr.PDISVR(),
    "mape": cr.MAPESVR(),
    "rmspe": cr.RMSPESVR(),
    "reweighted": cr.ReweightedLSSVR(),
    "robust": cr.RobustQuadraticRegressor(np.inf, x_error=np.array([0.1]), relative=True),
    "energy": cr.EnergyGrowthRegressor(trim=0.1),
    "svr-constrained": cr.SVR(constraints=lambda f: [f([0.0]) <= f([1.0])]),
    "twin-fit-loss": cr.TwinSVR(fit_loss="absolute"),
    "epsilon-tsvr": EpsilonTSVR(),
    "nu-tsvr": NuTSVR(),
    "ls-tsvr": LeastSquaresTSVR(),
    "conformal": cr.ConformalRegressor(with_scaling(cr.MAPESVR()), TimeSeriesSplit(3)),
    "conformal-search": cr.ConformalRegressor(cr.PathSearchCV(cr.SVR(), {"C": [1, 2]}, cv=2), 2),
}


SINCE_VERSION_2 = {
    "svr-rank": cr.SVR(rank=4),
    "pdisvr-rank": cr.PDISVR(rank=4),
    "twin-rank": cr.TwinSVR(rank=4),
}
SINCE_VERSION_3 = {
    "svr-kernel-object": cr.SVR(kernel=RBF(0.5)),
    "svr-learned": cr.SVR("squared", epsilon=0, kernel="learned"),
    "svr-linex": cr.SVR(Linex(0.5)),
    "svr-expression": cr.SVR(Loss.from_expression(abs(r) + r**4)),
    "twin-truncated": cr.TwinSVR(fit_loss="truncated"),
    "auto": cr.AutoRegressor(),
    "nu-svr": variants.NuSVR(),
    "poisson": variants.KernelPoisson(rank=4),
    "multiple-kernel": variants.MultipleKernelSVR(),
    "quantiles": variants.NonCrossingQuantiles(),
}
BY_VERSION = [
    (f"version{number}", name)
    for number, models in enumerate([MODELS, SINCE_VERSION_2, SINCE_VERSION_3], 1)
    for name in models
]
MODELS |= SINCE_VERSION_2 | SINCE_VERSION_3


def behaviour(model):
    """Everything that a loaded model is asked for, as numbers."""
    answers = [model.predict(FRAME).ravel(), [model.certificate_.primal]]
    if getattr(model, "rank", None):
        answers += [[model.rank, model.approximation_error_]]
    if hasattr(model, "predict_twins"):
        answers += model.predict_twins(FRAME)
    if hasattr(model, "worst_case_residuals"):
        answers += [model.worst_case_residuals(FRAME, Y), model.Q_[0]]
    if hasattr(model, "predict_interval"):
        answers += model.predict_interval(FRAME, 0.8)
    return np.concatenate(answers)


@pytest.mark.parametrize("name", MODELS)
def test_a_round_trip_keeps_everything(name, tmp_path):
    model = clone(MODELS[name]).fit(FRAME, Y)
    cr.save(model, tmp_path / "model")
    loaded = cr.load(tmp_path / "model")
    assert (type(loaded), vars(loaded).keys()) == (type(model), vars(model).keys())
    assert loaded.certificate_ == model.certificate_
    np.testing.assert_array_equal(behaviour(loaded), behaviour(model))
    np.testing.assert_array_equal(behaviour(clone(loaded).fit(FRAME, Y)), behaviour(model))
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(FRAME.rename(columns=str.upper))


@pytest.mark.parametrize(("version", "name"), BY_VERSION)
def test_released_files_still_load(version, name):
    """The files and the numbers were written together, and are never written again."""
    expected = json.loads((FIXTURES.parent / version / "expected.json").read_text(encoding="utf-8"))
    loaded = cr.load(FIXTURES.parent / version / f"{name}.model")
    np.testing.assert_allclose(behaviour(loaded), expected[name], rtol=1e-9, atol=1e-12)
    fresh = clone(MODELS[name]).fit(FRAME, Y)
    getattr(fresh, "held_out_", None)  # which may wait until it is read
    is_older = hasattr(fresh, "variables_") and version == "version1"
    never_written = {"variables_", "rows_", "C_", "epsilon_"} if is_older else set()
    assert vars(loaded).keys() == vars(fresh).keys() - never_written


def test_a_search_is_saved_as_its_best_estimator_and_a_kernel_may_be_precomputed(tmp_path):
    K = laplacian(X, X)
    search = cr.PathSearchCV(cr.SVR(kernel="precomputed"), {"C": [0.1, 3]}).fit(K, Y)
    cr.save(search, tmp_path / "model")
    np.testing.assert_array_equal(cr.load(tmp_path / "model").predict(K), search.predict(K))


def test_what_cannot_be_saved_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_text("precious")
    with pytest.raises(ValueError, match="Cannot save kernel, which is a function"):
        cr.save(cr.SVR(kernel=laplacian).fit(X, Y), path)
    with pytest.raises(ValueError, match="Ridge"):
        cr.save(Ridge().fit(X, Y), path)
    with pytest.raises(NotFittedError):
        cr.save(cr.SVR(), path)

    def disk_full(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "save", disk_full)
    with pytest.raises(OSError, match="No space"):
        cr.save(cr.SVR().fit(X, Y), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "precious")


def rewritten(path, old, new):
    with zipfile.ZipFile(FIXTURES / "mape.model") as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return path


def test_newer_foreign_and_inconsistent_files_are_refused(tmp_path):
    with pytest.raises(ModelFileError, match=r"version 4.*Upgrade"):
        cr.load(rewritten(tmp_path / "model", b'"version": 1', b'"version": 4'))
    for old, new in [
        (b'"mape"', b'"os.system"'),
        (b'"C_"', b'"__class__"'),
        (b'"columns": 1', b'"columns": 9'),
        (b"'<f8'", b"'|O' "),
    ]:
        with pytest.raises(ModelFileError, match="damaged"):
            cr.load(rewritten(tmp_path / "model", old, new))


def test_damage_is_refused_or_harmless(tmp_path):
    whole, path = (FIXTURES / "mape.model").read_bytes(), tmp_path / "model"
    expected, refused = behaviour(cr.load(FIXTURES / "mape.model")), 0
    for place in range(0, len(whole), 23):
        path.write_bytes(whole[:place])
        with pytest.raises(ModelFileError, match="damaged"):
            cr.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            np.testing.assert_array_equal(behaviour(cr.load(path)), expected)
        except ModelFileError:
            refused += 1
    assert refused > len(whole) / 23 / 2
