// The one kernel: it runs a step list, as Interpreter does on a CPU. Warp 0 of each block finds the
// next step and posts its messages, with a lane for each port, and all warps move the data.
// After a change, run build-kernel and commit what it writes.
#include <cassert>

#include "instructions.cuh"
#include "moves.cuh"
#include "list.cuh"

constexpr u32 kAllLanes = ~0u;

// The host's words are across the bus, where all blocks' reads take turns, so they are used seldom.
constexpr u32 kPollsToReport = 256, kPollsPerStatus = 4096;

// How far a track has come. `loop` and `step` are offsets in the list.
struct Position { u64 loop : 10, step : 10, direct : 1, round : 43; };

// A block's part of the scratch memory.
struct Saved {
  u32 aborted, reported, steps, unused[13];
  Position positions[kMaxPorts];
};
static_assert(sizeof(Saved) == kBlockScratchBytes, "StepList.BLOCK_SCRATCH_BYTES");

__shared__ struct {
  u64 sent[2][kMaxPorts], received[2][kMaxPorts], offered[2][kMaxPorts];
  u32 bytes[kMaxPorts];              // of the message to each port
  Position positions[kMaxPorts];
  Loop loop;                         // those at hand
  Step step;
  u32 track, steps;
  bool reported, moving;
} block;

#define LANE threadIdx.x
__device__ List list() { return {}; }
__device__ Port portAt(u32 index) { return {5 + 6 * index}; }
__device__ Saved* saved() { return reinterpret_cast<Saved*>(list().scratch()) + 1 + blockIdx.x; }
__device__ Loop loopAt(Position at) { return {u32(at.loop)}; }
__device__ Step stepAt(Position at) { return {u32(at.step)}; }
__device__ u64 firstElement(Position at) { return (at.round * loopAt(at).blocks() + blockIdx.x) * loopAt(at).chunk(); }

// Says whether the block has anything to do.
__device__ bool begin() {
  const Port port = portAt(LANE);
  const uint4 state = loadVector(reinterpret_cast<u64>(saved()));
  if (LANE < list().ports()) {
    const uint4 sent = loadVector(port.in() + kCounts), received = loadVector(port.in() + kCounts + 16);
    block.sent[0][LANE] = sent.x | u64(sent.y) << 32;
    block.sent[1][LANE] = sent.z | u64(sent.w) << 32;
    block.received[0][LANE] = received.x | u64(received.y) << 32;
    block.received[1][LANE] = received.z | u64(received.w) << 32;
  }
  if (LANE < list().tracks()) {
    const u32 start = list().trackStart(LANE);
    block.positions[LANE] = list().resumes() ? saved()->positions[LANE] : Position{start, start + 5u, 0, 0};
  }
  block.reported = state.y;
  block.steps = state.z;
  block.track = 0;
  __syncwarp();
  return state.x == 0;
}

// Tells the host whom the block waits for, or with no ports that it waits no longer.
__device__ void report(u32 ports) {
  if (LANE == 0 && (ports != 0 || block.reported)) {
    const u64 word = ports == 0 ? 0 : u64(block.steps) << 32 | (portAt(__ffs(ports) - 1).peer() + 1);
    storeWord(list().control() + kWaits + 8 * blockIdx.x, word);
    block.reported = ports != 0;
  }
}

__device__ void end(bool aborted) {
  if (LANE < list().ports()) {
    for (u32 fifo = 0; fifo < 2; fifo++) {
      storeWord(portAt(LANE).in() + kCounts + 8 * fifo, block.sent[fifo][LANE]);
      storeWord(portAt(LANE).in() + kCounts + 16 + 8 * fifo, block.received[fifo][LANE]);
    }
  }
  if (LANE < list().tracks() && list().yields()) saved()->positions[LANE] = block.positions[LANE];
  __syncwarp();
  if (LANE != 0) return;
  storeVector(reinterpret_cast<u64>(saved()), {aborted, block.reported, block.steps, 0});
  if (list().ticket() == 0) return;
  if (gridDim.x > 1) {
    // Only a block that has yielded has words for the host that the ticket must not overtake.
    if (list().yields()) fence(); else __threadfence();
    if (atomicInc(reinterpret_cast<u32*>(list().scratch()), gridDim.x - 1) != gridDim.x - 1) return;
  }
  fence();
  storeWord(list().control() + kDone, list().ticket());
}

// Block 0 takes part in every loop, so it alone reports a mismatch.
__device__ __noinline__ void reportMismatch(Loop loop, u64 header) {
  const u64 record = list().control() + kMismatch;
  if (blockIdx.x != 0 || loadWord(record) != 0) return;
  for (u32 i = 0; i < 2; i++) {
    storeWord(record + 8 + 8 * i, loop.signature(i));
    storeWord(record + 24 + 8 * i, loadWord(header + kSignature + 8 * i));
  }
  fence();
  storeWord(record, portAt(LANE).peer() + 1);
}

