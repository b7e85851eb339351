"""Read a pipeline in MLIR's syntax, `a,b{opt=1},func.func(c)`, as one stage per pass."""

import dataclasses
import difflib
import re
import shlex
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ir.bindings import passmanager
from ir.errors import InputError, Source
from passes.base import Pass
from passes.external import ExternalTool
from passes.native import NativePass, loaded_context
from passes.registry import BUILT_IN
from passes.transform_script import TransformScript
from passes.user import find_user_pass, pass_file

_TOKEN = re.compile(r"""\"[^"]*"|'[^']*'|[(){},]""")
_ELEMENT = re.compile(
    r"""([^\s(){}"',]+|"[^"]+"|'[^']+')\s*(?:\{(?P<options>.*)\}|\((?P<nested>.*)\))?""", re.DOTALL
)
_BARE_NAME = re.compile(r"[\w-]+")
_CLOSERS = {"(": ")", "{": "}"}
_FUNCTION_ANCHORS = ("func.func", "util.func")
_ADAPTERS = {ExternalTool.name: ExternalTool}
_MAX_DEPTH = 32
_CLOSE_ENOUGH = 0.65


@dataclass(frozen=True)
class Stage:
    """A pass, and the pipeline text that would select it again."""

    text: str
    transform: Pass
    file: str | None = None
    """The user's file that the pass was read from."""

    @property
    def name(self) -> str:
        """The bare name: `cse` for `func.func(cse{x=1})`."""
        if not isinstance(self.transform, NativePass):
            return self.transform.title
        return self.text.partition("{")[0].rpartition("(")[2].rstrip(")")


def parse_pipeline(text: str) -> list[Stage]:
    return list(_stages(text, 0, ()))


def _stages(text: str, offset: int, anchors: tuple[str, ...]) -> Iterator[Stage]:
    for start, element in _split(text, offset):
        match = _ELEMENT.fullmatch(element)
        if not match:
            names = [word.lstrip("-") for word in element.split()]
            hint = (
                f"; write {','.join(names)}"
                if all(map(_BARE_NAME.fullmatch, names or [""]))
                else ""
            )
            raise _error(f"expected a pass name, found {element!r}{hint}", start)
        name = match[1].strip("\"'")
        if match["nested"] is not None:
            inner = anchors if name == "builtin.module" and not anchors else (*anchors, name)
            yield from _stages(match["nested"], start + match.start("nested"), inner)
        elif name.endswith(".mlir"):
            yield Stage(element, TransformScript.read(name), name)
        elif found := BUILT_IN.get(name) or _ADAPTERS.get(name) or find_user_pass(name):
            transform = _configure(found, match["options"] or "", start)
            yield Stage(element, transform, pass_file(name))
        else:
            yield _native(name, element, anchors, start)


def _split(text: str, offset: int) -> Iterator[tuple[int, str]]:
    """The elements between top-level commas, each with its offset in the whole pipeline."""
    opened: list[re.Match[str]] = []
    cuts = [-1]
    for token in _TOKEN.finditer(text):
        if token[0] in _CLOSERS:
            opened.append(token)
            if len(opened) > _MAX_DEPTH:
                raise _error(f"nested more than {_MAX_DEPTH} deep", offset + token.start())
        elif token[0] in _CLOSERS.values():
            if not opened or _CLOSERS[opened.pop()[0]] != token[0]:
                raise _error(f"unmatched {token[0]!r}", offset + token.start())
        elif token[0] == "," and not opened:
            cuts.append(token.start())
    if opened:
        raise _error(f"{opened[-1][0]!r} is never closed", offset + opened[-1].start())
    if text.strip():
        for left, right in zip(cuts, [*cuts[1:], len(text)], strict=True):
            element = text[left + 1 : right].lstrip()
            yield offset + right - len(element), element.rstrip()


def _configure(transform: type[Pass], options: str, start: int) -> Pass:
    known = {field.name.replace("_", "-"): field.name for field in dataclasses.fields(transform)}
    values: dict[str, Any] = {}
    try:
        hints = typing.get_type_hints(transform) if options else {}
        for option in shlex.split(options):
            key, has_value, value = option.partition("=")
            if key not in known:
                raise ValueError(_no_such_option(transform, key, list(known)))
            values[known[key]] = _convert(value if has_value else "true", hints[known[key]])
        return transform(**values)
    except (ValueError, TypeError) as error:
        raise _error(f"{transform.name}: {error}", start) from None
    except Exception as error:  # A user's class can do anything as it is made.
        raise _error(f"{transform.name}: {type(error).__name__}: {error}", start) from None


def _no_such_option(transform: type[Pass], key: str, known: list[str]) -> str:
    if key in vars(transform).get("__annotations__", ()) and not known:
        return f"{key!r} is an option only if the class is a @dataclass(frozen=True)"
    return f"no option {key!r}; it has: {', '.join(known) or 'none'}"


def _convert(text: str, kind: Any) -> Any:
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return _convert(text, next(member for member in members if member is not types.NoneType))
    if origin in (tuple, list):
        return origin(_convert(item, members[0]) for item in text.split(",") if item)
    if kind is not bool:
        return kind(text)
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"expected true or false, found {text!r}")
    return text.lower() in ("true", "1")


def _native(name: str, element: str, anchors: tuple[str, ...], start: int) -> Stage:
    for anchor in reversed(anchors):
        element = f"{anchor}({element})"
    problem = _rejection(element)
    if problem is None:
        return Stage(element, NativePass(element, anchors))
    if "does not refer to a registered pass" in problem:
        from passes import catalog

        known = [entry.name for entry in (*catalog.ours(), *catalog.native())]
        close = difflib.get_close_matches(name, known, n=1, cutoff=_CLOSE_ENOUGH)
        hint = f"did you mean {close[0]!r}?" if close else "`irwb passes` lists them"
        raise _error(f"unknown pass {name!r}; {hint}", start)
    # As mlir-opt does, nest a pass that only runs on functions.
    nested = [f"{anchor}({element})" for anchor in _FUNCTION_ANCHORS]
    if accepted := [candidate for candidate in nested if _rejection(candidate) is None]:
        return Stage(element, NativePass(",".join(accepted)))
    raise _error(problem, start)


def _rejection(element: str) -> str | None:
    try:
        passmanager.PassManager.parse(f"builtin.module({element})", loaded_context())
    except ValueError as error:
        return " ".join(str(error).split())
    return None


def _error(cause: str, offset: int) -> InputError:
    return InputError(cause, Source("<pipeline>", 1, offset + 1))
