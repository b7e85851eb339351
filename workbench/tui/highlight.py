"""Syntax colours for MLIR and for kernels, a line at a time, so that only what shows is lexed."""

from functools import cache, lru_cache
from typing import Any, Literal

from pygments.token import Token

from workbench.tui.text import Line, Run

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
    runs: list[Run] = []
    for _, token, part in tokens:
        if runs and (part.isspace() or runs[-1][1] == _role(token)):
            runs[-1] = runs[-1][0] + part, runs[-1][1]
        else:
            runs.append((part, _role(token)))
    return (*runs[:-1], (runs[-1][0].removesuffix("\n"), runs[-1][1]))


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
