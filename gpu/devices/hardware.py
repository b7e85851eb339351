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
    return Processor(name, frozenset(features.split()), _last_level_cache())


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


def _last_level_cache() -> int:
    """Its size summed over the machine, since each group of cores may have one of its own."""
    try:
        caches = {
            tuple((folder / name).read_text() for name in ("level", "shared_cpu_list", "size"))
            for folder in Path("/sys/devices/system/cpu").glob("cpu*/cache/index[2-9]")
        }
        last = max(level for level, _, _ in caches)
        return sum(int(size.rstrip("K\n")) << 10 for level, _, size in caches if level == last)
    except (OSError, ValueError):
        return _USUAL_CACHE_BYTES
