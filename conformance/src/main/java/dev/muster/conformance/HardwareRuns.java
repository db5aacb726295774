package dev.muster.conformance;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** The rules that have passed on real machines, as the project has recorded them. */
public final class HardwareRuns {
  private static final String FILE = "hardware-runs.tsv";
  private static final String VERSION = "version\t1";

  private final Map<String, Set<String>> backendsByRule = new TreeMap<>();

  /** Reads the record that ships with the suite. */
  public HardwareRuns() {
    List<String> lines =
        Contract.resource(FILE).lines().filter(line -> !line.startsWith("#")).toList();
    if (!lines.getFirst().equals(VERSION)) {
      throw new IllegalStateException(FILE + " is not of version 1");
    }
    for (String line : lines.subList(1, lines.size())) {
      String[] fields = line.split("\t", -1);
      for (String rule : fields[2].split(" ", -1)) {
        add(fields[0], rule);
      }
    }
  }

  /** Counts one more pass on a real backend. */
  public void add(String backend, String rule) {
    backendsByRule.computeIfAbsent(rule, _ -> new TreeSet<>()).add(backend);
  }

  /** The real backends on which a rule has passed. */
  public List<String> backendsOf(String rule) {
    return List.copyOf(backendsByRule.getOrDefault(rule, Set.of()));
  }
}
