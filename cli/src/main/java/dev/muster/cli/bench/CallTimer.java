package dev.muster.cli.bench;

import dev.muster.Communicator;
import dev.muster.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.Stream;

/** Times batches of back-to-back calls, by the method of {@code bench/peers.cu}. */
record CallTimer(
    BenchPlan plan, Communicator communicator, Operands operands, long stream, Meeting meeting) {
  private static final int MIN_CALLS = 2;
  private static final int MIN_BATCHES = 3;
  private static final int USUAL_BATCHES = 5;
  private static final int MAX_BATCHES = 25;
  private static final long LARGEST_WARM_UP = 1 << 20;
  private static final long WARM_UP_BATCH_NANOS = 2_000_000;
  private static final long SMALL_BYTES = 4096;

  /** Makes the plan's calls untimed, since the first on a new path throws compiled code away. */
  void warmUp() {
    if (plan.warmUp().isZero()) {
      return;
    }
    plan.workloads().forEach(workload -> batch(workload, 1));
    List<Workload> quick =
        plan.workloads().stream()
            .map(
                each ->
                    each.bytes() <= LARGEST_WARM_UP
                        ? each
                        : new Workload(each.op(), each.type(), SMALL_BYTES))
            .distinct()
            .toList();
    long start = System.nanoTime();
    for (int turn = 0; timeSince(start) < plan.warmUp().toNanos(); turn++) {
      Workload workload = quick.get(turn % quick.size());
      batch(workload, callsIn(WARM_UP_BATCH_NANOS, nanosOfOne(workload, MIN_CALLS)));
    }
  }

  /** What a timer gives, once every rank has checked the result of the timer's last call. */
  double checked(Workload workload, ToDoubleBiFunction<CallTimer, Workload> timer) {
    operands.prepare(workload, communicator.rank());
    meeting.meet();
    double micros = timer.applyAsDouble(this, workload);
    operands.verify(workload, communicator.rank(), communicator.size());
    meeting.meet();
    return micros;
  }

  /** The microseconds of one call: the median of as many batches as fit the plan's time. */
  double time(Workload workload) {
    long batchNanos = plan.time().toNanos() / USUAL_BATCHES;
    batch(workload, 1);
    long nanos = nanosOfOne(workload, 1);
    if (nanos < batchNanos) {
      // The wait at the end of a batch is most of a single small call.
      nanos = nanosOfOne(workload, callsIn(batchNanos, nanos));
    }
    int calls = callsIn(batchNanos, nanos);
    int batches = Math.clamp(plan.time().toNanos() / (calls * nanos), MIN_BATCHES, MAX_BATCHES);
    operands.prepare(workload, communicator.rank());
    meeting.meet();
    List<Double> micros = new ArrayList<>();
    while (micros.size() < batches) {
      long start = System.nanoTime();
      batch(workload, calls);
      micros.add((System.nanoTime() - start) / 1e3 / calls);
    }
    return median(micros.stream());
  }

  /** Makes some calls, which all ranks end together. */
  void batch(Workload workload, int calls) {
    Op op = workload.op();
    long count = workload.count();
    DataType type = workload.type().type();
    for (int call = 0; call < calls; call++) {
      op.call(communicator, operands.input(), operands.output(), count, type, stream);
    }
    communicator.await(stream);
    meeting.meet();
  }

  static double median(Stream<Double> values) {
    List<Double> sorted = values.sorted().toList();
    return sorted.get(sorted.size() / 2);
  }

  private int callsIn(long nanos, long nanosOfOne) {
    return Math.clamp(nanos / nanosOfOne, MIN_CALLS, plan.calls());
  }

  private long nanosOfOne(Workload workload, int calls) {
    long start = System.nanoTime();
    batch(workload, calls);
    return Math.max(1, timeSince(start) / calls);
  }

  private long timeSince(long start) {
    return meeting.timeSince(start, communicator.rank());
  }
}
