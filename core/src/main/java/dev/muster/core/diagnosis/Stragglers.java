package dev.muster.core.diagnosis;

import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** Finds the rank that holds the others up most, from how long each has waited for whom. */
public final class Stragglers {
  /** So many of its peers does each rank report, which keeps the gather small at any size. */
  private static final int REPORTED = 8;

  private Stragglers() {}

  /** What one rank tells the others. */
  public static byte[] report(Map<Integer, Duration> waits) {
    WireWriter out = new WireWriter();
    waits.entrySet().stream()
        .sorted(Map.Entry.<Integer, Duration>comparingByValue().reversed())
        .limit(REPORTED)
        .forEach(wait -> out.putInt(wait.getKey()).putLong(wait.getValue().toNanos()));
    return out.toBytes();
  }

  /**
   * A rank that only passes a wait on is awaited about as long as it waits, and so does not count.
   */
  public static OptionalInt find(List<byte[]> reports) {
    long[] balance = new long[reports.size()];
    for (int rank = 0; rank < balance.length; rank++) {
      for (WireReader in = new WireReader(reports.get(rank)); in.hasMore(); ) {
        int awaited = in.getInt();
        long nanos = in.getLong();
        balance[awaited] += nanos;
        balance[rank] -= nanos;
      }
    }
    return IntStream.range(0, balance.length)
        .filter(rank -> balance[rank] > 0)
        .reduce((one, other) -> balance[other] > balance[one] ? other : one);
  }
}
