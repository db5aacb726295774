package dev.muster.core.network;

import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.Processor;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.memory.Segments;
import dev.muster.core.plan.Fifos;
import dev.muster.core.support.Owner;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugin;
import dev.muster.platform.Port;
import dev.muster.platform.Words;
import java.util.Optional;
import java.util.function.LongFunction;

/**
 * The two ends of the FIFOs between a rank's kernel and its proxy, for one peer in another node.
 *
 * <p>A message's header lies just before its slot, so the two travel as one. Slots in a GPU's
 * memory cannot have that, and then every header travels by itself.
 */
final class PeerMemory {
  /** What travels of a header: its flag and its signature. */
  static final int HEADER_BYTES = 32;

  /** Keeps slots aligned to a line of the GPU's cache. */
  private static final int GAP_BYTES = 128;

  private static final int PAGE = GpuDirectTrial.BYTES;

  /** The port as the host sees it. Its slots may be the GPU's. */
  final Port onHost;

  final Port onProcessor;
  final Optional<GpuDirect> gpuDirect;
  private final long laneWords;
  private final long laneBytes;
  private final int blocks;

  PeerMemory(
      Platform platform,
      Processor processor,
      int peer,
      Fifos fifos,
      Optional<GpuDirect> gpuDirect,
      Owner owner) {
    this.gpuDirect = gpuDirect;
    this.blocks = fifos.blocks();
    int stride = fifos.slotBytes() + GAP_BYTES;
    long control = (long) blocks * Port.CONTROL_BYTES;
    long data = Math.ceilDiv((long) blocks * fifos.slots() * stride, PAGE) * PAGE;
    this.laneBytes = Plugin.HANDLE_BYTES + (long) fifos.slots() * HEADER_BYTES;
    long words = Math.ceilDiv(2 * control + 2L * (blocks + 1) * laneBytes, 4096) * 4096;
    long bytes = words + (gpuDirect.isPresent() ? 0 : 2 * data);
    long host = Segments.mapPrivate(platform, bytes, owner);
    long pinned = processor.pin(host, bytes, owner);
    long device =
        gpuDirect.isEmpty()
            ? 0
            : Math.ceilDiv(
                    DeviceBacking.allocate((GpuProcessor) processor, 2 * data + PAGE, owner), PAGE)
                * PAGE;
    LongFunction<Port> portAt =
        start -> {
          long slots = (device != 0 ? device : start + words) + GAP_BYTES;
          return new Port(
              peer, start, start + control, slots, slots + data, fifos.slots(), stride, 0, 0);
        };
    this.onHost = portAt.apply(host);
    this.onProcessor = portAt.apply(pinned);
    this.laneWords = host + 2 * control;
  }

  /** Room for a lane's connection handle, and then for headers that travel by themselves. */
  long wordsOf(Lane.Id lane) {
    int index = lane.fifo() == Port.Fifo.OFFERS ? blocks : lane.block();
    return laneWords + (2L * index + (lane.outgoing() ? 1 : 0)) * laneBytes;
  }

  /**
   * The slots of a lane and the gaps before them. In a GPU's memory, the whole pages round that.
   */
  DeviceMemory.Range slotsOf(Lane.Id lane) {
    long start = slot(lane, 0) - GAP_BYTES;
    long end = start + (long) onHost.slots() * onHost.stride();
    return gpuDirect.isEmpty()
        ? new DeviceMemory.Range(start, end - start)
        : new DeviceMemory.Range(start & -PAGE, Math.ceilDiv(end, PAGE) * PAGE - (start & -PAGE));
  }

  long slot(Lane.Id lane, long message) {
    return (lane.outgoing() ? onHost.outData() : onHost.inData())
        + onHost.slot(lane.block(), message);
  }

  int slotBytes() {
    return onHost.stride() - GAP_BYTES;
  }

  /** The header of a message among the control words, where its FIFO's receiver reads it. */
  long header(Lane.Id lane, long message) {
    return control(lane.outgoing() ? onHost.out() : onHost.in(), lane)
        + onHost.header(lane.fifo(), message);
  }

  /** The word in which its FIFO's receiver counts the messages that it has finished with. */
  long freed(Lane.Id lane) {
    return control(lane.outgoing() ? onHost.in() : onHost.out(), lane) + lane.fifo().freed();
  }

  /** Copies a header, its flag last. */
  static void copyHeader(Words words, long from, long to) {
    for (int offset = Port.SIGNATURE + Long.BYTES; offset >= Port.FLAG; offset -= Long.BYTES) {
      words.storeRelease(to + offset, words.load(from + offset));
    }
  }

  private static long control(long end, Lane.Id lane) {
    return end + (long) lane.block() * Port.CONTROL_BYTES;
  }
}
