"""Syntax colours for MLIR and for kernels, a line at a time, so that only what shows is lexed."""

from functools import cache, lru_cache
from itertools import groupby
from typing import Any, Literal

from pygments.token import Token

from workbench.tui.text import Line

Language = Literal["mlir", "c"]

_ROLES = (
    (Token.Comment.Preproc, "symbol"),
    (Token.Comment, "dim"),
    (Token.Keyword.Type, "type"),
    (Token.Keyword, "symbol"),
    (Token.Literal, "literal"),
    (Token.Name.Variable.Global, "symbol"),
    (Token.Name.Variable, "value"),
    (Token.Name.Namespace, "op"),
    (Token.Name.Function, "op"),
    (Token.Name.Type, "type"),
    (Token.Name.Attribute, "symbol"),
    (Token.Name.Label, "symbol"),
)


@lru_cache(maxsize=4096)
def highlight(text: str, language: Language = "mlir") -> Line:
    tokens = _lexer(language).get_tokens_unprocessed(text + "\n")
    runs = groupby(tokens, key=lambda token: _role(token[1]))
    joined = (("".join(token[2] for token in run), role) for role, run in runs)
    return tuple((part.removesuffix("\n"), role) for part, role in joined)


@cache
def _role(token: Any) -> str:
    return next((role for kind, role in _ROLES if token in kind), "")


@cache
def _lexer(language: Language) -> Any:
    if language == "c":
        from pygments.lexers.c_like import CudaLexer

        return CudaLexer()
    from mlir_pygments import MLIRLexer

    return MLIRLexer()
