package dev.muster.core.device;

import dev.muster.core.settings.Log;
import dev.muster.core.support.Owner;
import dev.muster.platform.Nvml;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Self;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Where NVML says that a GPU is.
 *
 * @param nearbyCpus empty if NVML does not know
 */
public record GpuLocation(int nvmlIndex, BitSet nearbyCpus) {
  /** In a list of NVLink ends: a switch, which leads to every GPU that has one. */
  public static final String SWITCH = "switch";

  private static final int MAX_NVLINKS = 36;

  /** Asks about this one GPU, since another may be broken. Muster carries on without an answer. */
  static Optional<GpuLocation> of(Nvml nvml, String busId, Log log, Owner owner) {
    return ask(
        nvml,
        log,
        owner,
        () -> {
          long device = nvml.deviceAt(busId);
          return new GpuLocation(nvml.index(device), nearbyCpus(nvml, device, log));
        });
  }

  /** The far end of each of a GPU's NVLinks: a bus id or {@link #SWITCH}. */
  static List<String> nvLinks(Nvml nvml, String busId, Log log, Owner owner) {
    return ask(
            nvml,
            log,
            owner,
            () -> {
              long device = nvml.deviceAt(busId);
              List<String> ends = new ArrayList<>();
              for (int link = 0; link < MAX_NVLINKS; link++) {
                endOf(nvml, device, link).ifPresent(ends::add);
              }
              return ends;
            })
        .orElse(List.of());
  }

  /** Runs {@code allocate}, which must not wait, on the GPU's nearby CPUs if the thread may. */
  public <T> T near(Self self, Log log, Supplier<T> allocate) {
    BitSet original = self.affinity();
    if (nearbyCpus.isEmpty() || !bind(self, nearbyCpus, log)) {
      return allocate.get();
    }
    try {
      return allocate.get();
    } finally {
      self.setAffinity(original);
    }
  }

  private static boolean bind(Self self, BitSet cpus, Log log) {
    try {
      self.setAffinity(cpus);
      return true;
    } catch (PlatformException e) {
      log.info("not bound to the GPU's CPUs " + cpus + ": " + e.getMessage());
      return false;
    }
  }

  private static <T> Optional<T> ask(Nvml nvml, Log log, Owner owner, Supplier<T> question) {
    try (Owner.Part session = owner.part()) {
      nvml.init();
      session.owner().push(nvml::shutdown);
      return Optional.of(question.get());
    } catch (PlatformException e) {
      log.warn("carrying on without NVML, so the ring follows PCI addresses: " + e.getMessage());
      return Optional.empty();
    }
  }

  private static BitSet nearbyCpus(Nvml nvml, long device, Log log) {
    try {
      return nvml.nearbyCpus(device);
    } catch (PlatformException e) {
      log.info("the GPU's nearby CPUs are unknown: " + e.getMessage());
      return new BitSet();
    }
  }

  private static Optional<String> endOf(Nvml nvml, long device, int link) {
    try {
      if (!nvml.isNvLinkUp(device, link)) {
        return Optional.empty();
      }
      return Optional.of(
          nvml.isNvLinkToSwitch(device, link) ? SWITCH : nvml.nvLinkPeer(device, link));
    } catch (PlatformException noSuchLink) {
      return Optional.empty();
    }
  }
}
