// Just enough CUDA to run a kernel's own text on the host.
//
// Each thread of a block is a fiber. A fiber runs until it must wait for others, at
// __syncthreads or a warp shuffle, so a missing barrier gives wrong values here as on a GPU.
// With BACKWARDS, the last block and the last thread go first, which shows the other races.

#include <math.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static

namespace {

#ifdef BACKWARDS
unsigned in_turn(unsigned turn, unsigned count) { return count - 1 - turn; }
#else
unsigned in_turn(unsigned turn, unsigned) { return turn; }
#endif

struct Index { unsigned x, y, z; };
Index threadIdx, blockIdx, blockDim, gridDim;

enum { WARP = 32, MAX_THREADS = 1024, STACK_BYTES = 1 << 18 };

struct Barrier { unsigned members, arrived, generation; };
struct Fiber { jmp_buf resume; bool started, finished; };

Fiber fibers[MAX_THREADS];
Barrier block_barrier, warp_barriers[MAX_THREADS / WARP];
unsigned long long exchanged[MAX_THREADS];
unsigned long progress;
jmp_buf scheduler;
void (*kernel_body)(long long *);
long long *kernel_words;

void yield() {
  if (!_setjmp(fibers[threadIdx.x].resume)) _longjmp(scheduler, 1);
}

void release_if_full(Barrier &barrier) {
  if (barrier.arrived < barrier.members) return;
  barrier.arrived = 0;
  barrier.generation++;
}

void wait_at(Barrier &barrier) {
  unsigned generation = barrier.generation;
  barrier.arrived++;
  progress++;
  release_if_full(barrier);
  while (barrier.generation == generation) yield();
}

void leave(Barrier &barrier) {
  barrier.members--;
  release_if_full(barrier);
}

// A fiber is made once, and serves the same thread of every block.
void fiber_main() {
  for (;;) {
    kernel_body(kernel_words);
    fibers[threadIdx.x].finished = true;
    progress++;
    leave(block_barrier);
    leave(warp_barriers[threadIdx.x / WARP]);
    yield();
  }
}

// Every compiled library has fibers of its own, so their stacks must cost nothing until used.
void *stack_of(unsigned thread) {
  static void *stacks[MAX_THREADS];
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  if (!stacks[thread]) stacks[thread] = mmap(0, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
  return stacks[thread];
}

void switch_to(Fiber &fiber) {
  if (_setjmp(scheduler)) return;
  if (fiber.started) _longjmp(fiber.resume, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack_of(threadIdx.x);
  context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&context, fiber_main, 0);
  fiber.started = true;
  setcontext(&context);
}

// Returns false if the threads wait for one another for ever.
bool run_block() {
  unsigned threads = blockDim.x;
  block_barrier = {threads};
  for (Barrier &barrier : warp_barriers) barrier = {};
  for (unsigned thread = 0; thread < threads; thread++) {
    fibers[thread].finished = false;
    warp_barriers[thread / WARP].members++;
  }
  while (block_barrier.members) {
    unsigned long before = progress;
    for (unsigned turn = 0; turn < threads; turn++) {
      threadIdx.x = in_turn(turn, threads);
      if (!fibers[threadIdx.x].finished) switch_to(fibers[threadIdx.x]);
    }
    if (progress == before) return false;
  }
  return true;
}

int run_grid(void (*body)(long long *), long long *words, unsigned grid, unsigned block) {
  kernel_body = body;
  kernel_words = words;
  gridDim = {grid, 1, 1};
  blockDim = {block, 1, 1};
  for (unsigned turn = 0; turn < grid; turn++) {
    blockIdx.x = in_turn(turn, grid);
    if (!run_block()) {
      memset(fibers, 0, sizeof fibers);
      return 1;
    }
  }
  return 0;
}

void __syncthreads() { wait_at(block_barrier); }
void __syncwarp(unsigned = ~0u) { wait_at(warp_barriers[threadIdx.x / WARP]); }

// A lane that is absent, or has returned, gives garbage.
template <class T> T value_of_lane(T value, unsigned lane) {
  static_assert(sizeof(T) <= 8, "CUDA shuffles at most eight bytes");
  memcpy(&exchanged[threadIdx.x], &value, sizeof value);
  __syncwarp();
  unsigned other = threadIdx.x / WARP * WARP + lane;
  if (other < blockDim.x && !fibers[other].finished) memcpy(&value, &exchanged[other], sizeof value);
  else memset(&value, 0x7f, sizeof value);
  __syncwarp();
  return value;
}

template <class T> T __shfl_sync(unsigned, T value, int source, int width = WARP) {
  return value_of_lane(value, threadIdx.x % WARP / width * width + source % width);
}

template <class T> T __shfl_xor_sync(unsigned, T value, int mask) {
  return value_of_lane(value, threadIdx.x % WARP ^ mask);
}

template <class T> T __shfl_down_sync(unsigned, T value, unsigned delta, int width = WARP) {
  unsigned lane = threadIdx.x % WARP;
  return value_of_lane(value, lane % width + delta < width ? lane + delta : lane);
}

template <class To, class From> To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline float __int_as_float(int bits) { return same_bits<float>(bits); }
inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline int __float_as_int(float value) { return same_bits<int>(value); }
inline double __longlong_as_double(long long bits) { return same_bits<double>(bits); }
inline long long __double_as_longlong(double value) { return same_bits<long long>(value); }
inline long long clock64() { static long long now; return now += 100000; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }

}  // namespace
