package dev.muster.core.rendezvous;

import dev.muster.Backend;
import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.control.Poller;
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
 * Takes calls at a listener, and passes on only those whose caller proves that it has the id.
 * Strangers, noise and silent connections cost it a descriptor at most, and only for a while.
 */
public final class Doorkeeper {
  /** Beyond this many unproven connections, the oldest is dropped. */
  private static final int MAX_VISITORS = 2 * Backend.MAX_RANKS;

  /** With this many, newcomers wait in the backlog unless the oldest has had its time. */
  private static final int BUSY = 32;

  private static final class Visitor {
    final Channel channel;
    final Deadline welcome;
    byte @Nullable [] challenge;

    Visitor(Channel channel, Deadline welcome) {
      this.channel = channel;
      this.welcome = welcome;
    }
  }

  private final Job job;
  private final Poller poller;
  private final Secret secret;
  private final int listener;
  private final int ownRank;
  private final byte[] nonce;
  private final Deque<Visitor> visitors = new ArrayDeque<>();
  private long greeted;

  public Doorkeeper(Job job, Poller poller, Secret secret, int listener, int ownRank) {
    this.job = job;
    this.poller = poller;
    this.secret = secret;
    this.listener = listener;
    this.ownRank = ownRank;
    this.nonce = job.platform().self().random(Introduction.NONCE_BYTES);
  }

  /** Waits once, for callers and for {@code others}. {@code admit} takes over proven channels. */
  public void listen(
      Collection<Channel> others, Deadline until, BiConsumer<Message.Claim, Channel> admit) {
    List<Channel> channels = new ArrayList<>(others);
    visitors.forEach(visitor -> channels.add(visitor.channel));
    boolean busy = visitors.size() >= BUSY && !visitors.element().welcome.hasPassed();
    Deadline wake = busy ? until.orSooner(visitors.element().welcome) : until;
    if (poller.exchange(channels, busy ? Sockets.NONE : listener, wake.remainingNanos())) {
      accept();
    }
    List.copyOf(visitors).forEach(visitor -> hear(visitor, admit));
  }

  /** Tells those who are half way in to come again. */
  public void turnAway() {
    poller.dismiss(
        visitors.stream().map(visitor -> visitor.channel).toList(), new Message.TryAgain());
    visitors.clear();
  }

  /** Drops them without a word, so those that know whose door this is blame that rank. */
  public void drop() {
    visitors.forEach(visitor -> visitor.channel.close());
    visitors.clear();
  }

  private void accept() {
    int socket = Retry.get(() -> job.platform().sockets().accept(listener));
    if (socket != Sockets.NONE) {
      visitors.add(new Visitor(new Channel(job.platform(), socket), job.after(Job.TICK)));
    }
    if (visitors.size() > MAX_VISITORS) {
      visitors.remove().channel.close();
    }
  }

  private void hear(Visitor visitor, BiConsumer<Message.Claim, Channel> admit) {
    Message message = visitor.channel.next();
    if (message instanceof Message.Hello hello && visitor.challenge == null) {
      visitor.challenge = new WireWriter().putBytes(nonce).putLong(greeted++).toBytes();
      visitor.channel.send(
          new Message.Challenge(secret.sign("host", hello.nonce()), visitor.challenge, ownRank));
    } else if (message instanceof Message.Claim claim
        && visitor.challenge != null
        && secret.verify("guest", visitor.challenge, claim.proof())) {
      visitors.remove(visitor);
      admit.accept(claim, visitor.channel.trust());
    } else if (message != null || visitor.channel.hasEnded()) {
      visitors.remove(visitor);
      visitor.channel.close();
    }
  }
}
