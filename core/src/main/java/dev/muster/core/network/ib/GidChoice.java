package dev.muster.core.network.ib;

import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.platform.Verbs.Gid;
import dev.muster.platform.Verbs.GidEntry;
import dev.muster.platform.internal.Syntax;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Chooses among the addresses of a RoCE port. */
record GidChoice(Optional<Long> index, boolean ipv4, int roceVersion, Optional<GidRange> range) {
  private static final Syntax<Boolean> IS_IPV4 =
      Syntax.words("AF_INET or AF_INET6", Map.of("af-inet", true, "af-inet6", false));

  static GidChoice read(Variables variables) {
    return new GidChoice(
        variables.get(Setting.IB_GID_INDEX, Syntax.INTEGER).filter(index -> index >= 0),
        variables.get(Setting.IB_ADDR_FAMILY, IS_IPV4).orElse(true),
        variables
            .get(Setting.IB_ROCE_VERSION_NUM, Syntax.words("1 or 2", Map.of("1", 1, "2", 2)))
            .orElse(2),
        variables.get(Setting.IB_ADDR_RANGE, GidRange.SYNTAX));
  }

  /** The index and the range must match. The rest are preferences, and a routable GID is one. */
  Optional<GidEntry> among(List<GidEntry> entries) {
    if (index.isPresent()) {
      return entries.stream().filter(entry -> entry.index() == index.get()).findFirst();
    }
    return entries.stream()
        .filter(entry -> range.isEmpty() || range.get().holds(entry.gid()))
        .min(
            Comparator.comparing((GidEntry entry) -> isLinkLocal(entry.gid()))
                .thenComparing(entry -> GidRange.IPV4.holds(entry.gid()) != ipv4)
                .thenComparing(entry -> entry.roceVersion() != roceVersion));
  }

  private static boolean isLinkLocal(Gid gid) {
    return gid.high() >>> 48 == 0xfe80;
  }
}
