"""Whether the objects built from a model file hang together, so that none fails at `predict`."""

import annotationlib
import warnings
from dataclasses import is_dataclass
from types import NoneType
from typing import Any, TypeAliasType, Union, get_args, get_origin

import numpy as np

from convexreg.estimators.fitted import Solved
from convexreg.evaluation.calibrated import Calibrated
from convexreg.evaluation.spread import Spread
from convexreg.kernels.expansion import Expansion
from convexreg.models.certificate import Certificate
from convexreg.numerics.linalg import Array
from convexreg.tabular.forecasting.series import Series
from convexreg.tabular.inputs.columns import ClockColumn, DateColumn
from convexreg.tabular.inputs.cycles import CALENDAR
from convexreg.tabular.model import Answers, TableModel
from convexreg.tabular.record import Record


def check_arguments(kind: type, arguments: dict[str, Any], fitted: bool) -> None:
    """Against the class's annotations. An estimator's own are free until it is fitted."""
    if not (fitted or is_dataclass(kind) or issubclass(kind, tuple)):
        return
    owner = kind if issubclass(kind, tuple) else kind.__init__
    annotations = _annotations(owner)
    for name, value in arguments.items():
        _require_type(name, value, annotations.get(name, Any))
        _require(
            kind in (Certificate, Record, Series) or not _holds_nan(value), f"{name} holds NaN"
        )


def _annotations(owner: Any) -> dict[str, Any]:
    return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)


def _conforms(value: Any, annotation: Any) -> bool:
    """Leniently: a list does for a tuple, and what cannot be judged passes."""
    if annotation is Array:
        return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"
    if isinstance(annotation, TypeAliasType):
        return _conforms(value, annotation.__value__)
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Union:
        return any(_conforms(value, part) for part in parts)
    if origin is tuple:
        items = value.tolist() if isinstance(value, np.ndarray) else value
        return isinstance(items, tuple | list) and all(
            any(_conforms(item, part) for part in parts if part is not ...) for item in items
        )
    if annotation in (float, int, bool):
        number = value.item() if isinstance(value, np.ndarray) and not value.ndim else value
        return isinstance(number, int | float) and (annotation is float or number % 1 == 0)
    ours = isinstance(annotation, type) and annotation.__module__.startswith("convexreg.")
    return isinstance(value, annotation) if ours or annotation in (str, NoneType) else True


def check_object(kind_name: str, built: Any) -> None:
    """What its constructor does not check. Its parts have been checked already."""
    state = getattr(built, "__dict__", {})
    fitted = {name: value for name, value in state.items() if name.endswith("_")}
    match built:
        case Expansion(points=points, coefficients=coefficients, intercepts=intercepts):
            _require(intercepts.shape == coefficients.shape[:-1], "intercepts has the wrong shape")
            finite = all(np.isfinite(one).all() for one in (points, coefficients, intercepts))
            _require(finite, "its predictor holds a number that is not finite")
        case DateColumn(features=features) | ClockColumn(features=features):
            _require(set(features) <= set(CALENDAR), f"features cannot be {_shown(features)}")
        case TableModel():
            _check_table_model(built)
        case _ if fitted and kind_name == "table regressor":
            _require(isinstance(built.model_, TableModel), "model_ is no table model")
        case Spread(features=features, knots=knots, heights=heights):
            matching = [len(one) + 1 for one in knots] == [len(one) for one in heights]
            _require(matching and len(features) == len(knots), "its spread's parts do not match")
        case Series():
            _require(len({len(part) for part in state.values()}) == 1, "its history is ragged")
        case Calibrated() if fitted:
            check_model(built.estimator_)
            arrays = built.residuals_, built.rows_, built.folds_, built.held_out_, built.scores_
            alike = all(_is_vector(one, np.size(built.residuals_)) for one in arrays)
            _require(alike, "its held-out residuals, rows and folds do not match")
            _require(isinstance(built.spread_, Spread), "spread_ is no spread")
            _require(isinstance(built.relative_, bool), "relative_ must be true or false")
        case _ if fitted and kind_name in ("scaler", "dense scaler"):
            for name in ["mean_"] * built.with_mean + ["scale_"] * built.with_std:
                _require(_is_vector(fitted[name], built.n_features_in_), f"{name} does not fit")
        case Solved() if fitted:
            _require(isinstance(built.certificate_, Certificate), "certificate_ is no certificate")
            annotations = [_annotations(kind) for kind in type(built).__mro__]
            for name, value in fitted.items():
                _require(not (isinstance(value, float) and _holds_nan(value)), f"{name} is NaN")
                declared = next((one[name] for one in annotations if name in one), Any)
                # With several outputs a number becomes an array.
                if declared is not float or not isinstance(value, np.ndarray):
                    _require_type(name, value, declared)
    if (names := fitted.get("feature_names_in_")) is not None:
        matching = isinstance(names, np.ndarray) and names.shape == (built.n_features_in_,)
        matching = matching and all(isinstance(name, str) for name in names)
        _require(matching, "feature_names_in_ does not give each input a name")


def check_model(model: Any) -> None:
    """It must be a fitted model, and predict a row."""
    _require(hasattr(model, "predict"), f"it holds {_shown(model)} in place of a model")
    if isinstance(model, Solved) or hasattr(type(model), "named_steps"):  # a pipeline
        with warnings.catch_warnings(action="ignore"):  # the row has no column names
            prediction = model.predict(np.zeros((1, model.n_features_in_)))
        _require(len(prediction) == 1 and not _holds_nan(prediction), "it predicts no number")
    elif hasattr(model, "fit"):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(model)


def _check_table_model(model: TableModel) -> None:
    check_model(model.regressor)
    schema, width = model.schema, model.regressor.n_features_in_
    if timeline := schema.timeline:
        counts = timeline.lags + timeline.input_lags
        _require(all(type(lag) is int and lag > 0 for lag in counts), "a lag is not a step count")
    row = np.zeros((1, len(schema.inputs)))
    if record := model.record:
        shapes = {one.shape for one in (record.low, record.high, record.gaps, record.sample[0])}
        _require(shapes == {row[0].shape}, "its record does not fit its columns")
    inputs = model.adapter.inputs(row).shape[1]
    _require(inputs == width, f"its columns give {inputs} inputs, and its model takes {width}")
    usable = _is_vector(model.shift, width) and _is_vector(model.scale, width) and model.scale.all()
    _require(usable, "shift and scale do not fit its inputs")
    if record:
        found = Answers(model.predict_inputs(record.sample[:1]), record.sample[:1], np.ones(1))
        sizes = model.expected_errors(found) if len(model.outputs) == 1 else found.values
        _require(not _holds_nan([found.values, sizes]), "it predicts no number")


def _is_vector(value: Any, length: int) -> bool:
    return _conforms(value, Array) and value.shape == (length,) and np.isfinite(value).all()


def _holds_nan(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return any(map(_holds_nan, value))
    return isinstance(value, float | np.ndarray) and bool(np.any(value != value))


def _shown(value: Any) -> str:
    return "an array" if isinstance(value, np.ndarray) else f"{value!r:.60}"


def _require_type(name: str, value: Any, annotation: Any) -> None:
    if not _conforms(value, annotation):  # only then is it worth the time to show the value
        raise ValueError(f"{name} cannot be {_shown(value)}")


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
