package dev.muster.cuda.launch;

import dev.muster.Result;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Finds rank 0 among a job's own hosts. The root drops a caller that says nothing. */
final class RootSearch {
  private static final int CONNECT_MILLIS = 1000;
  private static final Duration PAUSE = Duration.ofMillis(100);
  private static final int ROUNDS_FOR_THE_FIRST_ALONE = 10;
  private static final int OTHERS_IN_A_ROUND = 8;

  private RootSearch() {}

  /** The one of these {@code HOST:PORT}s at which something listens. The first is the likeliest. */
  static String among(List<String> roots, Duration timeout) {
    long start = System.nanoTime();
    Deque<String> others = new ArrayDeque<>(roots.subList(1, roots.size()));
    for (int round = 0; System.nanoTime() - start < timeout.toNanos(); round++) {
      if (listens(roots.getFirst())) {
        return roots.getFirst();
      }
      int tries =
          round < ROUNDS_FOR_THE_FIRST_ALONE ? 0 : Math.min(others.size(), OTHERS_IN_A_ROUND);
      for (int i = 0; i < tries; i++) {
        others.addLast(others.removeFirst());
        if (listens(others.getLast())) {
          return others.getLast();
        }
      }
      try {
        Thread.sleep(PAUSE);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw LaunchErrors.of(
            Result.INVALID_USAGE, "the search for rank 0 was interrupted", "Join again.");
      }
    }
    throw LaunchErrors.of(
        Result.TIMEOUT,
        "rank 0 did not listen at %s, or on another of the step's hosts, within %d ms"
            .formatted(roots.getFirst(), timeout.toMillis()),
        "See rank 0's output, let the hosts reach that port, or raise MUSTER_TIMEOUT.");
  }

  private static boolean listens(String root) {
    int colon = root.lastIndexOf(':');
    try (Socket socket = new Socket()) {
      int port = Integer.parseInt(root.substring(colon + 1));
      socket.connect(new InetSocketAddress(root.substring(0, colon), port), CONNECT_MILLIS);
      return true;
    } catch (IOException notThere) {
      return false;
    }
  }
}
