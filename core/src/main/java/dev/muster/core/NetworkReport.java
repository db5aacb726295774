package dev.muster.core;

import dev.muster.Options;
import dev.muster.core.control.Job;
import dev.muster.core.control.Members;
import dev.muster.core.control.Waits;
import dev.muster.core.device.Cpu;
import dev.muster.core.network.Courier;
import dev.muster.core.network.Transport;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Owner;
import dev.muster.platform.Platform;
import java.util.List;
import java.util.Optional;

/**
 * The network that a rank in this process would use to reach other hosts.
 *
 * @param name as {@code NCCL_NET} would give it
 * @param description what it is and what it can do
 * @param notes why each network before it was passed over
 */
public record NetworkReport(String name, String description, List<String> notes) {
  /** Copies. */
  public NetworkReport {
    notes = List.copyOf(notes);
  }

  /**
   * Chooses as joining does, which starts a plugin if there is one. It connects to nothing.
   *
   * @throws dev.muster.MusterException if no network can be used, or a plugin blocks past the
   *     time-out
   */
  public static NetworkReport of(Platform platform, Options options) {
    Job job = new Job(platform, Settings.read(platform, options, true), Members.alone(0, 1));
    job.step("choosing a network");
    Owner owner = new Owner();
    try {
      Transport transport =
          Transport.open(
              job,
              new Waits(job, job.after(job.settings().timeout())),
              new Nobody(),
              new Cpu(platform.memory()),
              (_, message) -> message,
              Optional.empty(),
              owner);
      return new NetworkReport(transport.name(), transport.description(), transport.notes());
    } finally {
      owner.unwind(job.log()::warn);
    }
  }

  private static final class Nobody implements Courier {
    @Override
    public void send(int rank, byte[] message) {
      throw new IllegalStateException("there is no rank " + rank);
    }

    @Override
    public Optional<byte[]> poll(int rank) {
      return Optional.empty();
    }
  }
}
