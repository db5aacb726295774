package dev.muster.core.rank;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.Ring;
import dev.muster.core.cluster.Cluster;
import dev.muster.core.cluster.Roster;
import dev.muster.core.collective.Collectives;
import dev.muster.core.collective.NodeCollectives;
import dev.muster.core.control.Job;
import dev.muster.core.link.Holdings;
import dev.muster.core.network.Transport;
import dev.muster.core.rendezvous.Secret;
import dev.muster.core.span.SpanningCollectives;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A communicator of several nodes, joined by the tree and a network. */
final class ManyNodes implements World {
  private final Job job;
  private final Cluster cluster;
  private final OneNode node;
  private final Transport transport;
  private final Collectives collectives;

  /** Each rank's place in its node's ring, where that is not its index there. */
  private final Supplier<List<byte[]>> places;

  /** Opens the network, and waits until all ranks have, with the same settings. */
  ManyNodes(Holdings holdings, Cluster cluster, OneNode node) {
    this.job = holdings.job();
    this.cluster = cluster;
    this.node = node;
    Roster roster = cluster.roster();
    Owner memory = holdings.borrowed().part().owner();
    this.transport =
        Transport.open(
            job,
            holdings.waits(),
            cluster,
            holdings.processor(),
            new Secret(cluster.id())::sign,
            Optional.of(roster.address(roster.nodeOf(job.members().self()))),
            holdings.borrowed());
    this.collectives =
        new SpanningCollectives(holdings, cluster, node.collectives(), transport, memory);
    agreeOnNetwork();
    int place = node.ring().ranks().indexOf(job.rank());
    this.places =
        cluster.gatherLazily(
            "a join with buffer size "
                + job.settings().bufferSize()
                + " and ring order "
                + job.settings().ringOrder(),
            place == job.rank() ? new byte[0] : new WireWriter().putInt(place).toBytes());
  }

  /** The nodes' rings, one after another. */
  @Override
  public Ring ring() {
    Roster roster = cluster.roster();
    List<byte[]> given = places.get();
    int[] starts = new int[roster.nodes() + 1];
    for (int rank = 0; rank < roster.ranks(); rank++) {
      starts[roster.nodeOf(rank) + 1]++;
    }
    for (int number = 1; number < starts.length; number++) {
      starts[number] += starts[number - 1];
    }
    int[] seen = new int[roster.nodes()];
    Integer[] ranks = new Integer[roster.ranks()];
    for (int rank = 0; rank < ranks.length; rank++) {
      int index = seen[roster.nodeOf(rank)]++;
      ranks[
              starts[roster.nodeOf(rank)]
                  + (given.get(rank).length == 0
                      ? index
                      : new WireReader(given.get(rank)).getInt())] =
          rank;
    }
    return new Ring(Arrays.asList(ranks));
  }

  @Override
  public boolean isRingDirect() {
    return false;
  }

  @Override
  public Optional<String> network() {
    return Optional.of(transport.name());
  }

  @Override
  public List<Link> links() {
    String reason = job.settings().forceNetwork() ? "the network is forced" : "";
    return Stream.concat(
            node.links().stream(),
            transport.connected().stream()
                .map(peer -> new Link(job.members().self(), peer, LinkKind.NETWORK, false, reason)))
        .toList();
  }

  @Override
  public List<byte[]> gather(String purpose, byte[] value) {
    return cluster.gatherLazily(purpose, value).get();
  }

  @Override
  public void confirm(String purpose) {
    cluster.agree(purpose);
  }

  @Override
  public Collectives collectives() {
    return collectives;
  }

  @Override
  public NodeCollectives inNode() {
    return node.collectives();
  }

  /** Only ranks that differ from rank 0 say so, which keeps this small at any size. */
  private void agreeOnNetwork() {
    byte[] own = transport.facts();
    byte[] first =
        gather("choosing a network", job.members().self() == 0 ? own : new byte[0]).getFirst();
    transport.agree(0, first);
    List<byte[]> others =
        gather("comparing networks", Arrays.equals(own, first) ? new byte[0] : own);
    for (int rank = 0; rank < others.size(); rank++) {
      if (others.get(rank).length > 0) {
        transport.agree(rank, others.get(rank));
      }
    }
  }
}
