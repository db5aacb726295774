// What the three kinds of warp in a block share.

// A lane's count of the messages on the two FIFOs of its port.
struct Counts {
  u64 data, offers;
  __device__ void load(u64 address) {
    const uint4 v = LANE < list().ports() ? loadVector(address) : uint4{};
    data = v.x | u64(v.y) << 32;
    offers = v.z | u64(v.w) << 32;
  }
  __device__ void store(u64 address) const { storeVector(address, {u32(data), u32(data >> 32), u32(offers), u32(offers >> 32)}); }
  __device__ u64 of(Step step) const { return step.offers() ? offers : data; }
  __device__ void add(Step step, u32 ports) {
    if (step.offers()) offers += ports >> LANE & 1;
    else data += ports >> LANE & 1;
  }
};

// Those of a step's peers that have taken their offers back.
__device__ u32 withdrawnPorts(Step step) {
  return __ballot_sync(kAllLanes, (step.sends() >> LANE & 1) && loadWord(portAt(LANE).in() + kWithdrawn) != 0);
}

// What the scheduler hands to the movers, who hand it on to the poster.
struct Work {
  Loop loop;
  Step step;
  bool moves, posts, last;
  u32 bytes[kMaxPorts];  // of the message to each port
};

// While the poster is at one, the movers may be at the next, and the scheduler at the third.
__shared__ Work queue[4];
__device__ u32 movesOf(u32 turn) { return kMaxWords * (1 + turn % 2); }

// The movers meet the scheduler before each piece of work, and the poster after it.
__device__ void beforeWork() { barrier<1, kThreads + 32>(); }
__device__ void afterWork() { barrier<2, kThreads + 32>(); }
