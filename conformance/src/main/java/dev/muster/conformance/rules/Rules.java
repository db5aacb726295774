package dev.muster.conformance.rules;

import java.util.List;
import java.util.stream.Stream;

/** Every property. */
public final class Rules {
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
            NetworkRules.all())
        .flatMap(List::stream)
        .toList();
  }
}
