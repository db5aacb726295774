package dev.muster.core.wire;

import dev.muster.core.plan.RankTable;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Endpoint;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Where every rank of a job across hosts is, and where it listens for the others. */
public final class Directory {
  private static final int PORT_BITS = 16;

  private final RankTable table;
  private final List<String> ips;

  /** For each rank, the index of its address above its port. */
  private final int[] endpoints;

  private Directory(RankTable table, List<String> ips, int[] endpoints) {
    this.table = table;
    this.ips = ips;
    this.endpoints = endpoints;
  }

  /** The directory of ranks at these locations. */
  public static Directory of(List<Message.Location> byRank) {
    Map<String, Integer> nodes = new HashMap<>();
    Map<String, Integer> ips = new LinkedHashMap<>();
    int[] nodeOfRank = new int[byRank.size()];
    int[] endpoints = new int[byRank.size()];
    for (int rank = 0; rank < nodeOfRank.length; rank++) {
      Message.Location location = byRank.get(rank);
      // Only the root's host can have reached the root by loopback.
      String ip = Tcp.isLoopback(location.ip()) ? byRank.getFirst().ip() : location.ip();
      nodeOfRank[rank] = nodes.computeIfAbsent(location.node(), _ -> nodes.size());
      endpoints[rank] = ips.computeIfAbsent(ip, _ -> ips.size()) << PORT_BITS | location.port();
    }
    return new Directory(new RankTable(nodeOfRank), List.copyOf(ips.keySet()), endpoints);
  }

  public static Directory fromBytes(byte[] bytes) {
    WireReader in = new WireReader(bytes);
    RankTable table = new RankTable(in.getInts());
    int[] endpoints = in.getInts();
    List<String> ips = in.getTexts();
    if (endpoints.length == 0
        || endpoints.length != table.ranks()
        || Arrays.stream(endpoints).anyMatch(each -> each >>> PORT_BITS >= ips.size())) {
      throw new WireReader.Malformed("not a directory");
    }
    return new Directory(table, ips, endpoints);
  }

  public byte[] toBytes() {
    return table.write(new WireWriter()).putInts(endpoints).putTexts(ips).toBytes();
  }

  public RankTable table() {
    return table;
  }

  /** The address is the one from which the rank reached the root, or at which the root was. */
  public Endpoint.Inet endpoint(int rank) {
    return new Endpoint.Inet(
        ips.get(endpoints[rank] >>> PORT_BITS), endpoints[rank] & Endpoint.Inet.MAX_PORT);
  }
}
