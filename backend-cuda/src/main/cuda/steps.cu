// The one kernel: it runs a step list. Step, StepList and Reducer say what the steps mean, and
// StepEncoding writes the parameter. After a change, run build-ptx and commit the PTX.
#include "instructions.cuh"
#include "moves.cuh"

constexpr int kMaxSteps = 48;
constexpr u64 kMismatch = 2;

enum Header { kScratch, kStatus, kDone, kTicket, kLength, kWary, kFirstStep };

enum Look : u32 { kNotBegun, kLooking, kSeen };

struct Scratch {
  u32 arrived[kMaxSteps];  // blocks that have reached each signal
  u32 gate;                // one more than the last wait that this launch has passed
  u32 exited;
  u32 halted;              // lasts for good
  u32 look;                // how far this launch's look at the status has got
};
static_assert(sizeof(Scratch) <= 256, "StepList.SCRATCH_BYTES");

// True in the last block to get here, which also resets the counter. No block waits.
__device__ bool arrivesLast(u32* counter) {
  __syncthreads();
  if (gridDim.x == 1) return true;
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(counter, gridDim.x - 1) == gridDim.x - 1;
    if (last) __threadfence();
  }
  return __syncthreads_or(last);
}

// Orders this thread's accesses, and those that it has seen, for every device and the host.
__device__ void fenceSystem() { asm volatile("fence.acq_rel.sys;" ::: "memory"); }

__device__ void signal(Step step, bool afterOtherSteps) {
  if (threadIdx.x >= step.targets()) return;
  if (afterOtherSteps) fenceSystem();
  *reinterpret_cast<volatile u32*>(step.target(threadIdx.x)) = step.value();
}

__device__ u32 acquire(volatile u32* word) {
  u32 value;
  asm volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
  return value;
}

// False if the list must halt. The next signal's fence, or the kernel's end, publishes the reset.
__device__ bool wait(Step step, volatile u64* status) {
  bool passed = true;
  if (threadIdx.x < step.targets()) {
    volatile u32* word = reinterpret_cast<volatile u32*>(step.target(threadIdx.x));
    u32 value;
    // The status is across the bus, so a short wait never reads it.
    for (u32 spins = 1; (value = acquire(word)) == 0 && (spins % 128 != 0 || *status == 0);) spins++;
    passed = value == step.value();
    if (value != 0) *word = 0;
    if (value != 0 && !passed) {
      *status = kMismatch;
      fenceSystem();
    }
  }
  return __syncthreads_and(passed);
}

__device__ bool followLeader(volatile Scratch* scratch, u32 index) {
  bool passed = true;
  if (threadIdx.x == 0) {
    while (scratch->gate <= index && (passed = scratch->halted == 0)) {}
    __threadfence();
  }
  return __syncthreads_and(passed);
}

// One block, the leader, signals and waits for the grid: at first block 0, then whichever finished
// moving data last. The others wait for it only if they have more to move.
__device__ void run(const u64* list, bool running) {
  // Read anew each time, to spare registers.
  auto scratch = [&] { return reinterpret_cast<Scratch*>(list[kScratch]); };
  auto shared = [&]() -> volatile Scratch* { return scratch(); };
  bool leads = blockIdx.x == 0, moved = false;
  u32 block = blockIdx.x;
  Step step{list + kFirstStep};
#pragma unroll 1
  for (u32 index = 0; running && step.words < list + list[kLength]; step = step.next(), index++) {
    if (step.kind() == kSignal) {
      if (moved) leads = arrivesLast(&scratch()->arrived[index]);
      if (leads) signal(step, index > 0);
      moved = false;
    } else if (step.kind() != kWait) {
      block = move(step, block);
      moved = true;
    } else if (leads) {
      running = wait(step, reinterpret_cast<volatile u64*>(list[kStatus]));
      if (threadIdx.x == 0 && !running) shared()->halted = 1;
      if (threadIdx.x == 0 && running && step.movesLater() && gridDim.x > 1) {
        __threadfence();
        shared()->gate = index + 1;
      }
    } else if (step.movesLater()) {
      running = followLeader(shared(), index);
    } else {
      running = false;
    }
  }
  if (arrivesLast(&scratch()->exited) && threadIdx.x == 0) {
    shared()->gate = 0;
    shared()->look = kNotBegun;
    fenceSystem();
    if (list[kDone] != 0) *reinterpret_cast<volatile u64*>(list[kDone]) = list[kTicket];
  }
}

// Reads of one word across the bus take turns, at over a microsecond each. So the first block to
// get here reads the status for all. It is running, so the others can spin for it.
__device__ void lookAtStatus(Scratch* scratch, volatile u64* status) {
  volatile Scratch* shared = scratch;
  if (atomicCAS(&scratch->look, kNotBegun, kLooking) == kNotBegun) {
    if (*status != 0) shared->halted = 1;
    __threadfence();
    shared->look = kSeen;
  } else {
    while (shared->look != kSeen) {}
    __threadfence();
  }
}

// A block that halts here never arrives at a signal, so none is sent.
__device__ bool haltsAtStart(u64 scratch, u64 status, bool wary) {
  if (wary) lookAtStatus(reinterpret_cast<Scratch*>(scratch), reinterpret_cast<volatile u64*>(status));
  return reinterpret_cast<volatile Scratch*>(scratch)->halted;
}

template <int kWords>
struct Parameter { u64 words[kWords]; };

// A launch copies the whole parameter, so short lists have an entry of their own.
#define ENTRY(name, kWords)                                                                        \
  extern "C" __global__ __launch_bounds__(kThreads, 2) void name(const Parameter<kWords> list) {   \
    __shared__ u64 words[kWords];                                                                  \
    bool halted = threadIdx.x == kThreads - 1 &&                                                   \
                  haltsAtStart(list.words[kScratch], list.words[kStatus], list.words[kWary]);      \
    if (threadIdx.x < list.words[kLength]) words[threadIdx.x] = list.words[threadIdx.x];           \
    run(words, !__syncthreads_or(halted));                                                         \
  }

ENTRY(muster_steps_short, 64)
ENTRY(muster_steps_long, 512)
