package dev.muster.core.network;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Chooses the address at which this rank can be reached. */
public final class Interfaces {
  private Interfaces() {}

  /**
   * The first address that {@code NCCL_SOCKET_IFNAME} allows; without that variable, {@code usual};
   * without either, the likeliest to reach other hosts.
   */
  public static String choose(Platform platform, Variables variables, Optional<String> usual) {
    Optional<Variables.Variable> names = variables.find(Setting.SOCKET_IFNAME);
    if (names.isEmpty() && usual.isPresent()) {
      return usual.get();
    }
    boolean ipv6 = usual.filter(Interfaces::isIpv6).isPresent();
    List<Sockets.Interface> all = platform.sockets().interfaces();
    return all.stream()
        .filter(each -> names.isEmpty() || allows(names.get().value(), each.name()))
        .min(
            Comparator.<Sockets.Interface, Boolean>comparing(
                    each -> !usual.equals(Optional.of(each.ip())))
                .thenComparingInt(Interfaces::remoteness)
                .thenComparing(each -> isIpv6(each.ip()) != ipv6))
        .orElseThrow(() -> none(names, all))
        .ip();
  }

  /**
   * NCCL's syntax: prefixes between commas, after {@code ^} to exclude and {@code =} to be exact.
   */
  static boolean allows(String filter, String name) {
    String text = filter.strip();
    boolean excludes = text.startsWith("^");
    String rest = text.substring(excludes ? 1 : 0);
    boolean exact = rest.startsWith("=");
    return excludes
        != Arrays.stream(rest.substring(exact ? 1 : 0).split(",", -1))
            .map(String::strip)
            .anyMatch(
                each -> !each.isEmpty() && (exact ? name.equals(each) : name.startsWith(each)));
  }

  /** How unlikely an interface is to be the one that joins a cluster. */
  private static int remoteness(Sockets.Interface each) {
    if (each.loopback()) {
      return 2;
    }
    return allows("docker,virbr,br-", each.name()) ? 3 : allows("ib", each.name()) ? 0 : 1;
  }

  private static boolean isIpv6(String ip) {
    return new Endpoint.Inet(ip, 0).isIpv6();
  }

  private static MusterException none(
      Optional<Variables.Variable> names, List<Sockets.Interface> all) {
    return new MusterException(
        Result.INVALID_USAGE,
        "choosing a network",
        names.map(variable -> variable + " matches no interface").orElse("no interface is up"),
        all.isEmpty()
            ? "Bring one up; on one host, lo will do."
            : "Name one of "
                + all.stream().map(Sockets.Interface::name).distinct().toList()
                + ", or unset the variable.");
  }
}
