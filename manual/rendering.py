"""A Sphinx extension: formulas as MathML, plain docstrings, and public names as links."""

import re
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.util.logging import getLogger

from manual.reference import public_names


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_write_formula, None), (_write_formula, None))
    app.connect("autodoc-process-docstring", _read_as_plain_text, priority=400)
    app.connect("doctree-read", _link_public_names)


def _write_formula(writer: Any, node: nodes.Element) -> None:
    """Browsers set MathML themselves, so the site needs no script and no network."""
    # latex2mathml does not know the environment aligned.
    latex = node.astext().replace(r"\begin{aligned}", r"\begin{array}{rlrlrl}")
    latex = latex.replace(r"\end{aligned}", r"\end{array}")
    # Nor does it size these brackets, and it stretches only one bar of a norm.
    latex = re.sub(r"\\Big[lr](?=\\[lr](Vert|angle))", "", latex)
    latex = re.sub(r"(?<!\\left)(?<!\\right)\\[lr]Vert", r"\\|", latex)
    is_block = isinstance(node, nodes.math_block)
    if is_block:
        latex = re.sub(r"\\(min|max)_", r"\\\1\\limits_", latex)
    mathml = convert(latex, display="block" if is_block else "inline")
    if unknown := re.findall(r"\\[a-zA-Z]+", mathml):
        getLogger(__name__).warning("MathML has no %s.", ", ".join(unknown), location=node)
    mathml = mathml.replace("<mi>&#x000B1;</mi>", "<mo>&#x000B1;</mo>")
    # A browser would space a bar, a slash, and a minus after "(" or "," as binary operators.
    tight = r'\1 lspace="0" rspace="0"\2'
    mathml = re.sub(r"(<mo[^>]*)(>&#x0(?:007C|2016|002F);)", tight, mathml)
    mathml = re.sub(r"(&#x0002[8C];</mo><mo)(>&#x02212;)", tight, mathml)
    writer.body.append(f'<div class="formula">{mathml}</div>' if is_block else mathml)
    raise nodes.SkipNode


def _read_as_plain_text(
    app: Sphinx, what: str, name: str, obj: Any, options: Any, lines: list[str]
) -> None:
    """Docstrings are written for `help`: |r| is no substitution, and an indented block is code."""
    paragraphs = []
    for paragraph in "\n".join(lines).split("\n\n"):
        if paragraph.startswith("    "):
            paragraphs += ["::", paragraph]
        else:
            paragraphs.append(
                re.sub(r"(`[^`]*`)|[|*]|_\b", lambda m: m[1] or rf"\{m[0]}", paragraph)
            )
    lines[:] = "\n\n".join(paragraphs).split("\n")


def _link_public_names(app: Sphinx, tree: nodes.document) -> None:
    """`SVR` and `SVR(C=1)` lead to the reference. A bare lower-case word may be a parameter."""
    targets = {name.rpartition(".")[2]: name for name in public_names()}
    for code in list(tree.findall(nodes.literal)):
        word = re.fullmatch(r"(\w+)(\(.*\))?", code.astext())
        if not word or word[1] not in targets or (word[0].isalpha() and word[0].islower()):
            continue
        if isinstance(code.parent, nodes.paragraph):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=targets[word[1]])
            code.replace_self(link)
            link += code
