package dev.muster.standin.run;

import dev.muster.standin.client.ClientProcess;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Gives processes the numbers by which faults know them, the same in every run. */
final class Ranks {
  private static final List<String> VARIABLES =
      List.of(
          "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", "MUSTER_RANK");

  private final Map<Long, Integer> byPid = new HashMap<>();

  /** The launcher's number for a process, or else its place among the program's, by age. */
  synchronized int of(ClientProcess process) {
    Map<String, String> variables = process.environment();
    for (String name : VARIABLES) {
      String value = variables.getOrDefault(name, "");
      if (value.matches("\\d{1,4}")) {
        return Integer.parseInt(value);
      }
    }
    // Forked processes race to their first call, so the elder ones are numbered first.
    ProcessHandle.of(process.pid())
        .ifPresent(
            self ->
                self.parent().stream()
                    .flatMap(parent -> Stream.concat(Stream.of(parent), parent.children().sorted()))
                    .filter(
                        other ->
                            other.pid() < self.pid()
                                && other.info().command().equals(self.info().command()))
                    .filter(other -> !other.equals(ProcessHandle.current()))
                    .forEach(elder -> byPid.putIfAbsent(elder.pid(), byPid.size())));
    byPid.putIfAbsent((long) process.pid(), byPid.size());
    return byPid.getOrDefault((long) process.pid(), 0);
  }
}
