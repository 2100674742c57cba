"""The paper's tables from our studies, the published numbers beside ours, and their uncertainty."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from convexreg import Ranking, Study, rank_models
from papers.common import in_words
from papers.twin.models import FIT_TERMS, PAPERS_THREE

METRICS = ["MAE", "RMSE", "SSE/SST", "SSR/SST"]
TABLE_OF = {"clean": 3, "noisy": 5, "index shuffled": 7}
"""The paper's table of errors for an experiment. Its table of ranks is the next one."""

_CONTRASTS = [
    ("HN-TSVR", "TSVR"),
    ("HN-TSVR", "GN-TSVR"),
    ("HN-TSVR", "GN-TSVR unbounded"),
    ("GN-TSVR", "TSVR"),
    ("GN-TSVR σ", "TSVR"),
    ("GN-TSVR σ unbounded", "TSVR"),
    ("HN-TSVR", "SVR"),
    ("HN-TSVR", "mean"),
    ("HN-TSVR", "previous close"),
    ("tuned ridge", "HN-TSVR"),
    ("tuned ridge", "SVR"),
    *((f"{name} fit term", against) for name in FIT_TERMS for against in ("HN-TSVR", "SVR")),
    ("tuned ridge", "previous close"),
]


def published(table: int) -> pd.DataFrame:
    """The means that the paper prints, by data set and model."""
    everything = pd.read_csv(Path(__file__).with_name("published.csv"), index_col=[0, 1, 2])
    return everything.xs(table, level="table")


def published_ranking(table: int) -> Ranking:
    return rank_models(published(table)["MAE"].unstack()[PAPERS_THREE], digits=7)


def result_tables(studies: Mapping[str, Study]) -> Iterator[tuple[str, pd.DataFrame]]:
    low_noise = _errors(studies["sinc 0.15"])
    matched = low_noise.index.get_level_values("model").str.contains("σ")
    both = pd.concat([low_noise[~matched], _errors(studies["sinc 1"])])
    yield "table1", _beside(both, published(1))
    second = ["TSVR", "GN-TSVR σ", "GN-TSVR σ unbounded", "HN-TSVR"]
    yield "table2", _beside(low_noise.loc[:, second, :], published(2))
    for name, number in TABLE_OF.items():
        yield f"table{number}", _beside(_errors(studies[name]), published(number))
        yield f"table{number + 1}", _ranks(studies[name], published_ranking(number))
    yield "outliers", _errors(studies["sinc outliers"])
    yield "index-forward", _errors(studies["index forward"])
    yield "rank-tests", _rank_tests(studies)
    differences = {name: _differences(study) for name, study in studies.items()}
    yield "differences", pd.concat(differences, names=["experiment"])


def folds(studies: Mapping[str, Study]) -> pd.DataFrame:
    """Every fold's scores, with the parameters that tuning chose."""
    table = pd.concat({name: study.folds for name, study in studies.items()}, names=["experiment"])
    chosen = table["params"].map(in_words)
    gaps = table["worst_gap"].map("{:.0e}".format, na_action="ignore")
    return table[[*METRICS, "support_vectors", "error"]].assign(worst_gap=gaps, params=chosen)


def _errors(study: Study) -> pd.DataFrame:
    columns = [column for metric in METRICS for column in (metric, f"{metric} std")]
    return study.summary[[*columns, "support vectors"]]


def _beside(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    table = ours.copy()
    for metric in METRICS:
        place = table.columns.get_loc(metric)
        table.insert(place, f"published {metric}", theirs[metric].reindex(ours.index))
    return table


def _ranks(study: Study, theirs: Ranking) -> pd.DataFrame:
    ranks = study.ranking("MAE", PAPERS_THREE).ranks.join(theirs.ranks.add_prefix("published "))
    ranks.loc["average"] = ranks.mean()
    return ranks


def _rank_tests(studies: Mapping[str, Study]) -> pd.DataFrame:
    """Friedman and Wilcoxon–Holm among the paper's three models, on its MAE and on ours."""
    unbounded = ["TSVR", "GN-TSVR unbounded", "HN-TSVR"]
    rankings = {(name, "published"): published_ranking(table) for name, table in TABLE_OF.items()}
    for name in [*TABLE_OF, "index forward"]:
        rankings[name, "ours"] = studies[name].ranking("MAE", PAPERS_THREE)
        rankings[name, "ours, unbounded"] = studies[name].ranking("MAE", unbounded)
    tests = {
        key: ranking.pairs.assign(**{"Friedman p": ranking.friedman.pvalue})
        for key, ranking in sorted(rankings.items())
    }
    return pd.concat(tests, names=["experiment", "numbers"])


def _differences(study: Study) -> pd.DataFrame:
    """Changes in MAE over what is independent: data sets, or the groups of one sinc experiment."""
    errors = study.scores("MAE")
    if len(errors) == 1:
        errors = study.folds["MAE"].unstack("model")
    rows = {
        (model, against): percent_change(errors[model], errors[against])
        for model, against in _CONTRASTS
        if model in errors and against in errors
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", "against"])


def percent_change(errors: pd.Series, reference: pd.Series) -> dict[str, float]:
    """The geometric mean of the ratios, as a percentage change, with a 95% t interval."""
    logs = np.log(errors / reference)
    reach = stats.t.ppf(0.975, len(logs) - 1) * logs.sem()
    change, low, high = 100 * np.expm1(logs.mean() + np.array([0, -reach, reach]))
    lower = int((errors < reference).sum())
    return {"MAE change %": change, "from": low, "to": high, "lower in": lower, "of": len(logs)}
