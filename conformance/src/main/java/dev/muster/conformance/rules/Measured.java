package dev.muster.conformance.rules;

import dev.muster.RingOrder;
import dev.muster.harness.Rank;
import dev.muster.platform.Driver;
import dev.muster.platform.Nvml;
import dev.muster.platform.PlatformException;
import java.io.Serializable;
import java.util.Set;
import java.util.UUID;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What the driver and NVML tell a rank of its own GPU, against which Muster's choices are held.
 *
 * @param nvmlIndex or -1 if NVML does not say
 * @param nearbyCpus how many NVML names
 * @param peers the GPUs whose memory the driver says that this one can reach
 */
record Measured(UUID uuid, String busId, int nvmlIndex, int nearbyCpus, Set<UUID> peers)
    implements Serializable {

  /** What stands for a rank with no GPU. */
  static final Measured CPU = new Measured(new UUID(0, 0), "", -1, 0, Set.of());

  /** Runs the standard job, and then measures. */
  static Measured afterJob(Rank rank) {
    Scripts.joinAndReduce(rank, rank.options().ringOrder(RingOrder.NVML_INDEX));
    return of(rank);
  }

  static Measured of(Rank rank) {
    if (rank.options().cpu().orElse(false)) {
      return CPU;
    }
    Driver driver = rank.platform().driver();
    driver.init(0);
    int device = rank.options().device().orElseThrow();
    Set<UUID> peers =
        IntStream.range(0, driver.deviceCount())
            .filter(other -> other != device && driver.canAccessPeer(device, other))
            .mapToObj(driver::uuid)
            .collect(Collectors.toSet());
    String busId = driver.busId(device);
    Nvml nvml = rank.platform().nvml();
    return new Measured(
        driver.uuid(device),
        busId,
        ask(nvml, () -> nvml.index(nvml.deviceAt(busId)), -1),
        ask(nvml, () -> nvml.nearbyCpus(nvml.deviceAt(busId)).cardinality(), 0),
        peers);
  }

  boolean isCpu() {
    return equals(CPU);
  }

  /** Whether the two are one GPU, or each can reach the other. */
  boolean reaches(Measured other) {
    return !isCpu()
        && (uuid.equals(other.uuid) || (peers.contains(other.uuid) && other.peers.contains(uuid)));
  }

  private static int ask(Nvml nvml, IntSupplier question, int otherwise) {
    try {
      nvml.init();
      try {
        return question.getAsInt();
      } finally {
        nvml.shutdown();
      }
    } catch (PlatformException noAnswer) {
      return otherwise;
    }
  }
}
