package dev.muster.standin.run;

import dev.muster.sim.KernelStandIn;
import dev.muster.sim.machine.Machine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * How to run a program.
 *
 * @param ranks how many copies to start with torchrun's variables; if empty, one without them
 * @param inheritIo whether it has this process's standard streams, or its output is kept
 * @param simulated whether it gets the stand-ins, or keeps the real driver
 * @param ownNccl whether it keeps its NCCL, or gets Muster's
 */
public record Launch(
    List<String> command,
    Machine machine,
    OptionalInt ranks,
    Optional<Duration> timeout,
    Map<String, String> environment,
    Map<String, KernelStandIn> kernels,
    List<CallFault> faults,
    Optional<Path> trace,
    boolean inheritIo,
    boolean simulated,
    boolean ownNccl) {
  /** A copy with more faults and this time-out. */
  public Launch with(List<CallFault> more, Duration limit) {
    List<CallFault> all = Stream.concat(faults.stream(), more.stream()).toList();
    return new Launch(
        command,
        machine,
        ranks,
        Optional.of(limit),
        environment,
        kernels,
        all,
        Optional.empty(),
        false,
        simulated,
        ownNccl);
  }
}
