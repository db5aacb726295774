package dev.muster.core.wire;

import dev.muster.Backend;
import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Sockets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Accepts connections, and passes on only those whose caller proves that it has the id. Strangers,
 * noise and silent connections cost it a descriptor at most, and only for a while.
 */
public final class Listener {
  /** Beyond this many unproven connections, the oldest is dropped. */
  private static final int MAX_CALLERS = 2 * Backend.MAX_RANKS;

  /** With this many, newcomers wait in the backlog unless the oldest has had its time. */
  private static final int BUSY = 32;

  private static final class Caller {
    final Channel channel;
    final Deadline welcome;
    byte @Nullable [] challenge;

    Caller(Channel channel, Deadline welcome) {
      this.channel = channel;
      this.welcome = welcome;
    }
  }

  private final JoinContext context;
  private final Poller poller;
  private final Secret secret;
  private final int listener;
  private final int ownRank;
  private final byte[] nonce;
  private final Deque<Caller> callers = new ArrayDeque<>();
  private long greeted;

  public Listener(JoinContext context, Poller poller, Secret secret, int listener, int ownRank) {
    this.context = context;
    this.poller = poller;
    this.secret = secret;
    this.listener = listener;
    this.ownRank = ownRank;
    this.nonce = context.platform().self().random(ClientHandshake.NONCE_BYTES);
  }

  /** Waits once, for callers and for {@code others}. {@code admit} takes over proven channels. */
  public void listen(
      Collection<Channel> others, Deadline until, BiConsumer<Message.Claim, Channel> admit) {
    List<Channel> channels = new ArrayList<>(others);
    callers.forEach(caller -> channels.add(caller.channel));
    boolean busy = callers.size() >= BUSY && !callers.element().welcome.hasPassed();
    Deadline wake = busy ? until.orSooner(callers.element().welcome) : until;
    if (poller.exchange(channels, busy ? Sockets.NONE : listener, wake.remainingNanos())) {
      accept();
    }
    List.copyOf(callers).forEach(caller -> hear(caller, admit));
  }

  /** Tells those who are half way in to come again. */
  public void turnAway() {
    poller.dismiss(callers.stream().map(caller -> caller.channel).toList(), new Message.TryAgain());
    callers.clear();
  }

  /** Drops them without a word, so those that know whose listener this is blame that rank. */
  public void drop() {
    callers.forEach(caller -> caller.channel.close());
    callers.clear();
  }

  private void accept() {
    int socket = Retry.get(() -> context.platform().sockets().accept(listener));
    if (socket != Sockets.NONE) {
      callers.add(
          new Caller(new Channel(context.platform(), socket), context.after(JoinContext.TICK)));
    }
    if (callers.size() > MAX_CALLERS) {
      callers.remove().channel.close();
    }
  }

  private void hear(Caller caller, BiConsumer<Message.Claim, Channel> admit) {
    Message message = caller.channel.next();
    if (message instanceof Message.Hello hello && caller.challenge == null) {
      caller.challenge = new WireWriter().putBytes(nonce).putLong(greeted++).toBytes();
      caller.channel.send(
          new Message.Challenge(secret.sign("host", hello.nonce()), caller.challenge, ownRank));
    } else if (message instanceof Message.Claim claim
        && caller.challenge != null
        && secret.verify("guest", caller.challenge, claim.proof())) {
      callers.remove(caller);
      admit.accept(claim, caller.channel.trust());
    } else if (message != null || caller.channel.hasEnded()) {
      callers.remove(caller);
      caller.channel.close();
    }
  }
}
