"""Two plain kernels that stream through memory: to empty the caches, and to measure bandwidth."""

import statistics
from dataclasses import dataclass

from gpu.devices.base import Call, Device
from gpu.plan import Kernel

_CHUNK_BYTES = 1 << 14
_MOST_BYTES = 1 << 30
_REPEATS = 7

# Each handles one chunk per block or task. `read_memory` stores only for data it is never given.
_SOURCES = {
    ("cuda", "read_memory"): """\
struct __align__(16) Words { unsigned a, b, c, d; };
extern "C" __global__ void read_memory(const Words *__restrict__ from, Words *__restrict__ to) {
  unsigned seen = 0;
#pragma unroll
  for (int n = 0; n < 4; n++) {
    const Words words = from[blockIdx.x * 1024 + n * 256 + threadIdx.x];
    seen |= words.a | words.b | words.c | words.d;
  }
  if (seen == 0) to->a = seen;
}
""",
    ("cuda", "copy_memory"): """\
struct __align__(16) Block { unsigned a, b, c, d; };
extern "C" __global__ void copy_memory(const Block *__restrict__ from, Block *__restrict__ to) {
#pragma unroll
  for (int n = 0; n < 4; n++) {
    const unsigned at = blockIdx.x * 1024 + n * 256 + threadIdx.x;
    to[at] = from[at];
  }
}
""",
    ("cpu", "read_memory"): """\
static void read_memory(const unsigned *from, unsigned *to, long long task) {
  unsigned seen[16] = {0}, any = 0;
  for (long long at = task * 4096; at < (task + 1) * 4096; at += 16) {
    __builtin_prefetch(from + at + 2048);
#pragma omp simd
    for (int n = 0; n < 16; n++) seen[n] |= from[at + n];
  }
  for (int n = 0; n < 16; n++) any |= seen[n];
  if (any == 0) *to = any;
}
""",
    ("cpu", "copy_memory"): """\
static void copy_memory(const char *from, char *to, long long task) {
  __builtin_memcpy(to + task * 16384, from + task * 16384, 16384);
}
""",
}


@dataclass(frozen=True)
class Bandwidth:
    """In GB/s. A copy counts the bytes it reads and those it writes."""

    read: float
    copy: float

    @property
    def best(self) -> float:
        return max(self.read, self.copy)


def cache_evictor(device: Device) -> Call:
    """A call that fills the caches with other data. It only reads, so nothing is left to flush."""
    return _stream(device, "read_memory", 2 * device.cache_bytes)[0]


def measure_bandwidth(device: Device) -> Bandwidth:
    rates = []
    for name in ("read_memory", "copy_memory"):
        call, moved = _stream(device, name, 8 * device.cache_bytes)
        milliseconds = statistics.median(device.time([call] * (_REPEATS + 1))[1:])
        rates.append(moved / milliseconds / 1e6)
    return Bandwidth(*rates)


def _stream(device: Device, name: str, nbytes: int) -> tuple[Call, int]:
    """A call that moves about `nbytes`, and exactly how many."""
    halves = 2 if name == "copy_memory" else 1
    chunks = max(1, min(nbytes, _MOST_BYTES) // _CHUNK_BYTES // halves)
    memory = device.allocate(halves * chunks * _CHUNK_BYTES)
    memory.fill(1)  # Untouched pages would all be the same page of zeros.
    kernel = Kernel(name, _SOURCES[device.target, name], chunks, 256)
    device.compile([kernel])
    destination = (halves - 1) * chunks * _CHUNK_BYTES
    return device.bind(kernel, [(memory, 0), (memory, destination)]), memory.size
