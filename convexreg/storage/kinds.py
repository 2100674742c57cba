"""What a model file may hold.

The names here, and the names of each class's arguments and fitted attributes, are the file format.
Renaming one needs a new format version and a migration.
"""

from sklearn import model_selection
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from convexreg import kernels, losses
from convexreg.estimators.auto.filling import Filling
from convexreg.estimators.auto.transform import Power
from convexreg.estimators.declared.saved import SavedRegressor
from convexreg.estimators.energy import Peak
from convexreg.estimators.error_bars import ErrorBars
from convexreg.evaluation.conformal import ConformalRegressor
from convexreg.evaluation.pipelines import DenseScaler
from convexreg.evaluation.spread import Spread
from convexreg.kernels.expansion import Expansion, Outputs
from convexreg.kernels.learned.embedding import Embedding
from convexreg.losses.base import ExpressionLoss
from convexreg.losses.smooth import Multiple
from convexreg.models.robust.quadratic import Frame, Quadratic
from convexreg.models.svr.constraints import LinearConstraints
from convexreg.registry import saved_kinds
from convexreg.search.path import PathSearchCV
from convexreg.search.swarm import SwarmSearchCV
from convexreg.solvers import Certificate
from convexreg.tabular.fitting.adapter import Adapter
from convexreg.tabular.fitting.monotone import Monotone
from convexreg.tabular.fitting.preparation import Preparation
from convexreg.tabular.forecasting.anchor import Anchor
from convexreg.tabular.forecasting.combination import Combination
from convexreg.tabular.forecasting.series import Series
from convexreg.tabular.inputs.columns import CategoryColumn, ClockColumn, DateColumn, NumberColumn
from convexreg.tabular.inputs.schema import Schema
from convexreg.tabular.inputs.timeline import Timeline
from convexreg.tabular.model import TableModel
from convexreg.tabular.reading.table import Notation
from convexreg.tabular.record import Record
from convexreg.tabular.regressor import TableRegressor

KINDS: dict[str, type] = {
    **saved_kinds(),
    "declared": SavedRegressor,
    "outputs": Outputs,
    "conformal": ConformalRegressor,
    "path search": PathSearchCV,
    "swarm search": SwarmSearchCV,
    "certificate": Certificate,
    "expansion": Expansion,
    "quadratic": Quadratic,
    "frame": Frame,
    "error bars": ErrorBars,
    "peak": Peak,
    "constraints": LinearConstraints,
    "absolute loss": losses.Absolute,
    "squared loss": losses.Squared,
    "huber loss": losses.Huber,
    "pinball loss": losses.Pinball,
    "expectile loss": losses.Expectile,
    "linex loss": losses.Linex,
    "log-cosh loss": losses.LogCosh,
    "power loss": losses.Power,
    "multiple of a loss": Multiple,
    "truncated loss": losses.Truncated,
    "correntropy loss": losses.Correntropy,
    "expression loss": ExpressionLoss,
    "ramp loss": losses.RampLoss,
    "ramp": losses.Ramp,
    "linear kernel": kernels.Linear,
    "rbf kernel": kernels.RBF,
    "polynomial kernel": kernels.Polynomial,
    "sigmoid kernel": kernels.Sigmoid,
    "precomputed kernel": kernels.Precomputed,
    "blended kernel": kernels.Blend,
    "mixed kernel": kernels.Mixed,
    "symmetrised kernel": kernels.Symmetrised,
    "learned kernel": kernels.Learned,
    "embedding": Embedding,
    "filling": Filling,
    "power": Power,
    "table model": TableModel,
    "table regressor": TableRegressor,
    "adapter": Adapter,
    "anchor": Anchor,
    "combination": Combination,
    "preparation": Preparation,
    "monotone": Monotone,
    "record": Record,
    "series": Series,
    "spread": Spread,
    "schema": Schema,
    "number column": NumberColumn,
    "category column": CategoryColumn,
    "date column": DateColumn,
    "clock column": ClockColumn,
    "notation": Notation,
    "timeline": Timeline,
    "pipeline": Pipeline,
    "scaler": StandardScaler,
    "dense scaler": DenseScaler,
    "k folds": model_selection.KFold,
    "group folds": model_selection.GroupKFold,
    "time folds": model_selection.TimeSeriesSplit,
    "shuffled splits": model_selection.ShuffleSplit,
    "leave one out": model_selection.LeaveOneOut,
}

# Of scikit-learn's classes only these documented arguments are kept, whatever a release adds.
ARGUMENTS: dict[type, tuple[str, ...]] = {
    Pipeline: ("steps",),
    StandardScaler: ("with_mean", "with_std"),
    DenseScaler: ("with_mean", "with_std"),
    model_selection.KFold: ("n_splits", "shuffle", "random_state"),
    model_selection.GroupKFold: ("n_splits", "shuffle", "random_state"),
    model_selection.TimeSeriesSplit: ("n_splits", "max_train_size", "test_size", "gap"),
    model_selection.ShuffleSplit: ("n_splits", "test_size", "train_size", "random_state"),
    model_selection.LeaveOneOut: (),
}
