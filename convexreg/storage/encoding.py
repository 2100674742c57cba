"""Objects as JSON values that point into a list of numeric arrays."""

import inspect
import math
from typing import Any

import numpy as np

from convexreg.estimators.auto.regressor import AutoRegressor
from convexreg.estimators.declared.regressor import DeclaredRegressor
from convexreg.estimators.declared.saved import SavedRegressor
from convexreg.losses import Loss, RampLoss
from convexreg.models.svr.constraints import LinearConstraints
from convexreg.numerics.linalg import Array
from convexreg.storage.kinds import ARGUMENTS, is_fitted_attribute, kind_names
from convexreg.tabular.regressor import TableRegressor


def encode(value: Any, arrays: list[Array], where: str) -> Any:
    """value as JSON; its arrays are appended to the list. `where` names it in an error."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if hasattr(value, "best_estimator_"):
        return encode(value.best_estimator_, arrays, where)
    if where == "formula":
        from convexreg.losses.symbolic.vocabulary import as_tree

        return {"formula": as_tree(value)}
    if isinstance(value, TableRegressor):
        value._validated()  # which needs the rows, and the file has none
    if isinstance(value, AutoRegressor) and where != "estimator_":  # a wrapper has its own
        getattr(value, "held_out_", None)
    if type(value) in kind_names():
        return _encode_object(value, arrays)
    if isinstance(value, DeclaredRegressor):
        return _encode_object(SavedRegressor.of(value), arrays)
    if isinstance(value, Loss):
        return _encode_object(RampLoss(value.shape(), dead_zone=value.dead_zone), arrays)
    if where == "constraints" and callable(value):
        return _encode_object(LinearConstraints.of(value), arrays)
    if isinstance(value, list | range):
        return [encode(item, arrays, where) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), arrays, where)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: encode(item, arrays, key) for key, item in value.items()}}
    if hasattr(value, "__array__"):
        if (array := np.asarray(value)).dtype.kind not in "biuf":
            return {"objects": encode(array.tolist(), arrays, where)}
        arrays.append(array)
        return {"array": len(arrays) - 1}
    raise ValueError(
        f"Cannot save {where}, which is a {type(value).__name__}: a model file holds numbers and "
        "never code. Use convexreg's own estimators and named kernels, or a precomputed kernel."
    )


def _encode_object(value: Any, arrays: list[Array]) -> dict[str, Any]:
    kind = kind_names()[type(value)]
    names = ARGUMENTS[kind] if kind in ARGUMENTS else inspect.signature(type(value)).parameters
    state = getattr(value, "__dict__", {})
    parts = {
        "arguments": {name: getattr(value, name) for name in names},
        "fitted": {name: item for name, item in state.items() if is_fitted_attribute(kind, name)},
    }
    encoded = {part: encode(items, arrays, part)["dict"] for part, items in parts.items() if items}
    return {"kind": kind, **encoded}
