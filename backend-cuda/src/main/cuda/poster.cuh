// The warp that tells peers what the movers have done, with a lane for each port. Its fences take
// microseconds, during which the movers are at the next step.

__device__ void post(const Work& work, Counts& sent, Counts& received) {
  const Step step = work.step;
  const Port port = portAt(LANE);
  const bool offers = step.offers(), receives = step.receives() >> LANE & 1, sends = step.posts() >> LANE & 1;
  const bool direct = step.kind() == kDirect, counts = !direct || withdrawnPorts(step) == 0;
  received.add(step, step.receives());
  if (receives) storeWord(port.out() + kFreed + 8 * offers, received.of(step));
  if (sends) {
    const u64 message = sent.of(step), header = port.out() + port.header(offers, message);
    const u32 operands = step.at + 2 + 2 * __popc(step.sends() & ((1u << LANE) - 1));
    for (u32 i = 0; i < 2; i++) {
      storeWord(header + kSignature + 8 * i, work.loop.signature(i));
      if (offers) storeWord(header + kOperands + 8 * i, step.length() > 2 ? words[operands + i] : 0);
    }
    fence();
    if (counts) storeWord(header, (message + 1) << 32 | work.bytes[LANE]);
    // The scheduler raises it again only after a new offer, by when this has run.
    if (direct) storeWord(port.out() + kInUse, 0);
  }
  sent.add(step, step.posts());
  if ((sends || receives) && blockIdx.x == 0 && port.doorbells() != 0) {
    fenceAll();
    storeLowHalf(port.doorbells() + 8 * list().doorbell(), 1);
    storeLowHalf(port.doorbells(), 1);
  }
  __syncwarp();
}

// The last block to end tells the host.
__device__ void writeTicket() {
  if (gridDim.x > 1) {
    // Only a block that has yielded has words for the host that the ticket must not overtake.
    if (list().yields()) fence(); else __threadfence();
    if (atomicInc(reinterpret_cast<u32*>(list().scratch()), gridDim.x - 1) != gridDim.x - 1) return;
  }
  fence();
  storeWord(list().control() + kDone, list().ticket());
}

__device__ void runPoster() {
  const u64 counts = portAt(LANE).in() + kCounts;
  Counts sent, received;
  sent.load(counts);
  received.load(counts + 16);
  for (u32 turn = 0;; turn++) {
    afterWork();
    const Work& work = queue[turn % 4];
    if (work.last) break;
    if (work.posts) post(work, sent, received);
  }
  if (LANE < list().ports()) {
    sent.store(counts);
    received.store(counts + 16);
  }
  __syncwarp();
  if (LANE == 0 && list().ticket() != 0) writeTicket();
}
