package dev.muster.core.control;

import dev.muster.core.support.Deadline;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;

/** The one place where the control task blocks. The bell always wakes it. */
public final class Poller {
  private static final long BLIND_PAUSE_NANOS = 5_000_000;

  private final Platform platform;
  private final int bell;
  private volatile long owedSince = Activity.NEVER;

  public Poller(Platform platform, int bell) {
    this.platform = platform;
    this.bell = bell;
  }

  /** Waits for the bell alone. */
  public void pause(long timeoutNanos) {
    exchange(List.of(), timeoutNanos);
  }

  /** Waits until a channel can move bytes, and moves them. A negative time is none. */
  public void exchange(Collection<Channel> channels, long timeoutNanos) {
    var _ = exchange(channels, Sockets.NONE, timeoutNanos);
  }

  /** As {@link #exchange(Collection, long)}, and says whether the listener may have a caller. */
  public boolean exchange(Collection<Channel> channels, int listener, long timeoutNanos) {
    List<Channel> live = new ArrayList<>(channels);
    live.removeIf(Channel::hasEnded);
    int[] descriptors = new int[live.size() + (listener == Sockets.NONE ? 1 : 2)];
    int[] wanted = new int[descriptors.length];
    Arrays.fill(descriptors, listener);
    Arrays.fill(wanted, Descriptors.READABLE);
    descriptors[live.size()] = bell;
    for (int i = 0; i < live.size(); i++) {
      descriptors[i] = live.get(i).socket();
      wanted[i] |= awaitedRoom(live.get(i));
    }
    int[] ready = poll(descriptors, wanted, bounded(timeoutNanos, live));
    owedSince = Activity.NEVER;
    if (ready[live.size()] != 0) {
      platform.descriptors().silence(bell);
    }
    for (int i = 0; i < live.size(); i++) {
      if (ready[i] != 0 || live.get(i).isHeld()) {
        live.get(i).flush();
      }
      if ((ready[i] & Descriptors.READABLE) != 0) {
        live.get(i).receive();
      }
    }
    return listener != Sockets.NONE && ready[ready.length - 1] != 0;
  }

  /** Notes that the bell is about to ring, and so that the task owes a turn. */
  void expectTurn() {
    if (owedSince == Activity.NEVER) {
      owedSince = platform.tasks().nanoTime();
    }
  }

  long owedSince() {
    return owedSince;
  }

  /** Says last words, gives them a moment to leave, and closes. */
  public void dismiss(Collection<Channel> channels, Message lastWords) {
    Deadline deadline = Deadline.after(platform.tasks(), Job.ANSWER_TIME);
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
              bounded(deadline.remainingNanos(), behind));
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

  /** A channel that is held can only be tried again. */
  private static long bounded(long timeoutNanos, List<Channel> channels) {
    boolean tooLong = timeoutNanos < 0 || timeoutNanos > BLIND_PAUSE_NANOS;
    return tooLong && channels.stream().anyMatch(Channel::isHeld)
        ? BLIND_PAUSE_NANOS
        : timeoutNanos;
  }

  /** No call blocks, so if poll itself fails, trying them all after a pause does as well. */
  private int[] poll(int[] descriptors, int[] wanted, long timeoutNanos) {
    try {
      return platform.descriptors().poll(descriptors, wanted, timeoutNanos);
    } catch (PlatformException e) {
      Interrupts.sleep(platform.tasks(), BLIND_PAUSE_NANOS);
      return wanted;
    }
  }
}
