package dev.muster.cli.job;

import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.WrongCall;
import dev.muster.harness.Trial;
import dev.muster.harness.fault.Fault;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** {@code --fault} and {@code --restart}, as a mixin. */
public final class FaultFlags {
  @Option(
      names = "--fault",
      paramLabel = "FAULT",
      description = {
        "RANK[:POINT[:N[+]]]=EFFECT, such as 2:cuMemAlloc:1=OUT_OF_MEMORY, 1:@reducing=kill or"
            + " 3=absent. May be repeated."
      })
  private List<String> faults = new ArrayList<>();

  @Option(
      names = "--restart",
      description = "Start a killed process again; all ranks then join the next generation.")
  private boolean restart;

  /** Whether {@code --restart} was given. */
  public boolean restart() {
    return restart;
  }

  /** The faults, checked against the job. */
  public List<Fault> resolve(JobSpec job) {
    List<Fault> parsed;
    try {
      parsed = faults.stream().map(Fault::parseAll).flatMap(List::stream).toList();
      Trial.of(0, parsed)
          .requirePossible(
              job.ranks(), job.nodes(), _ -> job.backend() == BackendKind.SIM && job.onGpus());
    } catch (IllegalArgumentException e) {
      throw new WrongCall(String.valueOf(e.getMessage()));
    }
    return parsed;
  }
}
