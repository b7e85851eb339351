"""The system's C compiler, behind the disk cache."""

import ctypes
import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gpu.devices.base import DeviceError
from gpu.devices.cache import build_folder, cache_folder, key_of, publish
from gpu.devices.hardware import processor

# None of these changes a result. In particular nothing is reassociated or contracted to an FMA.
_EXACT = ("-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing")
_FAST = ("-O3", "-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math")
_NATIVE = {
    "x86_64": ("-march=native", "-mprefer-vector-width=512"),
    "aarch64": ("-mcpu=native",),
}
_LIBRARY = ("-shared", "-fPIC", "-pipe", "-pthread")
_MESSAGE_LINES = 12


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    flags: tuple[str, ...]
    language: str = "c"

    @cached_property
    def version(self) -> str:
        return self._run(["--version"]).partition("\n")[0]

    def symbol_for(self, source: str) -> str:
        """A name that stands for this source, compiled in this way for this processor."""
        return f"irwb_{key_of(self._identity, source)}"

    def load(self, symbol: str) -> Any:
        """The function `symbol` from the cache; None if it is absent or damaged."""
        try:
            return ctypes.CDLL(str(cache_folder() / f"{symbol}.so"))[symbol]
        except (OSError, AttributeError):
            return None

    def build(self, source: str, symbols: Sequence[str]) -> list[Any]:
        """Compile a file that defines the functions `symbols`, and enter each in the cache."""
        folder = cache_folder()
        try:
            with build_folder() as scratch:
                built = Path(scratch) / "kernels.so"
                files = ["-x", self.language, "-", "-o", str(built), "-lm"]
                self._run([*self.flags, *_LIBRARY, *files], source)
                library = ctypes.CDLL(str(built))
                publish(built, [folder / f"{symbol}.so" for symbol in symbols])
        except OSError as error:
            raise DeviceError(f"cannot keep compiled kernels in {folder}: {error}") from None
        return [library[symbol] for symbol in symbols]

    def function(self, source: str, name: str) -> Callable[..., Any]:
        """The function `name` of a whole C file."""
        symbol = self.symbol_for(source)
        found: Callable[..., Any] | None = self.load(symbol)
        return found or self.build(f"#define {name} {symbol}\n{source}", [symbol])[0]

    @cached_property
    def _identity(self) -> str:
        hardware = processor()
        return key_of(
            *self.command, self.version, *self.flags, hardware.name, *sorted(hardware.features)
        )

    def _run(self, arguments: Sequence[str], source: str = "") -> str:
        try:
            done = subprocess.run(
                [*self.command, *arguments],
                input=source,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise DeviceError(f"cannot run {self.command[0]}: {error.strerror}") from None
        if done.returncode:
            message = "\n".join(done.stderr.splitlines()[:_MESSAGE_LINES])
            raise DeviceError(
                f"{self.command[0]} failed with status {done.returncode}\n{message}".strip()
            )
        return done.stdout


def system_compiler() -> Compiler:
    """The compiler that `$CC` names; otherwise `cc`, `gcc` or `clang`."""
    flags = (*_EXACT, *_FAST, *_NATIVE.get(platform.machine(), ()))
    if named := os.environ.get("CC", "").strip():
        try:
            command = tuple(shlex.split(named))
        except ValueError as error:
            raise DeviceError(f"no C compiler: cannot read CC: {error}") from None
        if not shutil.which(command[0]):
            raise DeviceError(f"no C compiler: CC names {command[0]!r}, which was not found")
        return Compiler(command, flags)
    for name in ("cc", "gcc", "clang"):
        if shutil.which(name):
            return Compiler((name,), flags)
    raise DeviceError("no C compiler: install gcc or clang, or name one in CC")
