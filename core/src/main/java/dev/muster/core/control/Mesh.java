package dev.muster.core.control;

import dev.muster.core.support.Deadline;
import dev.muster.core.support.Failures;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The control task's work once all ranks have met: it carries values, watches for deaths and passes
 * on the first failure.
 *
 * <p>Every rank tells every other of a failure before it closes a socket. So a socket that closes
 * without a word always means that its own rank is the culprit.
 */
public final class Mesh {
  private final Job job;
  private final Exchange exchange;
  private final Poller poller;
  private final Wiring wiring;

  /** Peers that have neither left nor failed. */
  private final BitSet present = new BitSet();

  private final BitSet heard = new BitSet();
  private BitSet watched = new BitSet();
  private Deadline nextTick;
  private @Nullable RollCall rollCall;
  private boolean stopping;

  public Mesh(Job job, Exchange exchange, Poller poller, Wiring wiring) {
    this.job = job;
    this.exchange = exchange;
    this.poller = poller;
    this.wiring = wiring;
    this.nextTick = job.after(Job.TICK);
    wiring.peers().keySet().forEach(present::set);
  }

  /** Has the control task watch the lifelines of ranks that can die without this one. */
  public static void watch(Job job, BitSet ranks) {
    job.order(mesh -> mesh.watched = ranks);
  }

  /** Has {@link #serve} say goodbye and return. */
  public static void stop(Job job) {
    job.leave();
    job.order(mesh -> mesh.stopping = true);
  }

  /** Serves until the rank closes or the job fails, and leaves every peer told which. */
  public void serve() {
    while (!stopping && !job.hasFailed()) {
      try {
        serveOnce();
      } catch (RuntimeException | VirtualMachineError | LinkageError e) {
        var _ = job.fail(e);
      }
    }
    Message farewell =
        job.origin()
            .<Message>map(failure -> new Message.Failed(failure, false))
            .orElseGet(() -> new Message.Leaving(job.activity().operations()));
    present.stream().forEach(rank -> channel(rank).trySend(farewell));
    poller.flush(wiring.peers().values(), job.after(Job.ANSWER_TIME));
  }

  void scatter(List<Message.Value> values) {
    // There are at most two: with the descriptor, and without.
    Map<Message.Value, List<Channel>> takers = new LinkedHashMap<>();
    present.stream()
        .forEach(
            rank ->
                takers
                    .computeIfAbsent(values.get(rank), _ -> new ArrayList<>())
                    .add(channel(rank)));
    takers.forEach((value, channels) -> Channel.sendToAll(channels, value));
  }

  void callRoll() {
    rollCall = new RollCall(job, (BitSet) present.clone());
    present.stream().forEach(rank -> channel(rank).send(new Message.RollCall()));
  }

  private void serveOnce() {
    wiring.peers().forEach(this::read);
    for (Consumer<Mesh> order = job.nextOrder(); order != null; order = job.nextOrder()) {
      order.accept(this);
    }
    boolean ticking = watched.intersects(present);
    if (ticking && nextTick.hasPassed()) {
      tick();
    }
    if (rollCall != null && rollCall.remainingNanos() == 0) {
      job.fail(rollCall.verdict(wiring.hostRank()));
    }
    if (!stopping && !job.hasFailed()) {
      long timeout =
          rollCall != null ? rollCall.remainingNanos() : ticking ? nextTick.remainingNanos() : -1;
      poller.exchange(wiring.peers().values(), timeout);
    }
  }

  private void tick() {
    nextTick = job.after(Job.TICK);
    job.noticeMismatch();
    for (int rank = watched.nextSetBit(0); rank >= 0; rank = watched.nextSetBit(rank + 1)) {
      if (present.get(rank) && wiring.board().hasDied(rank)) {
        // It may have said goodbye, or named another, just before.
        channel(rank).receive();
        read(rank, channel(rank));
        noteEnd(rank);
      }
    }
  }

  private void read(int rank, Channel channel) {
    for (Message message = channel.next(); message != null; message = channel.next()) {
      heard.set(rank);
      switch (message) {
        case Message.Value value -> exchange.deliver(rank, value);
        case Message.Failed failed -> {
          present.clear(rank);
          job.fail(failed.failure());
        }
        case Message.Leaving leaving -> {
          present.clear(rank);
          job.pairings().noteLeaving(rank);
          exchange.noteLeaving(job.members().rankOf(rank), leaving);
        }
        case Message.RollCall _ -> channel.send(job.activity().presence());
        case Message.Present answer when rollCall != null -> rollCall.answer(rank, answer);
        // The last words of a rendezvous can arrive late, and mean nothing now.
        default -> {}
      }
    }
    if (channel.hasEnded()) {
      noteEnd(rank);
    }
  }

  private void noteEnd(int rank) {
    if (present.get(rank)) {
      present.clear(rank);
      // A guest that left before it was wired could tell only the host why, which will pass it on.
      if (heard.get(rank) || !present.get(wiring.hostRank())) {
        job.fail(Failures.death(job.members().rankOf(rank), job.step()));
      }
    }
  }

  private Channel channel(int rank) {
    return Objects.requireNonNull(wiring.peers().get(rank));
  }
}
