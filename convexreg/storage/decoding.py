"""The objects that `encoding` wrote, each checked as it is built."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from convexreg.evaluation.calibrated import Calibrated
from convexreg.numerics.linalg import Array
from convexreg.storage.checks import check_arguments, check_object
from convexreg.storage.kinds import is_fitted_attribute, kind_named

type Kinds = Callable[[str], type | None]
"""The class that is built for a name, or None if a file may not hold it."""


def decode(value: Any, arrays: list[Array], kinds: Kinds = kind_named) -> Any:
    inner = partial(decode, arrays=arrays, kinds=kinds)
    if isinstance(value, list):
        return [inner(item) for item in value]
    match value:
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(inner(items))
        case {"dict": items}:
            return {key: inner(item) for key, item in items.items()}
        case {"objects": items}:
            return np.array(inner(items), dtype=object)
        case {"formula": tree}:
            from convexreg.losses.symbolic.vocabulary import from_tree

            return from_tree(tree)
        case {"array": position}:
            if type(position) is not int or not 0 <= position < len(arrays):
                raise ValueError(f"it has no array {position!r:.60}")
            return arrays[position]
        case dict():
            if (kind := kinds(kind_name := str(value["kind"]))) is None:
                raise ValueError(f"this release knows no kind {value['kind']!r:.60}")
            arguments = inner({"dict": value.get("arguments", {})})
            check_arguments(kind, arguments, fitted="fitted" in value)
            built = kind(**arguments)
            for name, item in value.get("fitted", {}).items():
                if not is_fitted_attribute(kind_name, name):
                    raise ValueError(f"{name!r} is not a fitted attribute")
                setattr(built, name, inner(item))
            _bring_up_to_date(built)
            check_object(kind_name, built)
            return built
    return value


def _bring_up_to_date(built: Any) -> None:
    """Add what a fitted model from before format version 3 lacks."""
    is_kernel_model = hasattr(type(built), "_describe_predictor") and hasattr(built, "predictor_")
    if is_kernel_model and not hasattr(built, "support_vectors_"):
        built._describe_predictor()
    is_calibrated = isinstance(built, Calibrated) and hasattr(built, "residuals_")
    if is_calibrated and not hasattr(built, "spread_"):
        built._keep_one_width()
