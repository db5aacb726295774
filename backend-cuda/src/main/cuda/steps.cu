// The one kernel: it runs a step list, as Interpreter does on a CPU. In each block one warp finds
// the next step, sixteen move its data, and one more posts its messages.
// After a change, run build-kernel and commit what it writes.
#include <cassert>

#include "instructions.cuh"
#include "moves.cuh"
#include "list.cuh"
#include "work.cuh"
#include "scheduler.cuh"
#include "poster.cuh"

// What the loop needs is read anew each time, to spare registers.
__device__ void runMover() {
  for (u32 turn = 0;; turn++) {
    beforeWork();
    const Work& work = queue[turn % 4];
    u32 warp = threadIdx.x / 32;
#pragma unroll 1
    for (Move move{movesOf(turn) + 2}; work.moves && move.at < movesOf(turn) + work.step.length(); move = move.next()) {
      const u32 type = work.loop.type();
      const bool reads = list().scale() == kScaleAt && move.scaledSource() != 0;
      const u64 factor = reads ? loadBits(list().scaleValue(), sizeOf(type)) : list().scaleValue();
      warp = moveChunk(move, type, work.loop.op(), factor, u32(move.count()), move.count() >> 32, warp);
    }
    afterWork();
    if (work.last) return;
  }
}

__device__ void run() {
  __syncthreads();
  if (threadIdx.x < kThreads) runMover();
  else if (threadIdx.x < kThreads + 32) runScheduler();
  else runPoster();
}

template <int kWords>
struct Parameter { u64 words[kWords]; };

// A launch copies the whole parameter, so short lists have an entry of their own. A warp reads
// parameters one at a time, so each takes a few.
#define ENTRY(name, kWords)                                                                            \
  extern "C" __global__ __launch_bounds__(kThreads + 64, 1) void name(const Parameter<kWords> list) {  \
    const u32 index = threadIdx.x / 32 * (kWords / 16) + LANE;                                     \
    if (LANE < kWords / 16 && index < kWords) words[index] = list.words[index];                    \
    run();                                                                                             \
  }

ENTRY(muster_steps_short, 128)
ENTRY(muster_steps_long, 512)
