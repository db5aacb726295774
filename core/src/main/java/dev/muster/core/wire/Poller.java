package dev.muster.core.wire;

import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The one place where the control task blocks. Any thread can wake it, through an eventfd. */
public final class Poller {
  /** Work that goes on beside whatever the task waits for. */
  public interface Agent {
    /** The channels that it needs watched. */
    Collection<Channel> channels();

    /** How long it can be left alone. */
    long idleNanos();

    /** Does what it can without waiting. */
    void doWork();
  }

  private static final long BLIND_PAUSE_NANOS = 5_000_000;

  /** The task's clock takes a longer absence for a pause. */
  private static final long LONGEST_POLL_NANOS = 100_000_000;

  private final Platform platform;
  private final Guard guard;
  private int eventfd;
  private @Nullable Agent agent;
  private volatile long turns;

  /** Whether the last poll failed. */
  private boolean blind;

  /** A poller that a failure wakes, until {@code owner} unwinds. */
  public Poller(JoinContext context, Owner owner) {
    this.platform = context.platform();
    this.guard = new Guard(platform.tasks());
    int opened = platform.descriptors().createEventFd();
    this.eventfd = opened;
    owner.push(
        () -> {
          guard.change(() -> eventfd = Sockets.NONE);
          platform.descriptors().close(opened);
        });
    context.failure().onFailure(this::wake, owner);
  }

  public void wake() {
    guard.change(
        () -> {
          if (eventfd != Sockets.NONE) {
            platform.descriptors().signal(eventfd);
          }
        });
  }

  /** Has an agent work at every turn from now on. */
  public void serve(Agent next) {
    agent = next;
  }

  /** Grows for as long as the task is not stuck. Any thread may ask. */
  public long turns() {
    return turns;
  }

  /** Waits for nothing but a wake-up and the agent. It may return early. */
  public void pause(long timeoutNanos) {
    exchange(List.of(), timeoutNanos);
  }

  /** Waits until a channel can move bytes, and moves them. It may return early. */
  public void exchange(Collection<Channel> channels, long timeoutNanos) {
    var _ = exchange(channels, Sockets.NONE, timeoutNanos);
  }

  /** As {@link #exchange(Collection, long)}, and says whether the listener may have a client. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // Only this task writes it.
  public boolean exchange(Collection<Channel> channels, int listener, long timeoutNanos) {
    Agent beside = agent;
    List<Channel> live = new ArrayList<>(channels);
    if (beside != null) {
      live.addAll(beside.channels());
    }
    live.removeIf(Channel::hasEnded);
    int[] descriptors = new int[live.size() + (listener == Sockets.NONE ? 1 : 2)];
    int[] wanted = new int[descriptors.length];
    Arrays.fill(descriptors, listener);
    Arrays.fill(wanted, Descriptors.READABLE);
    descriptors[live.size()] = eventfd;
    for (int i = 0; i < live.size(); i++) {
      descriptors[i] = live.get(i).socket();
      wanted[i] |= awaitedRoom(live.get(i));
    }
    long idle = beside == null ? timeoutNanos : Math.min(timeoutNanos, beside.idleNanos());
    int[] ready = poll(descriptors, wanted, idle, live);
    turns++;
    if (ready[live.size()] != 0) {
      platform.descriptors().drain(eventfd);
    }
    for (int i = 0; i < live.size(); i++) {
      if (blind) {
        // With a pause after each short read, a peer's answer would come too late to count.
        live.get(i).receiveAll();
      } else if ((ready[i] & Descriptors.READABLE) != 0) {
        live.get(i).receive();
      }
      if (ready[i] != 0 || live.get(i).isHeld()) {
        live.get(i).flush();
      }
    }
    if (beside != null) {
      beside.doWork();
    }
    return listener != Sockets.NONE && ready[ready.length - 1] != 0;
  }

  /** Says last words, gives them a moment to leave, and closes. */
  public void dismiss(Collection<Channel> channels, Message lastWords) {
    Deadline deadline = Deadline.after(platform.tasks(), JoinContext.ANSWER_TIME);
    for (Channel channel : channels) {
      // Where sending is slow to fail, the last would hear of nothing long after the first.
      if (!deadline.hasPassed()) {
        channel.trySend(lastWords);
      }
    }
    flush(channels, deadline);
    channels.forEach(Channel::close);
  }

  /** Sends what is queued, until the deadline. A channel that fails is closed. */
  public void flush(Collection<Channel> channels, Deadline deadline) {
    while (channels.stream().anyMatch(Channel::hasUnsent) && !deadline.hasPassed()) {
      List<Channel> behind = channels.stream().filter(Channel::hasUnsent).toList();
      var _ =
          poll(
              behind.stream().mapToInt(Channel::socket).toArray(),
              behind.stream().mapToInt(Poller::awaitedRoom).toArray(),
              deadline.remainingNanos(),
              behind);
      for (Channel channel : behind) {
        try {
          channel.flush();
        } catch (PlatformException e) {
          channel.close();
        }
      }
    }
  }

  private static int awaitedRoom(Channel channel) {
    return channel.hasUnsent() && !channel.isHeld() ? Descriptors.WRITABLE : 0;
  }

  /** No call blocks, so if poll itself fails, trying them all after a pause does as well. */
  private int[] poll(int[] descriptors, int[] wanted, long timeoutNanos, List<Channel> channels) {
    long longest = LONGEST_POLL_NANOS;
    for (Channel channel : channels) {
      // A channel that is held can only be tried again.
      longest = channel.isHeld() ? BLIND_PAUSE_NANOS : longest;
    }
    blind = false;
    try {
      return platform.descriptors().poll(descriptors, wanted, Math.min(timeoutNanos, longest));
    } catch (PlatformException e) {
      blind = true;
      Interrupts.sleep(platform.tasks(), BLIND_PAUSE_NANOS);
      return wanted;
    }
  }
}
