"""Parse MLIR text or bytecode into a snapshot."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ir.bindings import mlir, new_context, walk
from ir.errors import InputError, Source
from ir.isolation import Crashed, isolated
from ir.locations import first_diagnostic, first_place
from ir.snapshot import Snapshot
from ir.text.lexing import too_deep_at, without_locations

MAX_NESTING = 200
SPLIT_FILE = "irwb.split_file"
"""The attribute of a module whose members are the modules of a split file's cases."""

_SPLIT_MARKER = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_EXPECTS_ERROR = re.compile(r"//\s*expected-error")
_RESULT_NAME = re.compile(r"(%[\w$.-]+)(?::\d+)?(?:\s*,\s*%[\w$.-]+)*\s*=\s*$")
_NAME_REACH = 200
_PRINTED_ERROR = re.compile(r"(loc\(.*?\)): error: (.*)")
_PARSE_SECONDS = 600
_SEQUENCE = "transform.named_sequence"

Place = Callable[[int], Source]
"""From a line of the text that is parsed to that line in the user's file."""


@dataclass
class _Parsed:
    module: Any
    sources: list[Source]
    notes: list[tuple[Source, str]]


def parse(text: str, file: str = "<string>", place: Place | None = None) -> Snapshot:
    """The cases of a `// -----` split file become one module."""
    context, where = new_context(), place or (lambda line: Source(file, line))
    cases, skipped, offset = [], [], 0
    chunks = _SPLIT_MARKER.split(text) if "// -----" in text else [text]
    for chunk in chunks:
        shifted = _shifted(where, offset)
        try:
            cases.append(_parse_case(chunk, context, shifted, file))
        except InputError as error:
            if len(chunks) == 1 or not _EXPECTS_ERROR.search(chunk):
                raise
            skipped.append((error.source or shifted(1), "left out a case that expects an error"))
        offset += chunk.count("\n")
    parsed = cases[0] if len(cases) == 1 else _merged(cases, context, file)
    snapshot = Snapshot(parsed.module, parsed.sources, notes=parsed.notes + skipped)
    snapshot.located_text = text if len(chunks) == 1 and " loc(" in text else ""
    return snapshot


def parse_bytecode(data: bytes, file: str) -> Snapshot:
    """Bytecode has no lines, so ops keep the locations stored in it."""

    def read() -> Snapshot:
        try:
            module = mlir.Module.parse(data, new_context()).operation
        except mlir.MLIRError as error:
            raise InputError(*first_diagnostic(error, lambda _: Source(file))) from None
        if too_deep_at(module.get_asm(large_elements_limit=1), MAX_NESTING):
            raise InputError(f"nested more than {MAX_NESTING} deep", Source(file))
        places = [first_place(operation.location) or Source(file) for operation in walk(module)]
        return Snapshot(module, [Source(file), *places[1:]])

    try:
        return isolated(read, _PARSE_SECONDS)[0]
    except Crashed as crash:
        raise InputError(f"damaged bytecode: the reader {crash}", Source(file)) from None


def _shifted(place: Place, offset: int) -> Place:
    return lambda line: place(line + offset)


def _parse_case(text: str, context: Any, place: Place, file: str) -> _Parsed:
    if line := too_deep_at(text, MAX_NESTING):
        raise InputError(f"brackets are nested more than {MAX_NESTING} deep", place(line))
    text = without_locations(text)
    try:
        return _parse_exactly(text, context, place, file)
    except InputError:
        from ir.text.upgrade import upgrade

        text, used = upgrade(text)
        if not used:
            raise
    parsed = _parse_exactly(text, context, place, file)
    for row in used:
        more = f", here and in {row.times - 1} more places" if row.times > 1 else ""
        parsed.notes.append((place(row.line), f"read {row.what}{more}"))
    return parsed


def _parse_exactly(text: str, context: Any, place: Place, file: str) -> _Parsed:
    lines = text.split("\n")

    def locate(location: Any) -> Source:
        found = first_place(location)
        if found is None or found.file != "-" or not 0 < found.line <= len(lines):
            return Source(file)
        column = found.column
        name = _RESULT_NAME.search(lines[found.line - 1], max(0, column - _NAME_REACH), column - 1)
        source = place(found.line)
        return Source(source.file, source.line, column, name[1] if name else "")

    def rehearse() -> None:
        context.emit_error_diagnostics = True
        with suppress(mlir.MLIRError):
            mlir.Module.parse(text, context)

    # Some ops' parsers report a typo and then crash, so a child process goes first.
    try:
        isolated(rehearse, _PARSE_SECONDS)
    except Crashed as crash:
        if said := _PRINTED_ERROR.search(str(crash)):
            raise InputError(said[2], locate(said[1])) from None
        raise InputError(f"MLIR's parser {crash}", Source(file)) from None
    try:
        module = mlir.Module.parse(text, context).operation
    except mlir.MLIRError as error:
        cause, source = first_diagnostic(error, locate)
        if re.match(r"Dialect `\w", cause):
            cause += "; an unknown dialect needs generic form (--mlir-print-op-generic)"
        raise InputError(cause, source or Source(file)) from None
    return _Parsed(module, [locate(operation.location) for operation in walk(module)], [])


def _merged(cases: Sequence[_Parsed], context: Any, file: str) -> _Parsed:
    """One module of all the cases. A name that is taken gets its case's number."""
    whole = _Parsed(mlir.Module.parse("", context).operation, [Source(file)], [])
    body = whole.module.regions[0].blocks[0]
    stay_apart = any(map(_needs_own_module, cases))
    if stay_apart:
        whole.module.attributes[SPLIT_FILE] = mlir.UnitAttr.get(context)
    taken: set[str] = set()
    for number, case in enumerate(cases, 1):
        module = case.module.clone(ip=False).operation if stay_apart else case.module
        members = [op for op in walk(module)[1:] if op.parent == module]
        place = next((source for source in case.sources if source.line), Source(file))
        whole.notes += case.notes
        whole.notes += [(place, note) for note in _rename_taken(members, taken, number)]
        if stay_apart and "sym_name" in module.attributes:
            _rename_taken([module], taken, number)
        for member in [module] if stay_apart else members:
            body.append(member)
        whole.sources += case.sources if stay_apart else case.sources[1:]
    return whole


def _needs_own_module(case: _Parsed) -> bool:
    """Its module's attributes, or a transform script, are meant for this case alone."""
    has_script = any(op.name.startswith("transform.") for op in walk(case.module))
    return has_script or len(case.module.attributes) > 0


def _rename_taken(members: list[Any], taken: set[str], number: int) -> list[str]:
    """Rename the symbols whose names are `taken`, add all to those, and say what was done."""
    symbols = [op for op in members if "sym_name" in op.attributes]
    names = {op: op.attributes["sym_name"].value for op in symbols if op.name != _SEQUENCE}
    own, notes = set(names.values()), []
    for member, name in names.items():
        new = name
        while new in taken or (new != name and new in own):
            new += f"_{number}"
        taken.add(new)
        if new != name:
            for user in members:
                mlir.SymbolTable.replace_all_symbol_uses(name, new, user)
            member.attributes["sym_name"] = mlir.StringAttr.get(new, member.context)
            notes.append(f"read @{name} as @{new}")
    return notes
