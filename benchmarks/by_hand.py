"""The script that a user of scikit-learn would write in place of `convexreg fit` and `predict`.

    by_hand.py fit TABLE MODEL LIBRARY TUNING_ROWS FITTING_ROWS
    by_hand.py predict TABLE MODEL OUTPUT

It is given the command's own sample sizes, tunes on a grid of about as many points as the command
tries, and prints its cross-validated RMSE. Without MODEL, as "-", it only compares.
"""

import pickle
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd


def encoded(table: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(table.drop(columns="air_time")).to_numpy(float)


def tuned(X, y, library, tuning_rows, fitting_rows):
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    svr = make_pipeline(StandardScaler(), import_module(f"{library}.svm").SVR(cache_size=4000))
    grid = {
        "svr__C": y.std() * np.array([1, 4, 16, 64, 256]),
        "svr__gamma": [0.05, 0.2, 0.8],
        "svr__epsilon": y.std() * np.array([0.03, 0.1, 0.3]),
    }
    search = GridSearchCV(svr, grid, cv=3, scoring="neg_mean_squared_error", refit=False)
    svr.set_params(**search.fit(X[:tuning_rows], y[:tuning_rows]).best_params_)
    return svr.fit(X[:fitting_rows], y[:fitting_rows])


def fit(table: pd.DataFrame, model: str, library: str, *sizes: str) -> None:
    from sklearn.model_selection import KFold

    X, y, errors = encoded(table), table["air_time"].to_numpy(), []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        errors.append(
            tuned(X[train], y[train], library, *map(int, sizes)).predict(X[test]) - y[test]
        )
    print(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    if model != "-":
        Path(model).write_bytes(pickle.dumps(tuned(X, y, library, *map(int, sizes))))


def predict(table: pd.DataFrame, model: str, output: str) -> None:
    predictions = pickle.loads(Path(model).read_bytes()).predict(encoded(table))
    table.assign(prediction=predictions).to_csv(output, index=False)


if __name__ == "__main__":
    command, path, *rest = sys.argv[1:]
    {"fit": fit, "predict": predict}[command](pd.read_csv(path), *rest)
