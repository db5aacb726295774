package dev.muster.sim;

import dev.muster.Internal;
import dev.muster.sim.gpu.GpuProcess;
import dev.muster.sim.os.DescriptorTable;
import dev.muster.sim.os.OpenFile;
import dev.muster.sim.process.Account;
import dev.muster.sim.sched.Scheduler;
import java.util.List;

/** The simulator's side of a {@link RealProcess}: what it needs beyond a platform. */
@Internal
public final class AttachedProcess {
  /** Something that is held, with the {@linkplain RealProcess.Proxy#callSite call} that made it. */
  public record Acquisition(Held held, Throwable site) {}

  /** A reference to an open file that no simulated process holds. */
  public final class Detached {
    private final OpenFile file;

    private Detached(OpenFile file) {
      this.file = file;
    }

    /** Drops the reference. */
    public void close() {
      scheduler.run(() -> DescriptorTable.drop(file));
    }
  }

  private final SimulatedProcess process;
  private final Scheduler scheduler;
  private final Account account;
  private final DescriptorTable table;
  private final GpuProcess gpu;

  AttachedProcess(
      SimulatedProcess process,
      Scheduler scheduler,
      Account account,
      DescriptorTable table,
      GpuProcess gpu) {
    this.process = process;
    this.scheduler = scheduler;
    this.account = account;
    this.table = table;
    this.gpu = gpu;
  }

  /** The process. Of its platform, only the driver and NVML mean anything. */
  public SimulatedProcess process() {
    return process;
  }

  /** What it holds now, oldest first. */
  public List<Acquisition> acquisitions() {
    return scheduler.exclusively(account::acquisitions);
  }

  /** Closes a descriptor but keeps its file, for which a real descriptor will stand. */
  public Detached detach(int descriptor) {
    return new Detached(scheduler.exclusively(() -> table.detach(descriptor)));
  }

  /** Gives the process a descriptor for a file that it, or another process, detached. */
  public int install(Detached detached) {
    return scheduler.exclusively(() -> table.install(detached.file));
  }

  /** Releases all that a device's context owns, and ends its failure, as a reset does. */
  public void resetContext(int ordinal) {
    scheduler.run(() -> gpu.resetContext(ordinal));
  }
}
