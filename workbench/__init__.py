"""The public Python API of irwb. Each name is imported when first used, to keep start-up short."""

import importlib
from typing import Any

_HOMES = {
    "Trace": "workbench.trace",
    "Step": "workbench.step",
    "Snapshot": "ir.snapshot",
    "load": "ir.load",
    "parse": "ir.load",
    "Op": "ir.model",
    "Value": "ir.model",
    "Block": "ir.model",
    "Type": "ir.types",
    "structured": "ir.structured",
    "Pass": "passes.user:UserPass",
    "Rewriter": "passes.base",
    "Remark": "passes.base",
    "Verifier": "workbench.verify",
    "Verdict": "workbench.verify",
    "Options": "workbench.verify",
    "verify_file": "workbench.verify",
    "verify_files": "workbench.api",
    "assert_verified": "workbench.api",
    "execute": "workbench.backends",
    "Bench": "workbench.bench",
    "write_bundle": "workbench.bundle",
    "WorkbenchError": "ir.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, original = _HOMES[name].partition(":")
    return getattr(importlib.import_module(module), original or name)
