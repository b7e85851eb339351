"""What the host's processor offers."""

import os
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_USUAL_CACHE_BYTES = 32 << 20


@dataclass(frozen=True)
class Processor:
    name: str
    features: frozenset[str]
    cache_bytes: int

    @property
    def vector_bytes(self) -> int:
        return 64 if "avx512f" in self.features else 32 if "avx2" in self.features else 16

    @property
    def vector_registers(self) -> int:
        return 32 if {"avx512f", "asimd"} & self.features else 16


@cache
def processor() -> Processor:
    fields = _cpuinfo()
    name = fields.get("model name") or platform.processor() or platform.machine()
    features = fields.get("flags") or fields.get("Features", "")
    return Processor(name, frozenset(features.split()), _largest_cache())


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _cpuinfo() -> dict[str, str]:
    try:
        first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return {}
    pairs = (line.partition(":") for line in first_core.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _largest_cache() -> int:
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    try:
        return max(int(file.read_text().strip().removesuffix("K")) << 10 for file in files)
    except (OSError, ValueError):
        return _USUAL_CACHE_BYTES
