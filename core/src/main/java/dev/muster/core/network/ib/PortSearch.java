package dev.muster.core.network.ib;

import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Verbs;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Finds the ports that this process may use, and notes why it passes others over. */
final class PortSearch {
  private final Platform platform;
  private final Verbs verbs;
  private final Optional<Variables.Variable> filter;
  private final GidChoice gids;
  private final Consumer<String> notes;

  PortSearch(Platform platform, Variables variables, Consumer<String> notes) {
    this.platform = platform;
    this.verbs = platform.verbs();
    this.filter = variables.find(Setting.IB_HCA);
    this.gids = GidChoice.read(variables);
    this.notes = notes;
  }

  List<IbPort> find() {
    List<String> cards;
    try {
      cards = verbs.devices();
    } catch (PlatformException e) {
      notes.accept(
          e.is(Errno.ENOENT)
              ? "IB needs libibverbs.so.1, which is not installed"
              : "IB has no device: "
                  + (e.is(Errno.ENOSYS) ? "no RDMA driver is loaded" : e.getMessage()));
      return List.of();
    }
    List<IbPort> found = new ArrayList<>();
    cards.forEach(card -> addPortsOf(card, found));
    if (found.isEmpty()) {
      notes.accept(
          cards.isEmpty()
              ? "IB has no device"
              : "IB has no active port" + filter.map(set -> " that " + set + " allows").orElse(""));
    }
    // The two kinds cannot talk, and beside InfiniBand an Ethernet port is for storage or logins.
    if (filter.isEmpty() && found.stream().anyMatch(port -> !port.state().ethernet())) {
      found.removeIf(port -> port.state().ethernet());
    }
    return List.copyOf(found);
  }

  /**
   * NCCL's syntax: {@code CARD[:PORT]} between commas, after {@code ^} to exclude and {@code =} to
   * take each name exactly and not as a prefix. Fields after the port do not select.
   */
  static boolean allows(String filter, String card, int port) {
    boolean excludes = filter.startsWith("^");
    String rest = filter.substring(excludes ? 1 : 0);
    boolean exact = rest.startsWith("=");
    return excludes
        != Stream.of(rest.substring(exact ? 1 : 0).split(",", -1))
            .map(entry -> (entry.strip() + ":").split(":", -1))
            .anyMatch(
                fields ->
                    !fields[0].isEmpty()
                        && (exact ? card.equals(fields[0]) : card.startsWith(fields[0]))
                        && (fields[1].isEmpty() || fields[1].equals(Integer.toString(port))));
  }

  private void addPortsOf(String card, List<IbPort> found) {
    try {
      long context = verbs.open(card);
      try {
        int ports = verbs.ports(context);
        for (int port = 1; port <= ports; port++) {
          if (filter.isEmpty() || allows(filter.get().value(), card, port)) {
            examine(card, context, port).ifPresent(found::add);
          }
        }
      } finally {
        verbs.close(context);
      }
    } catch (PlatformException e) {
      notes.accept(card + " cannot be used: " + e.getMessage());
    }
  }

  private Optional<IbPort> examine(String card, long context, int port) {
    Verbs.Port state = verbs.port(context, port);
    if (!state.active()) {
      notes.accept(card + ":" + port + " is not active");
      return Optional.empty();
    }
    List<Verbs.GidEntry> table = verbs.gids(context, port);
    Optional<Verbs.GidEntry> gid =
        state.ethernet() ? gids.among(table) : table.stream().findFirst();
    if (gid.isEmpty()) {
      notes.accept(
          card
              + ":"
              + port
              + " has no GID that NCCL_IB_GID_INDEX and NCCL_IB_ADDR_RANGE allow, among "
              + table.stream().map(Verbs.GidEntry::index).toList());
    }
    return gid.map(entry -> new IbPort(card, port, state, entry, pciPath(card)));
  }

  private String pciPath(String card) {
    try {
      return platform
          .storage()
          .readLink("/sys/class/infiniband/" + card)
          .map(
              link ->
                  link.replaceFirst("^(\\.\\./)+", "/sys/").replaceFirst("/infiniband/[^/]+$", ""))
          .orElse("");
    } catch (PlatformException unreadable) {
      return "";
    }
  }
}
