package dev.muster.core.plan;

import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.UUID;

/**
 * What a rank tells the others of its GPU. An ordinal means nothing elsewhere, so there is none.
 *
 * @param nvmlIndex or -1 without NVML
 * @param visibleDevices how many GPUs the process sees
 * @param spinningStreams how many of the process's streams can be held up independently
 * @param streamWaits whether a stream can wait on a word without a kernel
 */
public record GpuFacts(
    UUID uuid,
    String busId,
    int nvmlIndex,
    int visibleDevices,
    boolean cuMem,
    boolean cuMemHost,
    int multiprocessors,
    int spinningStreams,
    boolean streamWaits) {

  void write(WireWriter out) {
    out.putLong(uuid.getMostSignificantBits())
        .putLong(uuid.getLeastSignificantBits())
        .putText(busId);
    out.putInt(nvmlIndex).putInt(visibleDevices).putFlag(cuMem).putFlag(cuMemHost);
    out.putInt(multiprocessors).putInt(spinningStreams).putFlag(streamWaits);
  }

  static GpuFacts read(WireReader in) {
    return new GpuFacts(
        new UUID(in.getLong(), in.getLong()),
        in.getText(),
        in.getInt(),
        in.getInt(),
        in.getFlag(),
        in.getFlag(),
        in.getInt(),
        in.getInt(),
        in.getFlag());
  }
}
