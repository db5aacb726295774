package dev.muster.core.control;

import dev.muster.core.context.Context;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.core.support.SharedList;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.core.wire.Message;
import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.IntPredicate;

/**
 * All-gathers small values, and descriptors, among the ranks of a node. Posting and collecting are
 * separate, so that one thread can take many ranks through a round.
 */
public final class NodeExchange {
  private final Context context;
  private final History history;
  private final Waits waits;
  private final ControlLoop loop;
  private final int server;
  private final Guard guard;
  private final List<SharedList<Message.Value>> inboxes = new ArrayList<>();

  NodeExchange(Context context, History history, Waits waits, ControlLoop loop, int serverRank) {
    this.context = context;
    this.history = history;
    this.waits = waits;
    this.loop = loop;
    this.server = context.node().localRankOf(serverRank);
    this.guard = context.failure().guard();
    for (int local = 0; local < context.localSize(); local++) {
      inboxes.add(new SharedList<>());
    }
  }

  public void post(String purpose, byte[] bytes) {
    post(purpose, bytes, Sockets.NONE, _ -> false);
  }

  /** Also passes a descriptor to some local ranks. Keep it open until they have posted again. */
  public void post(String purpose, byte[] bytes, int descriptor, IntPredicate getsDescriptor) {
    Message.Value plain =
        new Message.Value(false, history.collectives(), purpose, bytes, Sockets.NONE);
    List<Integer> with = new ArrayList<>();
    List<Integer> without = new ArrayList<>();
    for (int local = 0; local < context.localSize(); local++) {
      if (local != context.localRank()) {
        (getsDescriptor.test(local) ? with : without).add(context.node().rankOf(local));
      }
    }
    deliver(context.rank(), plain);
    loop.submit(
        () -> {
          loop.sendToAll(without, plain);
          loop.sendToAll(
              with, new Message.Value(false, plain.collective(), purpose, bytes, descriptor));
        });
  }

  /** What every rank posted, by local rank. Descriptors that came along go to {@code owner}. */
  public List<Message.Value> collect(Owner owner) {
    waits.forGuarded(this::missing);
    List<Message.Value> values =
        inboxes.stream().map(inbox -> Objects.requireNonNull(inbox.poll())).toList();
    for (Message.Value value : values) {
      if (value.descriptor() != Sockets.NONE) {
        owner.push(() -> context.platform().descriptors().close(value.descriptor()));
      }
    }
    for (int local = 1; local < values.size(); local++) {
      TreeGather.compare(
          context.failure(),
          context.node().rankOf(0),
          values.getFirst(),
          context.node().rankOf(local),
          values.get(local));
    }
    context.failure().throwIfFailed();
    return values;
  }

  /** What every rank posted, in a round that passes no descriptors. */
  public List<byte[]> collect() {
    return collect(new Owner()).stream().map(Message.Value::bytes).toList();
  }

  /** A whole round. */
  public List<WireReader> gather(String purpose, WireWriter value) {
    post(purpose, value.toBytes());
    return collect().stream().map(WireReader::new).toList();
  }

  /** Whether a local rank has posted for a round that this rank has not finished. */
  public boolean hasUncollected(int local) {
    return !inboxes.get(local).get().isEmpty();
  }

  /** Closes the descriptors of values that nobody will collect. */
  public void discard() {
    for (SharedList<Message.Value> inbox : inboxes) {
      for (Message.Value value = inbox.poll(); value != null; value = inbox.poll()) {
        if (value.descriptor() != Sockets.NONE) {
          context.platform().descriptors().close(value.descriptor());
        }
      }
    }
  }

  /** The collector waits for the first value that is missing, so no later one need wake it. */
  void deliver(int from, Message.Value value) {
    int local = context.node().localRankOf(from);
    inboxes.get(local).add(value);
    if (placeOfFirstMissing() > Math.floorMod(local - server, inboxes.size())) {
      guard.change(() -> {});
    }
  }

  private int missing() {
    int place = placeOfFirstMissing();
    return place == inboxes.size()
        ? Activity.NOBODY
        : context.node().rankOf((server + place) % inboxes.size());
  }

  /** The server comes first, since a rank that it has not yet given its sockets cannot answer. */
  private int placeOfFirstMissing() {
    int place = 0;
    while (place < inboxes.size()
        && !inboxes.get((server + place) % inboxes.size()).get().isEmpty()) {
      place++;
    }
    return place;
  }
}
