package dev.muster.core.bootstrap;

import dev.muster.Backend;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.UniqueId;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Origin;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.Listener;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.RootSocket;
import dev.muster.core.wire.Secret;
import dev.muster.platform.Endpoint;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Listens at the address in an id. Rank 0 tells it where the root is, and it tells every other
 * rank. It ends once all have been told, so the id's maker need not be a rank, nor outlive the
 * join.
 */
public final class IdServer {
  private final JoinContext context;
  private final Poller poller;
  private final Listener listener;
  private final Owner owner;
  private final List<Channel> waiting = new ArrayList<>();
  private final BitSet asked = new BitSet();
  private @Nullable Message answer;
  private int size = Integer.MAX_VALUE;
  private volatile boolean stopped;
  private volatile Tasks.@Nullable Task task;

  private IdServer(JoinContext context, UniqueId id, int socket, Owner owner) {
    this.context = context;
    this.owner = owner;
    this.poller = new Poller(context, owner);
    this.listener = new Listener(context, poller, new Secret(id), socket, 0);
    owner.push(listener::drop);
    owner.push(() -> waiting.forEach(Channel::close));
  }

  /** Starts a server, which {@code running} is told of, and gives the id with its address. */
  public static UniqueId start(
      JoinContext context, UniqueId plain, String ip, Consumer<IdServer> running) {
    Owner owner = new Owner();
    IdServer server;
    UniqueId id;
    try {
      RootSocket socket = RootSocket.open(context.platform(), ip, owner);
      id = plain.at(new Endpoint.Inet(ip, socket.root().port()));
      server = new IdServer(context, id, socket.socket(), owner);
      server.task = context.platform().tasks().start("muster-id", server::run);
    } catch (PlatformException e) {
      owner.unwind(context.log()::warn);
      throw new MusterException(Failures.of(e, OptionalInt.empty(), "making an id"), e);
    }
    running.accept(server);
    return id;
  }

  /** Whether its task has ended within this time. */
  public boolean endsWithin(Duration time) {
    Tasks.Task started = Objects.requireNonNull(task);
    return Interrupts.deferred(() -> started.join(time.toNanos()));
  }

  public void stop() {
    stopped = true;
    poller.wake();
  }

  private void run() {
    try {
      while (!stopped && (answer == null || asked.cardinality() < size)) {
        listener.listen(waiting, context.after(Options.MAX_TIMEOUT), this::admit);
        if (answer != null) {
          poller.dismiss(waiting, answer);
          waiting.clear();
        }
      }
    } catch (PlatformException e) {
      context.log().always("no longer listening at an id's address: " + e.getMessage());
    } finally {
      owner.unwind(context.log()::warn);
    }
  }

  /** The root checks the claims. Ranks that disagree on the size must all get that far. */
  private void admit(Message.Claim claim, Channel channel) {
    waiting.add(channel);
    size = asked.isEmpty() ? claim.size() : Math.max(size, claim.size());
    asked.set(Math.clamp(claim.rank(), 0, Backend.MAX_RANKS_ACROSS_HOSTS));
    if (answer == null && claim.news().isPresent()) {
      answer = new Message.Failed(Origin.of(claim.news().get()), false);
    } else if (answer == null && claim.location().isPresent()) {
      answer = new Message.Parent(0, claim.location().get());
    }
  }
}
