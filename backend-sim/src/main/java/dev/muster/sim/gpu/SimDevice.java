package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.GpuFault;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.memory.Pages;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One GPU or MIG slice, as all the processes of its host share it. */
final class SimDevice {
  private static final long OVERHEATS_AT_NANOS = 30_000_000_000L;
  private static final long BYTES_PER_FLIP = 1 << 20;

  final int index;
  final Gpu spec;
  final List<SimContext> contexts = new ArrayList<>();
  private final Machine machine;

  /** How many users the connection to each peer has, by the peer's index. */
  private final Map<Integer, Integer> peers = new HashMap<>();

  private long used;
  private long written;
  private boolean lost;

  SimDevice(Machine machine, int index) {
    this.machine = machine;
    this.index = index;
    this.spec = machine.gpus().get(index);
    this.lost = spec.lost();
  }

  long freeBytes() {
    return spec.memoryBytes() - used;
  }

  boolean take(long bytes) {
    boolean fits = bytes <= freeBytes();
    used += fits ? bytes : 0;
    return fits;
  }

  void give(long bytes) {
    used -= bytes;
  }

  boolean isLost() {
    return lost;
  }

  void lose() {
    lost = true;
    contexts.forEach(context -> context.fail(CudaError.LAUNCH_FAILED));
  }

  boolean isTooHot(long now) {
    return spec.faults().contains(GpuFault.THERMAL_SLOWDOWN)
        || (spec.faults().contains(GpuFault.OVERHEATS) && now >= OVERHEATS_AT_NANOS);
  }

  boolean isThrottled(long now) {
    return isTooHot(now) || spec.faults().contains(GpuFault.POWER_BRAKE);
  }

  /** Flips bits in what was just written to its memory, if that is bad. */
  void damage(Pages pages, long offset, long bytes) {
    if (spec.faults().contains(GpuFault.FLIPS_BITS)) {
      for (long at = BYTES_PER_FLIP - 1 - written % BYTES_PER_FLIP;
          at < bytes;
          at += BYTES_PER_FLIP) {
        byte[] one = new byte[1];
        pages.read(offset + at, MemorySegment.ofArray(one));
        one[0] ^= 1;
        pages.write(offset + at, MemorySegment.ofArray(one));
      }
      written += bytes;
    }
  }

  boolean supports(int attribute) {
    return machine.attribute(index, attribute).orElse(0) != 0;
  }

  PeerAccess accessTo(SimDevice other) {
    return machine.wiring().peerAccess().at(index, other.index);
  }

  boolean canMap(SimDevice other) {
    return accessTo(other).claimed() && accessTo(other) != PeerAccess.ENABLE_FAILS;
  }

  /** Adds a user to the connection with a peer. A new connection takes a slot at both ends. */
  boolean connect(SimDevice other) {
    if (other == this) {
      return true;
    }
    if (!peers.containsKey(other.index) && (isOutOfSlots() || other.isOutOfSlots())) {
      return false;
    }
    count(other, 1);
    other.count(this, 1);
    return true;
  }

  void disconnect(SimDevice other) {
    if (other != this) {
      count(other, -1);
      other.count(this, -1);
    }
  }

  private boolean isOutOfSlots() {
    return spec.peersInUse() + peers.size() >= spec.peerBudget();
  }

  private void count(SimDevice other, int change) {
    if (peers.merge(other.index, change, Integer::sum) == 0) {
      peers.remove(other.index);
    }
  }
}
