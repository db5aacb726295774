// The warp that finds the next step that can run, with a lane for each port. It works one step ahead
// of the movers, so that its polling costs them nothing.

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

__shared__ Position positions[kMaxPorts];

// Where each port's operands start, by Operand. In place of kLocal is the slot that goes out.
__shared__ u64 bases[4][kMaxPorts];

__device__ Saved* saved() { return reinterpret_cast<Saved*>(list().scratch()) + 1 + blockIdx.x; }
__device__ Loop loopAt(Position at) { return {u32(at.loop)}; }
__device__ Step stepAt(Position at) { return {u32(at.step)}; }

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

// Raises this block's flag in its peers, unless some have aborted, which it then gives. A peer does
// the same the other way round, so it either waits for this block or keeps it out.
__device__ u32 markInUse(Step step) {
  const bool uses = step.sends() >> LANE & 1;
  if (uses) {
    storeWord(portAt(LANE).out() + kInUse, 1);
    fenceAll();
  }
  const u32 withdrawn = withdrawnPorts(step);
  if (uses && withdrawn != 0) storeWord(portAt(LANE).out() + kInUse, 0);
  return withdrawn;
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

__device__ void toNextStep(Position& at) {
  const Loop loop = loopAt(at);
  at.step += stepAt(at).length();
  if (at.step != at.loop + loop.length()) return;
  if (++at.round == loop.rounds() + loop.lag()) {
    at.round = 0;
    at.loop += loop.length();
  }
  at.step = at.loop + 5;
}

// Passes over what this block does not run, and says whether the track has more.
__device__ bool skipIdle(u32 track, Position& at) {
  while (at.loop < list().trackEnd(track)) {
    const Loop loop = loopAt(at);
    if (blockIdx.x >= loop.blocks() || (loop.when() != kAlways && at.direct != (loop.when() == kIfDirect))) {
      at.loop += loop.length();
      at.step = at.loop + 5;
    } else if (u64(at.round) - stepAt(at).lag() >= loop.rounds()) {
      toNextStep(at);
    } else {
      return true;
    }
  }
  return false;
}

struct Scheduler {
  Counts sent, received;
  u32 turn = 0, steps;
  bool reported;

  // Says whether the block has anything to do.
  __device__ bool begin() {
    const uint4 state = loadVector(reinterpret_cast<u64>(saved()));
    sent.load(portAt(LANE).in() + kCounts);
    received.load(portAt(LANE).in() + kCounts + 16);
    if (LANE < list().tracks()) {
      const u32 start = list().trackStart(LANE);
      positions[LANE] = list().resumes() ? saved()->positions[LANE] : Position{start, start + 5u, 0, 0};
    }
    reported = state.y;
    steps = state.z;
    __syncwarp();
    return state.x == 0;
  }

  __device__ void end(bool aborted) {
    if (LANE < list().tracks() && list().yields()) saved()->positions[LANE] = positions[LANE];
    if (LANE == 0) storeVector(reinterpret_cast<u64>(saved()), {aborted, reported, steps, 0});
    handOver({}, false, false, true);
  }

  // Returns once the movers have finished all earlier work.
  __device__ void handOver(Position at, bool moves, bool posts, bool last = false) {
    Work& work = queue[turn++ % 4];
    if (LANE == 0) {
      work.loop = loopAt(at);
      work.step = stepAt(at);
      work.moves = moves;
      work.posts = posts;
      work.last = last;
    }
    __syncwarp();
    beforeWork();
  }

  // Tells the host whom the block waits for, or with no ports that it waits no longer.
  __device__ void report(u32 ports) {
    if (LANE == 0 && (ports != 0 || reported)) {
      const u64 word = ports == 0 ? 0 : u64(steps) << 32 | (portAt(__ffs(ports) - 1).peer() + 1);
      storeWord(list().control() + kWaits + 8 * blockIdx.x, word);
    }
    reported = ports != 0;
  }

  // The ports at which a step must wait.
  __device__ u32 poll(Loop loop, Step step) {
    const Port port = portAt(LANE);
    const bool offers = step.offers(), sends = step.sends() >> LANE & 1, receives = step.receives() >> LANE & 1;
    const u32 room = step.kind() == kFlush ? 1 : port.capacity(offers);
    const u64 freed = sends ? loadWord(port.in() + kFreed + 8 * offers) : 0;
    bool waits = false, differs = false;
    u64 header = 0;
    if (receives) {
      const u32 message = received.of(step);
      header = port.in() + port.header(offers, message);
      waits = u32(acquireWord(header) >> 32) != message + 1;
      if (!waits) {
        const u64 call = loadWord(header + kSignature), count = loadWord(header + kSignature + 8);
        if (offers) {
          bases[kRemoteSend][LANE] = loadWord(header + kOperands);
          bases[kRemoteReceive][LANE] = loadWord(header + kOperands + 8);
        }
        differs = call != loop.signature(0) || count != loop.signature(1);
      }
    }
    waits |= sends && sent.of(step) - freed >= room;
    const u32 different = __ballot_sync(kAllLanes, differs);
    if (different != 0 && LANE == __ffs(different) - 1) reportMismatch(loop, header);
    return __ballot_sync(kAllLanes, waits) | different;
  }

  // Copies the step's moves for the next turn, with this round's addresses for operands. A move's
  // second word becomes its count, and above that the low bits of its addresses.
  __device__ void resolve(Position at) {
    const Loop loop = loopAt(at);
    const Step step = stepAt(at);
    u32* bytes = queue[turn % 4].bytes;
    bytes[LANE] = 0;
    if (!step.hasMoves()) return;
    if (LANE < list().ports()) {
      bases[kLocal][LANE] = portAt(LANE).outSlot(sent.data);
      bases[kSlot][LANE] = portAt(LANE).inSlot(received.data);
    }
    const u64 first = ((at.round - step.lag()) * u64(loop.blocks()) + blockIdx.x) * loop.chunk();
    const u32 end = step.at + step.length(), shift = movesOf(turn) - step.at;
    Move move{step.at + 2};
#pragma unroll 1
    for (u32 row = move.at; row < end; row += 32) {
      const u32 index = min(row + LANE, end - 1);
      while (move.next().at <= index) move = move.next();
      const u32 count = move.count() > first ? min(u64(loop.chunk()), move.count() - first) : 0;
      if (index < move.at + 2) words[index + shift] = index == move.at ? words[index] : count;
      __syncwarp();
      if (index < move.at + 2) continue;
      const u32 kind = words[index] >> 62, port = words[index] >> 56 & 63;
      const bool isTarget = index < move.at + 2 + move.targets();
      u64 address = (words[index] & ((1ull << 56) - 1)) + first * sizeOf(loop.type());
      if (kind == kSlot) address = bases[isTarget ? kLocal : kSlot][port];
      else if (kind != kLocal) address += bases[kind][port];
      if (kind == kSlot && isTarget) bytes[port] = count * sizeOf(move.wideTargets() ? accumulatorOf(loop.type()) : loop.type());
      words[index + shift] = address;
      if (address % 16 != 0) atomicOr(&words[move.at + 1 + shift], address % 16 << 32);
    }
  }

  // Runs a track's next step, or else returns the ports at which it waits.
  __device__ u32 tryStep(Position& at, bool& resolved) {
    const Step step = stepAt(at);
    // With one track it is certain which step comes next, so it is made ready before the wait.
    if (!resolved && list().tracks() == 1) resolve(at);
    resolved = list().tracks() == 1;
    if (const u32 ports = poll(loopAt(at), step)) return ports;
    if (!resolved) resolve(at);
    resolved = false;
    if (const u32 ports = step.kind() == kDirect ? markInUse(step) : 0) return ports;
    handOver(at, step.hasMoves(), true);
    if (step.kind() == kDirect) {
      // What was read from a peer that has aborted meanwhile does not count.
      handOver(at, false, false);
      if (const u32 ports = withdrawnPorts(step)) return ports;
    }
    sent.add(step, step.posts());
    received.add(step, step.receives());
    if (step.offers() && step.receives() != 0) {
      at.direct = __all_sync(kAllLanes, (step.receives() >> LANE & 1) == 0 || bases[kRemoteSend][LANE] != 0);
    }
    toNextStep(at);
    steps++;
    report(0);
    return 0;
  }

  // Runs steps until the list has ended or must yield. False if it was aborted.
  __device__ bool runTracks() {
    bool resolved = false;
    for (u32 polls = 1, armed = 0, posted = steps;; polls++) {
      u32 awaited = 0;
      const u32 before = steps;
#pragma unroll 1
      for (u32 track = 0; track < list().tracks(); track++) {
        Position at = positions[track];
        if (skipIdle(track, at)) awaited |= tryStep(at, resolved);
        __syncwarp();
        if (LANE == 0) positions[track] = at;
        __syncwarp();
      }
      if (steps != before) {
        polls = armed = 0;
        continue;
      }
      if (list().yields() && awaited != 0 && posted != steps) {
        // It yields only once its own messages are out, as Interpreter does. That takes two turns.
        for (int turns = 0; turns < 2; turns++) handOver({}, false, false);
        posted = steps;
        resolved = false;
        continue;
      }
      const bool rings = list().yields() && blockIdx.x == 0;
      if (rings && (awaited != armed || awaited == 0)) setDoorbells(awaited);
      // A peer may have rung just before its doorbell was cleared, so look once more.
      const bool ends = awaited == 0 || (list().yields() && (!rings || awaited == armed));
      armed = awaited;
      if (ends || polls == kPollsToReport) report(awaited);
      if (ends) return true;
      const u32 status = polls % kPollsPerStatus == 0 ? __shfl_sync(kAllLanes, u32(loadWord(list().control() + kStatus)), 0) : kRunning;
      if (status == kFail) fail();
      if (status >= kAbort) {
        withdraw();
        report(0);
        return false;
      }
    }
  }
};

__device__ void runScheduler() {
  Scheduler scheduler;
  scheduler.end(!scheduler.begin() || !scheduler.runTracks());
}
