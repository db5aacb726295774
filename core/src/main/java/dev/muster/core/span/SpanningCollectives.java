package dev.muster.core.span;

import dev.muster.DataType;
import dev.muster.MusterException;
import dev.muster.ReduceOp;
import dev.muster.Result;
import dev.muster.Transfer;
import dev.muster.core.cluster.Cluster;
import dev.muster.core.cluster.Partners;
import dev.muster.core.cluster.Roster;
import dev.muster.core.collective.Call;
import dev.muster.core.collective.Collectives;
import dev.muster.core.collective.NodeCollectives;
import dev.muster.core.collective.Operand;
import dev.muster.core.control.Members;
import dev.muster.core.link.Holdings;
import dev.muster.core.network.Transport;
import dev.muster.core.plan.Tier;
import dev.muster.core.support.Owner;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.LongUnaryOperator;
import java.util.stream.Collectors;
import java.util.zip.CRC32;

/**
 * The operations of a communicator with several nodes. A node's data crosses the network once, from
 * its leader. The calling thread drives the network, so a call returns only when that part is done.
 */
public final class SpanningCollectives implements Collectives {
  /** What passes through this rank's own memory at a time. */
  private static final long WORK_BYTES = 4 << 20;

  private static final int LEADER = 0;

  private final Members members;
  private final Roster roster;
  private final Partners partners;
  private final NodeCollectives inNode;
  private final Wire wire;
  private final Workspace work;
  private final Workspace incoming;

  /** {@code memory} must unwind after the transport. */
  public SpanningCollectives(
      Holdings holdings,
      Cluster cluster,
      NodeCollectives inNode,
      Transport transport,
      Owner memory) {
    this.members = holdings.job().members();
    this.roster = cluster.roster();
    this.partners = cluster.partners();
    this.inNode = inNode;
    this.wire = new Wire(holdings.job().platform(), transport, holdings.processor(), memory);
    LongUnaryOperator allocate =
        bytes -> holdings.backing(Tier.DEVICE).create(bytes, false, memory, memory).address();
    this.work = new Workspace(allocate);
    this.incoming = new Workspace(allocate);
  }

  @Override
  public void enqueue(Call call, long stream) {
    if (inNode.isCapturing(stream)) {
      throw new MusterException(
          Result.INVALID_USAGE,
          "",
          "an operation across nodes cannot be captured in a graph",
          "Enqueue it outside the capture.");
    }
    Node node = new Node(inNode, members.node().size(), signature(call), stream);
    switch (call) {
      case Call.AllReduce c -> allReduce(node, c);
      case Call.Reduce c ->
          reduceThroughWork(
              node,
              c.send(),
              c.count(),
              c.type(),
              c.op(),
              c.receive(),
              0,
              c.root() == members.self() ? c.count() : 0);
      case Call.ReduceScatter c ->
          reduceThroughWork(
              node,
              c.send(),
              c.count() * members.total(),
              c.type(),
              c.op(),
              c.receive(),
              c.count() * members.self(),
              c.count());
      case Call.Broadcast c -> broadcast(node, c);
      case Call.AllGather c -> allGather(node, c);
      case Call.AllToAll c -> allToAll(node, c);
      case Call.Transfers c -> transfer(node, c.transfers());
    }
  }

  private void allReduce(Node node, Call.AllReduce call) {
    if (call.op() != ReduceOp.AVERAGE && carried(call.type(), call.op()) == call.type()) {
      allReduce(node, call.send(), call.receive(), call.count(), call.type(), call.op());
    } else {
      reduceThroughWork(
          node, call.send(), call.count(), call.type(), call.op(), call.receive(), 0, call.count());
    }
  }

  private void allReduce(
      Node node, Operand send, Operand receive, long count, DataType type, ReduceOp op) {
    if (node.size() == 1) {
      leaders(node).allReduce(send.address(), receive.address(), count, type, op);
      return;
    }
    node.enqueue(new Call.Reduce(send, leads() ? receive : Operand.NONE, count, type, op, LEADER));
    if (leads()) {
      leaders(node).allReduce(receive.address(), receive.address(), count, type, op);
    }
    fromLeader(node, receive, count, type);
  }

  /** Reduces in the wider type, and keeps {@code kept} elements from {@code first} on. */
  private void reduceThroughWork(
      Node node,
      Operand send,
      long count,
      DataType type,
      ReduceOp op,
      Operand receive,
      long first,
      long kept) {
    DataType wide = carried(type, op);
    ReduceOp combining = op == ReduceOp.AVERAGE ? ReduceOp.SUM : op;
    long each = WORK_BYTES / wide.bytes();
    Operand sums = Operand.unshared(work.ofAtLeast(Math.min(each, count) * wide.bytes()));
    for (long start = 0; start == 0 || start < count; start += each) {
      long length = Math.min(each, count - start);
      node.reduce(
          sums.address(),
          List.of(send.address() + start * type.bytes()),
          length,
          type,
          wide,
          combining,
          1);
      allReduce(node, sums, sums, length, wide, combining);
      long from = Math.max(start, first);
      long to = Math.min(start + length, first + kept);
      node.reduce(
          receive.address() + (from - first) * type.bytes(),
          List.of(sums.address() + (from - start) * wide.bytes()),
          Math.max(0, to - from),
          wide,
          type,
          op,
          op == ReduceOp.AVERAGE ? members.total() : 1);
    }
  }

  private void broadcast(Node node, Call.Broadcast call) {
    agree(node);
    int root = members.indexOf(call.root());
    if (root >= 0) {
      node.enqueue(
          new Call.Broadcast(call.send(), call.receive(), call.count(), call.type(), root));
    }
    if (leads()) {
      leaders(node)
          .broadcast(
              call.receive().address(),
              call.count() * call.type().bytes(),
              roster.nodeOf(call.root()));
    }
    if (root < 0) {
      fromLeader(node, call.receive(), call.count(), call.type());
    }
  }

