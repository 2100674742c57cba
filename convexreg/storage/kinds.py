"""What a model file may hold.

The names here, and the names of each class's arguments and fitted attributes, are the file format.
Renaming one needs a new format version and a migration.
"""

from functools import cache
from pkgutil import resolve_name

# With the registry's estimators. Each class is imported only when a file holds one.
KINDS = {
    "declared": "convexreg.estimators.declared.saved:SavedRegressor",
    "outputs": "convexreg.kernels.expansion:Outputs",
    "conformal": "convexreg.evaluation.conformal:ConformalRegressor",
    "path search": "convexreg.search.path:PathSearchCV",
    "swarm search": "convexreg.search.swarm:SwarmSearchCV",
    "certificate": "convexreg.models.certificate:Certificate",
    "expansion": "convexreg.kernels.expansion:Expansion",
    "quadratic": "convexreg.models.robust.quadratic:Quadratic",
    "frame": "convexreg.models.robust.quadratic:Frame",
    "error bars": "convexreg.estimators.error_bars:ErrorBars",
    "peak": "convexreg.models.robust.quadratic:Peak",
    "constraints": "convexreg.models.svr.constraints:LinearConstraints",
    "absolute loss": "convexreg.losses:Absolute",
    "squared loss": "convexreg.losses:Squared",
    "huber loss": "convexreg.losses:Huber",
    "pinball loss": "convexreg.losses:Pinball",
    "expectile loss": "convexreg.losses:Expectile",
    "linex loss": "convexreg.losses:Linex",
    "log-cosh loss": "convexreg.losses:LogCosh",
    "power loss": "convexreg.losses:Power",
    "multiple of a loss": "convexreg.losses.smooth:Multiple",
    "truncated loss": "convexreg.losses:Truncated",
    "correntropy loss": "convexreg.losses:Correntropy",
    "expression loss": "convexreg.losses.base:ExpressionLoss",
    "ramp loss": "convexreg.losses:RampLoss",
    "ramp": "convexreg.losses:Ramp",
    "linear kernel": "convexreg.kernels:Linear",
    "rbf kernel": "convexreg.kernels:RBF",
    "polynomial kernel": "convexreg.kernels:Polynomial",
    "sigmoid kernel": "convexreg.kernels:Sigmoid",
    "precomputed kernel": "convexreg.kernels:Precomputed",
    "blended kernel": "convexreg.kernels:Blend",
    "mixed kernel": "convexreg.kernels:Mixed",
    "symmetrised kernel": "convexreg.kernels:Symmetrised",
    "learned kernel": "convexreg.kernels:Learned",
    "embedding": "convexreg.kernels.learned.embedding:Embedding",
    "filling": "convexreg.estimators.auto.filling:Filling",
    "power": "convexreg.estimators.auto.power:Power",
    "table model": "convexreg.tabular.model:TableModel",
    "table regressor": "convexreg.tabular.regressor:TableRegressor",
    "adapter": "convexreg.tabular.fitting.adapter:Adapter",
    "anchor": "convexreg.tabular.forecasting.anchor:Anchor",
    "combination": "convexreg.tabular.forecasting.combination:Combination",
    "preparation": "convexreg.tabular.fitting.preparation:Preparation",
    "monotone": "convexreg.tabular.fitting.monotone:Monotone",
    "record": "convexreg.tabular.record:Record",
    "series": "convexreg.tabular.forecasting.series:Series",
    "spread": "convexreg.evaluation.spread:Spread",
    "schema": "convexreg.tabular.inputs.schema:Schema",
    "number column": "convexreg.tabular.inputs.columns:NumberColumn",
    "category column": "convexreg.tabular.inputs.columns:CategoryColumn",
    "date column": "convexreg.tabular.inputs.columns:DateColumn",
    "clock column": "convexreg.tabular.inputs.columns:ClockColumn",
    "notation": "convexreg.tabular.reading.table:Notation",
    "timeline": "convexreg.tabular.inputs.timeline:Timeline",
    "pipeline": "sklearn.pipeline:Pipeline",
    "scaler": "sklearn.preprocessing:StandardScaler",
    "dense scaler": "convexreg.evaluation.pipelines:DenseScaler",
    "k folds": "sklearn.model_selection:KFold",
    "group folds": "sklearn.model_selection:GroupKFold",
    "time folds": "sklearn.model_selection:TimeSeriesSplit",
    "shuffled splits": "sklearn.model_selection:ShuffleSplit",
    "leave one out": "sklearn.model_selection:LeaveOneOut",
}

# Of scikit-learn's classes only these documented arguments are kept, whatever a release adds.
ARGUMENTS: dict[str, tuple[str, ...]] = {
    "pipeline": ("steps",),
    "scaler": ("with_mean", "with_std"),
    "dense scaler": ("with_mean", "with_std"),
    "k folds": ("n_splits", "shuffle", "random_state"),
    "group folds": ("n_splits", "shuffle", "random_state"),
    "time folds": ("n_splits", "max_train_size", "test_size", "gap"),
    "shuffled splits": ("n_splits", "test_size", "train_size", "random_state"),
    "leave one out": (),
}


def kind_named(name: str) -> type | None:
    if name in KINDS:
        return resolve_name(KINDS[name])
    from convexreg.registry import saved_kinds

    return saved_kinds().get(name)


@cache
def kind_names() -> dict[type, str]:
    from convexreg.registry import saved_kinds

    kinds = saved_kinds() | {name: resolve_name(place) for name, place in KINDS.items()}
    return {kind: name for name, kind in kinds.items()}


def is_fitted_attribute(kind_name: str, name: str) -> bool:
    private = name.startswith("_" if kind_name in ARGUMENTS else "__")
    return name.endswith("_") and not private
