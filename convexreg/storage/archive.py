"""The model file: a zip of `model.json` and the `.npy` arrays that it points to."""

import io
import json
import math
import os
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from convexreg.numerics.linalg import Array
from convexreg.storage.atomic import atomic_write
from convexreg.storage.checks import check_model
from convexreg.storage.decoding import decode
from convexreg.storage.stand_ins import stand_in_named
from convexreg.tabular.model import TableModel

# Version 2 adds arguments that have defaults, so a file of version 1 loads as it is.
FORMAT_VERSION = 3
_FORMAT = "convexreg model"


class ModelFileError(ValueError):
    """The file is not a model, is damaged, or comes from a newer release."""


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which is replaced whole or not at all.

    Takes convexreg's estimators, alone, after a `StandardScaler` or in a `ConformalRegressor`. Of a
    fitted search, the best estimator is saved.
    """
    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted

    from convexreg.storage.encoding import encode

    if not hasattr(model, "predict"):
        raise ValueError(f"save takes a fitted model, and then a path; got {type(model).__name__}.")
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    arrays: list[Array] = []
    content = encode(model, arrays, "the model")
    try:  # better to hear of it now than when the file is all that is left
        _built(content, arrays)
    except ValueError as error:
        raise ValueError(f"Cannot save this model, since it would not load: {error}.") from error
    header = {"format": _FORMAT, "version": FORMAT_VERSION, "written by": version("convexreg")}
    text = json.dumps(
        {**header, "arrays": len(arrays), "model": content}, indent=1, allow_nan=False
    )
    with atomic_write(path) as file, ZipFile(file, "w") as archive:
        archive.writestr("model.json", text)
        for position, array in enumerate(arrays):
            with archive.open(f"{position}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is ever run.

    Raises `ModelFileError` if the file is damaged, or if its parts do not fit together.
    """
    return _load(path, _built)


def load_to_predict(path: str | os.PathLike[str]) -> TableModel:
    """The table model in a file, with stand-ins for its estimators where they can serve."""

    def build(content: Any, arrays: list[Array]) -> Any:
        with suppress(Exception):  # the estimators themselves then say what is wrong, if anything
            return table_model_in(decode(content, arrays, stand_in_named), path)
        return _built(content, arrays)

    return table_model_in(_load(path, build), path)


def table_model_in(loaded: Any, path: object) -> TableModel:
    if not isinstance(model := getattr(loaded, "model_", loaded), TableModel):
        raise ValueError(f"{path} was saved from Python, and has no record of a table's columns.")
    return model


def _built(content: Any, arrays: list[Array]) -> Any:
    check_model(model := decode(content, arrays))
    return model


def _load(path: str | os.PathLike[str], build: Callable[[Any, list[Array]], Any]) -> Any:
    with Path(path).open("rb") as file:
        try:
            with ZipFile(file) as archive:
                return build(*_read(archive, path))
        except ModelFileError:
            raise
        except MemoryError as error:
            raise MemoryError(f"There is not enough memory to load {path}.") from error
        except Exception as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise ModelFileError(
                f"{path} is damaged, or is not a convexreg model: {reason.rstrip('.')}."
            ) from error


def _read(archive: ZipFile, path: object) -> tuple[Any, list[Array]]:
    document = json.loads(
        _member(archive, "model.json"), parse_float=_finite, parse_constant=_finite
    )
    if not isinstance(document, dict) or document["format"] != _FORMAT:
        raise ValueError("model.json is of another format")
    for name, least in ("version", 1), ("arrays", 0):
        if type(document[name]) is not int or document[name] < least:
            raise ValueError(f"{name} cannot be {document[name]!r:.60}")
        if document["version"] > FORMAT_VERSION:
            raise ModelFileError(
                f"{path} has format version {document['version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade convexreg to load it."
            )
    members = (io.BytesIO(_member(archive, f"{k}.npy")) for k in range(document["arrays"]))
    return document["model"], [np.load(member, allow_pickle=False) for member in members]


def _member(archive: ZipFile, name: str) -> bytes:
    if name not in archive.NameToInfo:
        raise KeyError(name)
    return archive.read(name)  # whole, which makes zipfile compare its checksum


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"model.json holds {text}, which is not a finite number")
    return number
