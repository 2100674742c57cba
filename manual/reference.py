"""The reference: every public name from its docstring, and every command from its options."""

import inspect
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from convexreg.cli.app import app
from manual.sources import append, toctree

_MODULES = "", ".variants", ".losses", ".kernels", ".datasets", ".plots", ".tabular", ".derivations"
# A name goes on the page of the innermost of these packages that defines it.
_PAGES = {
    "Estimators": ["estimators", "tabular.regressor", "models.robust"],
    "Published models": ["variants"],
    "Your own model": ["estimators.declared", "models.declared"],
    "Losses": ["losses"],
    "Kernels": ["kernels"],
    "Solving": ["solvers", "models.certificate", "numerics"],
    "Derivations": ["derivations"],
    "Tuning": ["search"],
    "Evaluation": ["evaluation", "reports"],
    "Data and files": ["datasets", "tabular", "storage"],
    "Plots": ["plots"],
}
# Private names, metadata routing (in scikit-learn's manual), and the automatic grid's inner parts.
_UNLISTED = re.compile(r"_.*|set_\w+_request|get_metadata_routing|Ladder|ladders")


@cache
def public_names() -> dict[str, Any]:
    """Each public class and function, under the shortest name that imports it."""
    found: dict[str, Any] = {}
    for module in (import_module(f"convexreg{suffix}") for suffix in _MODULES):
        for name in getattr(module, "__all__", dir(module)):
            value = getattr(module, name)
            if not _UNLISTED.fullmatch(name) and callable(value) and value not in found.values():
                found[f"{module.__name__}.{name}"] = value
    return found


def write(docs: Path) -> None:
    """Write the pages into docs/reference, and their index below docs/reference.md."""
    (docs / "reference").mkdir()
    pages, index = [], []
    for title in _PAGES:
        names = {name: value for name, value in public_names().items() if _page(value) == title}
        pages.append(f"reference/{title.lower().replace(' ', '-')}.rst")
        entries = [_entry(name, value) for name, value in names.items()]
        text = "\n\n".join([f"{title}\n{'=' * len(title)}", *entries])
        (docs / pages[-1]).write_text(text + "\n", encoding="utf-8")
        rows = [(f"{{py:obj}}`~{name}`", _summary(value.__doc__)) for name, value in names.items()]
        index += [f"## {title}", _table(("Name", "What it is"), rows)]

    commands = get_command(app).commands
    text = "\n\n".join(["# Commands", *(_command(*item) for item in commands.items())])
    (docs / "reference" / "commands.md").write_text(text + "\n", encoding="utf-8")
    rows = [
        (f"[`convexreg {name}`](reference/commands.md#convexreg-{name})", _summary(command.help))
        for name, command in commands.items()
    ]
    index += ["## Commands", _table(("Command", "What it does"), rows)]
    append(docs / "reference.md", "\n\n".join(index) + toctree([*pages, "reference/commands.md"]))


def _page(value: Any) -> str:
    module = value.__module__.removeprefix("convexreg.")
    matches = [(f, title) for title, fs in _PAGES.items() for f in fs if module.startswith(f)]
    return max(matches, key=lambda match: len(match[0]))[1]


def _entry(name: str, value: Any) -> str:
    module, _, short = name.rpartition(".")
    lines = [f".. currentmodule:: {module}", ""]
    lines.append(f".. auto{'class' if isinstance(value, type) else 'function'}:: {short}")
    if isinstance(value, type):
        if any(base in public_names().values() for base in value.__bases__):
            lines.append("   :show-inheritance:")
        if members := _members(value):
            lines.append(f"   :members: {', '.join(members)}")
    return "\n".join([*lines, "", f"   ``from {module} import {short}``"])


def _members(kind: type) -> list[str]:
    """Its documented methods and fields, without those that a public base class shows."""
    shown_elsewhere = [base for base in kind.__mro__[1:] if base in public_names().values()]
    own = [
        base
        for base in kind.__mro__
        if base.__module__.startswith("convexreg")
        and not any(issubclass(other, base) for other in shown_elsewhere)
    ]
    names = {
        name
        for base in own
        for name, member in vars(base).items()
        if hasattr(member, "__get__") and not _UNLISTED.fullmatch(name)
        if member.__doc__ and name not in getattr(kind, "_fields", ())
    }
    return sorted(names | set(_described_fields(kind)))


def _described_fields(kind: type) -> list[str]:
    return re.findall(r'^    ([a-z]\w*): .*\n    """', inspect.getsource(kind), re.M)


def _command(name: str, command: Any) -> str:
    def row(option: Any) -> tuple[str, ...]:
        is_argument = option.param_type_name == "argument"
        flags = "" if is_argument else ", ".join([*option.opts, *option.secondary_opts])
        kind = option.type_descriptor.annotation
        value = option.metavar or "|".join(get_args(kind) if get_origin(kind) is Literal else ())
        meaning = re.sub(r"--[\w-]+", r"`\g<0>`", option.help or "")
        usage = f"{flags} {value}".strip() or option.name.upper()
        has_default = option.default is not None and option.default is not False
        return f"`{usage}`", meaning, f"`{option.default}`" * has_default

    rows = [row(option) for option in command.params if not option.hidden]
    table = _table(("Argument", "Meaning", "Default"), rows) if rows else ""
    return f"## convexreg {name}\n\n{command.help}\n\n{table}"


def _summary(docstring: str) -> str:
    return " ".join(docstring.split("\n\n")[0].split())


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "".join(f"| {' | '.join(c.replace('|', r'\|') for c in line)} |\n" for line in lines)