// The ports at which a step must wait.
__device__ u32 poll(Loop loop, Step step) {
  const Port port = portAt(LANE);
  const bool offers = step.offers(), sends = step.sends() >> LANE & 1, receives = step.receives() >> LANE & 1;
  const u64 freed = sends ? loadWord(port.in() + kFreed + 8 * offers) : 0;
  bool waits = false, differs = false;
  u64 header = 0;
  if (receives) {
    const u32 message = block.received[offers][LANE];
    header = port.in() + port.header(offers, message);
    waits = u32(acquireWord(header) >> 32) != message + 1;
    if (!waits) {
      const u64 call = loadWord(header + kSignature), count = loadWord(header + kSignature + 8);
      if (offers) {
        block.offered[0][LANE] = loadWord(header + kOperands);
        block.offered[1][LANE] = loadWord(header + kOperands + 8);
      }
      differs = call != loop.signature(0) || count != loop.signature(1);
    }
  }
  if (sends) waits |= block.sent[offers][LANE] - freed >= (step.kind() == kFlush ? 1 : port.capacity(offers));
  const u32 different = __ballot_sync(kAllLanes, differs);
  if (different != 0 && LANE == __ffs(different) - 1) reportMismatch(loop, header);
  return __ballot_sync(kAllLanes, waits) | different;
}

// Raises or lowers this block's flag in its peers, and then gives those that have aborted. A peer
// does the same the other way round, so it either waits for this block or keeps it out.
__device__ u32 markInUse(Step step, bool inUse) {
  bool withdrawn = false;
  if (step.sends() >> LANE & 1) {
    if (inUse) storeWord(portAt(LANE).out() + kInUse, 1);
    fenceAll();
    if (!inUse) storeWord(portAt(LANE).out() + kInUse, 0);
    withdrawn = loadWord(portAt(LANE).in() + kWithdrawn) != 0;
  }
  return __ballot_sync(kAllLanes, withdrawn);
}

// Makes a copy of the step's moves in which every operand is the address of this round's chunk.
__device__ void resolve(Position at) {
  const Step step = stepAt(at);
  const u64 first = firstElement(at), offset = first * sizeOf(loopAt(at).type());
  u32 index = 2;
#pragma unroll 1
  for (Move move{step.at + 2}; index < step.length(); move = move.next()) {
    const u32 length = 2 + move.targets() + move.sources();
#pragma unroll 1
    for (u32 i = LANE; i < length; i += 32) {
      const u64 word = words[move.at + i], place = word & ((1ull << 56) - 1);
      const u32 kind = word >> 62, port = word >> 56 & 63;
      const u64 count = move.count() > first ? min(u64(loopAt(at).chunk()), move.count() - first) : 0;
      const bool isTarget = i < 2 + move.targets();
      u64 value = i == 0 ? word : i == 1 ? count : place + offset;
      if (i >= 2 && kind == kSlot) {
        value = isTarget ? portAt(port).outSlot(block.sent[0][port]) : portAt(port).inSlot(block.received[0][port]);
        const u32 type = loopAt(at).type();
        if (isTarget) block.bytes[port] = count * sizeOf(move.wideTargets() ? accumulatorOf(type) : type);
      } else if (i >= 2 && kind != kLocal) {
        value += block.offered[kind - kRemoteSend][port];
      }
      words[kMaxWords + index + i] = value;
    }
    index += length;
  }
}

// Posts the messages of a step that has run, and takes its track to the next.
__device__ void complete(u32 track) {
  Position at = block.positions[track];
  const Loop loop = loopAt(at);
  const Step step = stepAt(at);
  const Port port = portAt(LANE);
  const bool offers = step.offers(), receives = step.receives() >> LANE & 1;
  const bool sends = step.sends() >> LANE & 1 && step.kind() != kFlush;
  if (receives) storeWord(port.out() + kFreed + 8 * offers, ++block.received[offers][LANE]);
  if (sends) {
    const u64 message = block.sent[offers][LANE]++, header = port.out() + port.header(offers, message);
    const u32 operands = step.at + 2 + 2 * __popc(step.sends() & ((1u << LANE) - 1));
    for (u32 i = 0; i < 2; i++) {
      storeWord(header + kSignature + 8 * i, loop.signature(i));
      if (offers) storeWord(header + kOperands + 8 * i, step.length() > 2 ? words[operands + i] : 0);
    }
    fence();
    storeWord(header, (message + 1) << 32 | block.bytes[LANE]);
  }
  if ((sends || receives) && blockIdx.x == 0 && port.doorbells() != 0) {
    fenceAll();
    storeLowHalf(port.doorbells() + 8 * list().doorbell(), 1);
    storeLowHalf(port.doorbells(), 1);
  }
  if (offers && step.receives() != 0) at.direct = __all_sync(kAllLanes, !receives || block.offered[0][LANE] != 0);
  at.step += step.length();
  if (at.step == at.loop + loop.length()) {
    if (++at.round == loop.rounds()) {
      at.round = 0;
      at.loop += loop.length();
    }
    at.step = at.loop + 5;
  }
  __syncwarp();
  if (LANE == 0) {
    block.positions[track] = at;
    block.steps++;
  }
  report(0);
  __syncwarp();
}

