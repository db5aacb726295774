package dev.muster.conformance.rules;

import dev.muster.conformance.lab.Need;
import java.util.Set;
import java.util.List;
import java.util.stream.Stream;

/** Every property. */
public final class Rules {
  /** These count on the links, the ring, the files or the limits of a single node. */
  private static final Set<String> OF_ONE_HOST = Set.of();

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
            HostRules.all())
        .flatMap(List::stream)
.map(rule -> OF_ONE_HOST.contains(rule.id()) ? rule.needing(Need.ONE_HOST) : rule)
        .toList();
  }
}
