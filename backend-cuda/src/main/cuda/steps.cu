// The one kernel: it runs a step list. Step and StepList say what the steps mean, and
// StepEncoding writes the parameter. After a change, run build-ptx and commit the PTX.
using u32 = unsigned;
using u64 = unsigned long long;

constexpr int kThreads = 512;
constexpr int kMaxSteps = 48;
constexpr u64 kMismatch = 2;

enum Header { kScratch, kStatus, kDone, kTicket, kLength, kFirstStep };
enum Kind : u32 { kMove, kSignal, kWait };

struct Scratch {
  u32 arrived[kMaxSteps];  // blocks that have reached each signal
  u32 gate;                // one more than the last wait that this launch has passed
  u32 exited;
  u32 halted;              // lasts for good
};

// Two words, then the targets' addresses, then the sources'.
struct Step {
  const u64* words;
  __device__ u32 kind() const { return words[0] & 0xff; }
  // For a move: all addresses are 16-aligned. For a wait: data moves later in the list.
  __device__ bool flag() const { return words[0] >> 8 & 1; }
  __device__ u32 targets() const { return words[0] >> 16 & 0xffff; }
  __device__ u32 sources() const { return words[0] >> 32 & 0xffff; }
  __device__ u64 operand() const { return words[1]; }
  __device__ u64 target(u32 i) const { return words[2 + i]; }
  __device__ u64 source(u32 i) const { return words[2 + targets() + i]; }
  __device__ Step next() const { return {words + 2 + targets() + sources()}; }
};

// Volatile, because a peer may have written the data while this kernel ran.
__device__ void load(float4& v, u64 address) {
  asm volatile("ld.volatile.global.v4.f32 {%0, %1, %2, %3}, [%4];"
               : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(address) : "memory");
}

__device__ void load(float& v, u64 address) { v = *reinterpret_cast<volatile float*>(address); }

__device__ void store(u64 address, float4 v) {
  asm volatile("st.global.v4.f32 [%4], {%0, %1, %2, %3};"
               :: "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w), "l"(address) : "memory");
}

__device__ void store(u64 address, float v) { *reinterpret_cast<float*>(address) = v; }

__device__ float add(float a, float b) { return a + b; }

__device__ float4 add(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

// Sums, in the sources' order, kWidth values a block apart. Loads go out in batches to hide latency.
template <typename T, int kWidth>
__device__ void sum(Step step, u64 offset) {
  constexpr int kBatch = 4;
  constexpr u64 kApart = kThreads * sizeof(T);
  const u32 sources = step.sources();
  T total[kWidth] = {};
#pragma unroll 1
  for (u32 first = 0; first < sources; first += kBatch) {
    T values[kBatch][kWidth] = {};
#pragma unroll
    for (int s = 0; s < kBatch; s++) {
      if (first + s >= sources) continue;
      const u64 from = step.source(first + s) + offset;
#pragma unroll
      for (int w = 0; w < kWidth; w++) load(values[s][w], from + w * kApart);
    }
#pragma unroll
    for (int s = 0; s < kBatch; s++) {
      if (first + s >= sources) continue;
#pragma unroll
      for (int w = 0; w < kWidth; w++) total[w] = first + s == 0 ? values[s][w] : add(total[w], values[s][w]);
    }
  }
#pragma unroll 1
  for (u32 t = 0; t < step.targets(); t++) {
    const u64 to = step.target(t) + offset;
#pragma unroll
    for (int w = 0; w < kWidth; w++) store(to + w * kApart, total[w]);
  }
}

// A copy is a move with one source, whose bits pass through untouched.
__device__ void move(Step step) {
  constexpr u64 kTile = 2 * kThreads * sizeof(float4);
  const u64 bytes = step.operand();
  const u64 vectors = step.flag() ? bytes & ~15ull : 0;
  const u64 tiles = vectors & ~(kTile - 1);
  const u64 thread = u64(blockIdx.x) * kThreads + threadIdx.x, threads = u64(gridDim.x) * kThreads;
#pragma unroll 1
  for (u64 at = blockIdx.x * kTile; at < tiles; at += gridDim.x * kTile) sum<float4, 2>(step, at + threadIdx.x * 16);
#pragma unroll 1
  for (u64 at = tiles + thread * 16; at < vectors; at += threads * 16) sum<float4, 1>(step, at);
#pragma unroll 1
  for (u64 at = vectors + thread * 4; at < bytes; at += threads * 4) sum<float, 1>(step, at);
}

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

__device__ void signal(Step step, bool afterOtherSteps) {
  if (threadIdx.x >= step.targets()) return;
  if (afterOtherSteps) __threadfence_system();
  *reinterpret_cast<volatile u32*>(step.target(threadIdx.x)) = u32(step.operand());
}

// False if the list must halt.
__device__ bool wait(Step step, volatile u64* status) {
  bool passed = true;
  if (threadIdx.x < step.targets()) {
    volatile u32* word = reinterpret_cast<volatile u32*>(step.target(threadIdx.x));
    u32 value;
    // The status is across the bus, so a short wait never reads it.
    for (u32 spins = 1; (value = *word) == 0 && (spins % 128 != 0 || *status == 0);) spins++;
    passed = value == u32(step.operand());
    if (value != 0) *word = 0;
    if (value != 0 && !passed) *status = kMismatch;
    __threadfence_system();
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
__device__ void run(const u64* list) {
  Scratch* scratch = reinterpret_cast<Scratch*>(list[kScratch]);
  volatile Scratch* shared = scratch;
  bool leads = blockIdx.x == 0, moved = false;
  bool running = __syncthreads_and(threadIdx.x != 0 || shared->halted == 0);
  Step step{list + kFirstStep};
#pragma unroll 1
  for (u32 index = 0; running && step.words < list + list[kLength]; step = step.next(), index++) {
    if (step.kind() == kMove) {
      move(step);
      moved = true;
    } else if (step.kind() == kSignal) {
      if (moved) leads = arrivesLast(&scratch->arrived[index]);
      if (leads) signal(step, index > 0);
      moved = false;
    } else if (leads) {
      running = wait(step, reinterpret_cast<volatile u64*>(list[kStatus]));
      if (threadIdx.x == 0 && !running) shared->halted = 1;
      if (threadIdx.x == 0 && running && step.flag() && gridDim.x > 1) {
        __threadfence();
        shared->gate = index + 1;
      }
    } else {
      running = step.flag() && followLeader(shared, index);
    }
  }
  if (arrivesLast(&scratch->exited) && threadIdx.x == 0) {
    shared->gate = 0;
    if (list[kDone] == 0) return;
    if (moved) __threadfence_system();
    *reinterpret_cast<volatile u64*>(list[kDone]) = list[kTicket];
  }
}

template <int kWords>
struct Parameter { u64 words[kWords]; };

// A launch copies the whole parameter, so short lists have an entry of their own.
#define ENTRY(name, kWords)                                                                        \
  extern "C" __global__ __launch_bounds__(kThreads, 2) void name(const Parameter<kWords> list) {   \
    __shared__ u64 words[kWords];                                                                  \
    if (threadIdx.x < list.words[kLength]) words[threadIdx.x] = list.words[threadIdx.x];           \
    __syncthreads();                                                                               \
    run(words);                                                                                    \
  }

ENTRY(muster_steps_short, 64)
ENTRY(muster_steps_long, 512)