// Passes over the loops that are not for this block, and says whether the track has more.
__device__ bool settle(u32 track, Position& at) {
  for (at = block.positions[track]; at.loop < list().trackEnd(track); at.step = at.loop + 5) {
    const Loop loop = loopAt(at);
    if (blockIdx.x < loop.blocks() && (loop.when() == kAlways || at.direct == (loop.when() == kIfDirect))) break;
    at.loop += loop.length();
  }
  __syncwarp();
  if (LANE == 0) block.positions[track] = at;
  __syncwarp();
  return at.loop < list().trackEnd(track);
}

// Has the stream wait for these ports, or for any one of them if there are several tracks.
__device__ void setDoorbells(u32 awaited) {
  const u64 doorbells = list().control() + kDoorbells;
  if (LANE < list().ports()) storeLowHalf(doorbells + 8 * portAt(LANE).doorbell(), ~awaited >> LANE & 1);
  if (LANE == 0) storeLowHalf(doorbells, awaited == 0);
  fenceAll();
  __syncwarp();
}

// Takes back what this rank has offered, and waits for peers that are using it.
__device__ __noinline__ void withdraw() {
  if (LANE < list().ports()) {
    const Port port = portAt(LANE);
    storeWord(port.out() + kWithdrawn, 1);
    fenceAll();
    for (u32 polls = 1; acquireWord(port.in() + kInUse) != 0; polls++) {
      if (polls % kPollsPerStatus == 0 && loadWord(list().control() + kStatus) == kAbortNow) break;
    }
  }
  __syncwarp();
}

__device__ __noinline__ void fail() {
  if (LANE == 0 && atomicExch(reinterpret_cast<u32*>(list().scratch()) + 1, 1) == 0) {
    assert(!"a Muster operation has failed, and the program has not reacted; Muster's log has the cause");
  }
}

// Finds the next step that has moves, and runs all others on the way. False once the block ends.
__device__ __noinline__ bool schedule(bool hasMoved) {
  const u32 tracks = list().tracks();
  if (hasMoved) {
    if (block.step.kind() != kDirect || markInUse(block.step, false) == 0) complete(block.track);
  } else if (!begin()) {
    end(true);
    return false;
  }
  for (u32 polls = 1, armed = 0;; polls++) {
    u32 awaited = 0;
#pragma unroll 1
    for (u32 i = 0, track = block.track; i < tracks; i++) {
      track = track + 1 == tracks ? 0 : track + 1;
      for (Position at; settle(track, at);) {
        const Step step = stepAt(at);
        u32 ports = poll(loopAt(at), step);
        if (ports == 0 && step.kind() == kDirect && (ports = markInUse(step, true)) != 0) markInUse(step, false);
        awaited |= ports;
        if (ports != 0) break;
        block.bytes[LANE] = 0;
        __syncwarp();
        if (step.hasMoves() || step.kind() == kDirect) {
          block.track = track;
          block.loop = loopAt(at);
          block.step = step;
          resolve(at);
          return true;
        }
        complete(track);
        polls = 1;
        armed = 0;
      }
    }
    const bool rings = list().yields() && blockIdx.x == 0;
    if (rings && (awaited != armed || awaited == 0)) setDoorbells(awaited);
    // A peer may have rung just before its doorbell was cleared, so look once more.
    const bool ends = awaited == 0 || (list().yields() && (!rings || awaited == armed));
    armed = awaited;
    if (ends || polls == kPollsToReport) report(awaited);
    const u32 status = polls % kPollsPerStatus == 0 ? __shfl_sync(kAllLanes, u32(loadWord(list().control() + kStatus)), 0) : kRunning;
    if (status == kFail) fail();
    if (status >= kAbort) {
      withdraw();
      report(0);
    }
    if (ends || status >= kAbort) {
      end(status >= kAbort);
      return false;
    }
  }
}

// What the loop needs is read anew each time, to spare registers.
__device__ void runMoves() {
  u32 warp = threadIdx.x / 32;
#pragma unroll 1
  for (Move move{kMaxWords + 2}; move.at < kMaxWords + block.step.length(); move = move.next()) {
    const u32 type = block.loop.type();
    const bool reads = list().scale() == kScaleAt && move.scaledSource() != 0;
    const u64 factor = reads ? loadBits(list().scaleValue(), sizeOf(type)) : list().scaleValue();
    warp = moveChunk(move, type, block.loop.op(), factor, move.count(), warp);
  }
}

__device__ void run() {
  for (bool hasMoved = false;; hasMoved = true) {
    __syncthreads();
    if (threadIdx.x < 32) {
      const bool moving = schedule(hasMoved);
      block.moving = moving;
    }
    __syncthreads();
    if (!block.moving) return;
    runMoves();
  }
}

template <int kWords>
struct Parameter { u64 words[kWords]; };

// A launch copies the whole parameter, so short lists have an entry of their own.
#define ENTRY(name, kWords)                                                                       \
  extern "C" __global__ __launch_bounds__(kThreads, 2) void name(const Parameter<kWords> list) {  \
    if (threadIdx.x < u16(list.words[4])) words[threadIdx.x] = list.words[threadIdx.x];           \
    run();                                                                                        \
  }

ENTRY(muster_steps_short, 128)
ENTRY(muster_steps_long, 512)