  private void allGather(Node node, Call.AllGather call) {
    agree(node);
    long block = call.count() * call.type().bytes();
    int first = members.rankOf(LEADER);
    if (members.node().getLast() - first < node.size()) {
      node.enqueue(
          new Call.AllGather(
              call.send(), call.receive().plus(first * block), call.count(), call.type()));
    } else {
      for (int index = 0; index < node.size(); index++) {
        int rank = members.rankOf(index);
        node.enqueue(
            new Call.Broadcast(
                rank == members.self() ? call.send() : Operand.NONE,
                call.receive().plus(rank * block),
                call.count(),
                call.type(),
                index));
      }
    }
    if (leads()) {
      leaders(node).allGather(call.receive().address(), block);
    }
    fromLeader(node, call.receive(), call.count() * members.total(), call.type());
  }

  /** Every block has one reader, so leaders could save nothing: ranks swap in pairs. */
  private void allToAll(Node node, Call.AllToAll call) {
    agree(node);
    long block = call.count() * call.type().bytes();
    boolean inPlace = call.send().address() == call.receive().address();
    for (int round = 0; round < members.total(); round++) {
      int partner = Math.floorMod(round - members.self(), members.total());
      for (long offset = 0; offset < block; offset += WORK_BYTES) {
        long bytes = Math.min(WORK_BYTES, block - offset);
        long from = call.send().address() + partner * block + offset;
        long to = call.receive().address() + partner * block + offset;
        long outgoing = inPlace ? work.ofAtLeast(bytes) : from;
        node.copy(outgoing, from, bytes);
        transfer(
            node,
            List.of(
                Transfer.send(outgoing, bytes, DataType.UINT8, partner),
                Transfer.receive(to, bytes, DataType.UINT8, partner)));
      }
    }
  }

  private void transfer(Node node, List<Transfer> transfers) {
    List<Transfer> near = new ArrayList<>();
    List<Leg> sends = new ArrayList<>();
    List<Leg> receives = new ArrayList<>();
    for (Transfer each : transfers) {
      int index = members.indexOf(each.peer());
      if (index >= 0) {
        near.add(new Transfer(each.direction(), each.address(), each.count(), each.type(), index));
      } else {
        (each.direction() == Transfer.Direction.SEND ? sends : receives)
            .add(
                new Leg(
                    each.peer(),
                    each.address(),
                    each.count() * each.type().bytes(),
                    each.type().name().hashCode()));
      }
    }
    if (!near.isEmpty()) {
      inNode.enqueue(new Call.Transfers(near), node.stream());
    }
    List<Leg> terms = terms(sends, receives);
    sends.addAll(0, terms);
    receives.addAll(0, terms);
    partners.during(
        terms.stream().map(Leg::peer).collect(Collectors.toCollection(TreeSet::new)),
        () -> wire.exchange(node, sends, receives));
  }

  /**
   * An empty leg for each peer, signed with all that is to pass between the two. It goes both ways,
   * so that a sender too learns of a disagreement.
   */
  private List<Leg> terms(List<Leg> sends, List<Leg> receives) {
    Map<Integer, int[]> upAndDown = new TreeMap<>();
    for (boolean sent : List.of(true, false)) {
      for (Leg leg : sent ? sends : receives) {
        int[] sums = upAndDown.computeIfAbsent(leg.peer(), _ -> new int[] {1, 1});
        int way = sent == (members.self() < leg.peer()) ? 0 : 1;
        sums[way] = Objects.hash(sums[way], leg.bytes(), leg.signature());
      }
    }
    return upAndDown.entrySet().stream()
        .map(peer -> new Leg(peer.getKey(), 0, 0, Arrays.hashCode(peer.getValue())))
        .toList();
  }

  /** Data that flows one way would not show that ranks disagree, so nothing is reduced first. */
  private void agree(Node node) {
    allReduce(node, Operand.NONE, Operand.NONE, 0, DataType.UINT8, ReduceOp.SUM);
  }

  private void fromLeader(Node node, Operand place, long count, DataType type) {
    node.enqueue(new Call.Broadcast(leads() ? place : Operand.NONE, place, count, type, LEADER));
  }

  private boolean leads() {
    return members.rankOf(LEADER) == members.self();
  }

  private Leaders leaders(Node node) {
    return new Leaders(roster, roster.nodeOf(members.self()), wire, incoming, node);
  }

  /** The type in which partial results travel. Bytes that are not averaged wrap alike in any. */
  private static DataType carried(DataType type, ReduceOp op) {
    return type.bytes() == 1 && op != ReduceOp.AVERAGE ? type : type.accumulator();
  }

  private static int signature(Call call) {
    String text =
        switch (call) {
          case Call.Broadcast c -> "broadcast " + c.count() + c.type() + c.root();
          case Call.Reduce c -> "reduce " + c.count() + c.type() + c.op() + c.root();
          case Call.AllReduce c -> "all-reduce " + c.count() + c.type() + c.op();
          case Call.AllGather c -> "all-gather " + c.count() + c.type();
          case Call.ReduceScatter c -> "reduce-scatter " + c.count() + c.type() + c.op();
          case Call.AllToAll c -> "all-to-all " + c.count() + c.type();
          case Call.Transfers _ -> "transfers";
        };
    CRC32 hash = new CRC32();
    hash.update(text.getBytes(StandardCharsets.US_ASCII));
    return (int) hash.getValue();
  }
}
