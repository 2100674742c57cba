"""The gallery: each model with its formula, its paper and a picture of what it is for."""

import re
import sys
from pathlib import Path
from unicodedata import normalize

import convexreg
from convexreg.registry import CATALOGUE, saved_kinds
from convexreg.variants.twin import pair
from manual import derivations, scenes
from manual.sources import append

_TWIN = '"Twin support vector regression with Huber loss" (doi:10.3233/JIFS-16629)'
_PSVR = "Pablo Benavides-Herrera's R package psvr"
_ROBUST = (
    'Wang, Zhang, Zhang and Yi, "Robust quadratic regression and its application to energy-growth '
    'consumption problem"'
)
# A title, a page, what is minimised, and the source. A variant has these in its module's docstring.
_BUILT_IN = {
    convexreg.SVR: (
        "ε-SVR",
        "svr.md",
        r"\frac{1}{2}\|f\|^2 + C \sum_i s_i \max(|r_i| - \varepsilon, 0)",
        "This is the model of scikit-learn's SVR, and it takes any other loss too",
    ),
    convexreg.TwinSVR: (
        "Twin SVR",
        "twin.md",
        r"\frac{1}{2}\sum_i s_i r_i^2 + \frac{\text{ridge}}{2}\sum_j \frac{w_j^2}{s_j}"
        r" + C \sum_i s_i L(\min(r_i, 0)), \quad r = y - \varepsilon - f_1(x)",
        f"The upper function is the mirror image. The model is from {_TWIN}",
    ),
    convexreg.MAPESVR: (
        "SVR on absolute percentage errors",
        "svr.md#percentage-errors",
        r"\frac{1}{2}\|f\|^2 + C \sum_i s_i \max(100 |r_i| / y_i - \varepsilon, 0)",
        f"The model is from {_PSVR}",
    ),
    convexreg.RMSPESVR: (
        "SVR on squared percentage errors",
        "svr.md#percentage-errors",
        r"\frac{1}{2}\|f\|^2 + \frac{C}{2} \sum_i s_i \frac{r_i^2}{y_i^2}",
        f"The model is from {_PSVR}",
    ),
    convexreg.PDISVR: (
        "Density-weighted SVR",
        "svr.md#pdisvr",
        r"\|w\|_1 + C \sum_i s_i \max(p_i |r_i| - \varepsilon, 0)",
        'Here p is a density at each row. The model is from Fan and Yan, "Probability distribution '
        "and deviation information fusion driven support vector regression model and its "
        'application"',
    ),
    convexreg.ReweightedLSSVR: (
        "Reweighted least-squares SVR",
        "svr.md#reweighted-least-squares",
        r"\frac{1}{2}\|f\|^2 + \frac{C}{2} \sum_i s_i v_i r_i^2",
        "The weight v falls where a first fit misses by far. The model follows Suykens and others, "
        '"Weighted least squares support vector machines: robustness and sparse approximation"',
    ),
    convexreg.AutoRegressor: (
        "Least-squares SVR with a learned kernel",
        "auto.md",
        r"\frac{1}{2}\|f\|^2 + \frac{C}{2} \sum_i s_i (g(y_i) - f(x_i))^2",
        "The kernel, C and the transform g are learned from the rows. It follows no one paper",
    ),
    convexreg.RobustQuadraticRegressor: (
        "Robust quadratic regression",
        "robust.md",
        r"\sum_i s_i \max_{(\Delta x, \Delta y) \in U_i} (y_i + \Delta y - f(x_i + \Delta x))^2",
        f"Here f is a quadratic, and each U an ellipsoid. The model is from {_ROBUST}",
    ),
    convexreg.EnergyGrowthRegressor: (
        "The energy-growth model",
        "robust.md#the-energy-growth-model",
        r"\sum_{i \text{ kept}} s_i \max_{(\Delta x, \Delta y) \in U_i}"
        r" (y_i + \Delta y - f(x_i + \Delta x))^2",
        f"Each U is a ball that grows with its row's size. The model is from {_ROBUST}",
    ),
}


# From the Unicode of the docstrings' formulas to LaTeX, in this order.
_TO_LATEX = {
    r"[a-z]{2,}(?: [a-z]{2,})*": lambda m: rf"\text{{{m[0]}}}",
    r"\\text\{(max|exp)\}": r"\\\1",
    r"  +": r"\\quad ",
    r"(?<=\}) | (?=\\text)": r"\\;",
    r"[ᵢⱼₘ₁₂₊]+": lambda m: f"_{{{normalize('NFKC', m[0])}}}",
    r"√\((.*)\)": r"\\sqrt{\1}",
}
_SYMBOLS = str.maketrans(
    {"½": r"\frac{1}{2}", "Σ": r"\sum ", "‖": r"\|", "²": "^2", "ᵀ": r"^\top ", "*": "^*", "−": "-"}
    | {"·": r"\cdot ", "≤": r"\le ", "≥": r"\ge "}
)


def write(docs: Path) -> None:
    """Draw the pictures into docs/gallery, and add the entries below docs/gallery.md."""
    (docs / "gallery").mkdir()
    parts = ["## Built-in models"]
    for kind, (title, page, formula, source) in _BUILT_IN.items():
        text = f"$$\n\\text{{minimise}} \\quad {formula}\n$$\n\n{source}. [More]({page})."
        parts.append(_entry(docs, kind, title, text))

    published = sorted(set(saved_kinds().values()) - set(_BUILT_IN), key=lambda kind: kind.__name__)
    twins = [kind for kind in published if kind.__module__.startswith(pair.__package__)]
    parts.append("## Published models")
    parts += [_variant(docs, kind) for kind in published if kind not in twins]
    parts += ["## Published twin models", _as_markdown(pair.__doc__)]
    parts += [_variant(docs, kind) for kind in twins]
    append(docs / "gallery.md", "\n\n".join(parts) + "\n")


def _variant(docs: Path, kind: type) -> str:
    text = sys.modules[kind.__module__].__doc__
    text = text.replace("`pair.py` defines the fit and lists the departures. ", "")
    return _entry(docs, kind, kind.__name__, _as_markdown(text))


def _entry(docs: Path, kind: type, title: str, text: str) -> str:
    picture = f"gallery/{kind.__name__}.png"
    caption, figure = scenes.draw(kind)
    figure.savefig(docs / picture, dpi=130)
    name = next(name for name, entry in CATALOGUE.items() if entry.build is kind)
    usage = f"`{kind.__name__}`, or `--model {name}`"
    usage += f" · [Derivation](derivations/{name}.md)" * (name in derivations.MODELS)
    return f"### {title}\n\n{usage}\n\n{text}\n\n![{caption}]({picture})\n\n*{caption}*"


def _as_markdown(docstring: str) -> str:
    """An indented paragraph is a formula, and a star elsewhere is no emphasis."""
    return "\n\n".join(
        f"$$\n{_as_latex(part)}\n$$" if part.startswith("    ") else part.replace("*", r"\*")
        for part in docstring.strip().split("\n\n")
    )


def _as_latex(formula: str) -> str:
    lines = []
    for line in formula.splitlines():
        indent, line = r"\qquad " * line.startswith(" " * 5), line.strip()
        for pattern, replacement in _TO_LATEX.items():
            line = re.sub(pattern, replacement, line)
        lines.append(indent + line.translate(_SYMBOLS))
    return rf"\begin{{array}}{{l}}{r' \\ '.join(lines)}\end{{array}}"
