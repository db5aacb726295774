package dev.muster.cli.bench;

import dev.muster.cli.console.Table;
import dev.muster.cli.job.JobSpec;
import dev.muster.sim.GpuTraffic;
import dev.muster.sim.machine.LinkType;
import dev.muster.sim.machine.Machine;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that one call moved between simulated GPUs.
 *
 * @param byRank from one rank's GPU to another's; null across the network, which is not counted
 * @param byLink the sum over all pairs of GPUs
 */
record LinkTraffic(
    Workload workload, List<List<@Nullable Long>> byRank, Map<LinkType, Long> byLink) {
  private record Place(int host, int gpu) {}

  /** Sorts the counts of each host by rank and by link. */
  static LinkTraffic of(Workload workload, JobSpec job, Machine machine, List<GpuTraffic> hosts) {
    List<Place> places = new ArrayList<>();
    for (int rank = 0; rank < job.ranks(); rank++) {
      int process = job.layout().processOfRank().get(rank);
      int host = job.layout().hostOf(rank);
      List<Integer> visible = machine.onHost(host).view(machine.process(process)).cudaDevices();
      places.add(new Place(host, visible.get(job.devices().get(rank))));
    }
    boolean networkOnly = job.options(0).forceNetwork().orElse(false);
    List<List<@Nullable Long>> byRank = new ArrayList<>();
    for (Place from : places) {
      List<@Nullable Long> row = new ArrayList<>();
      for (Place to : places) {
        boolean counted = from.equals(to) || (from.host() == to.host() && !networkOnly);
        row.add(counted ? hosts.get(from.host()).between(from.gpu(), to.gpu()) : null);
      }
      byRank.add(row);
    }
    Map<LinkType, Long> byLink = new EnumMap<>(LinkType.class);
    for (GpuTraffic host : hosts) {
      host.bytes()
          .forEach(
              (route, bytes) -> {
                if (route.from() != GpuTraffic.HOST && route.to() != GpuTraffic.HOST) {
                  byLink.merge(route.type(), bytes, Long::sum);
                }
              });
    }
    return new LinkTraffic(workload, byRank, byLink);
  }

  /** The table, in shares of the message. */
  String text() {
    Table table = new Table("r");
    List<String> head = new ArrayList<>(List.of("from \\ to"));
    for (int rank = 0; rank < byRank.size(); rank++) {
      head.add(Integer.toString(rank));
    }
    table.add(head);
    for (int rank = 0; rank < byRank.size(); rank++) {
      List<String> row = new ArrayList<>(List.of(Integer.toString(rank)));
      for (Long bytes : byRank.get(rank)) {
        row.add(bytes == null ? "net" : bytes == 0 ? "." : share(bytes));
      }
      table.add(row);
    }
    String links =
        byLink.entrySet().stream()
            .map(link -> "\n  " + link.getKey() + " carried " + share(link.getValue()) + " in all.")
            .collect(Collectors.joining());
    return "What the %s moves between the ranks' GPUs, in shares of that size:\n\n%s\n%s\n"
        .formatted(workload, String.join("\n", table.lines()), links);
  }

  private String share(long bytes) {
    return String.format(Locale.ROOT, "%.2f", bytes / (double) workload.bytes());
  }
}
