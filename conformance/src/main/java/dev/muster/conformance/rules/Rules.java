package dev.muster.conformance.rules;

import dev.muster.conformance.lab.Need;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Every property. */
public final class Rules {
  /** These count on the links, ring, files, limits or graphs of one node, or on having no root. */
  private static final Set<String> OF_ONE_HOST =
      Set.of(
          "2.10", "2.11", "3.3", "3.4", "3.6", "5.1", "5.2", "5.3", "5.4", "5.5", "6.1", "6.2",
          "6.3", "6.4", "6.5", "6.7", "6.8", "6.9", "6.10", "6.11", "6.12", "7.7", "8.3", "12.4",
          "12.5");

  private Rules() {}

  /** In the order of RULES.md. */
  public static List<Rule> all() {
    return Stream.of(
            PlatformRules.all(),
            DriverRules.all(),
            JoinRules.all(),
            SettingsRules.all(),
            OrderRules.all(),
            LinkRules.all(),
            CleanUpRules.all(),
            FailureRules.all(),
            MisuseRules.all(),
            DataRules.all(),
            CollectiveRules.all(),
            TransferRules.all(),
            ContainerRules.all(),
            NetworkRules.all(),
            HostRules.all(),
            WindowRules.all(),
            SplitRules.all(),
            GridRules.all(),
            MemoryRules.all(),
            InPlaceRules.all(),
            StreamRules.all(),
            DiagnosisRules.all())
        .flatMap(List::stream)
        .map(rule -> OF_ONE_HOST.contains(rule.id()) ? rule.needing(Need.ONE_HOST) : rule)
        .toList();
  }
}
