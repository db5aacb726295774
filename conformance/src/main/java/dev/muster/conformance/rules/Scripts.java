package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.LocalRanks;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.UniqueId;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.LedgerEntry;
import dev.muster.harness.Rank;
import dev.muster.harness.Run;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.harness.probe.TraceEvent;
import dev.muster.platform.Driver;
import dev.muster.platform.Resource;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** What the ranks of many rules do. */
final class Scripts {
  /** Enough for a slice on every rank, and no multiple of a vector. */
  static final long BYTES = 412;

  /** What a backend may keep until it closes. */
  private static final Set<Resource> KEPT =
      Set.of(Resource.CONTEXT, Resource.MODULE, Resource.EVENT, Resource.PEER_ACCESS);

  private Scripts() {}

  /** Joins, makes each kind of collective call with checked data, and closes. */
  static void standard(Rank rank) {
    new StandardJob(BYTES).run(rank);
  }

  /** One checked all-reduce. */
  static void reduce(Communicator comm) {
    try (Buffer buffer = comm.allocate(BYTES)) {
      StandardJob.allReduce(comm, buffer, 0);
    }
  }

  static void joinAndReduce(Rank rank, Options options) {
    try (Communicator comm = rank.join(options)) {
      reduce(comm);
    }
  }

  static void sum(Communicator comm, long send, long receive, long count, long stream) {
    comm.allReduce(send, receive, count, DataType.FLOAT32, ReduceOp.SUM, stream);
  }

  /** Gives a buffer's first floats this rank's number, plus one. */
  static Buffer numbered(Communicator comm, Buffer buffer, int count) {
    float[] values = new float[count];
    Arrays.fill(values, comm.rank() + 1);
    buffer.write(values);
    return buffer;
  }

  /** What an all-reduce makes of {@link #numbered} buffers. */
  static int total(Communicator comm) {
    return comm.size() * (comm.size() + 1) / 2;
  }

  /** Sleeps until something holds. */
  static void await(Rank rank, String what, BooleanSupplier holds) throws InterruptedException {
    long deadline = now(rank) + Job.TIMEOUT.toNanos() / 2;
    while (!holds.getAsBoolean()) {
      Expect.that(now(rank) < deadline, what);
      rank.sleep(Duration.ofMillis(10));
    }
  }

  /** Makes ranks on these devices, which may all be {@link RankSpec#CPU}, from this one thread. */
  static LocalRanks initAll(Rank rank, List<Integer> devices) {
    return devices.contains(RankSpec.CPU)
        ? rank.backend().initAll(devices.size(), rank.options())
        : rank.backend().initAll(devices, rank.options());
  }

  static void reduceOnEach(LocalRanks ranks) {
    List<Integer> order =
        ranks.each(
            comm -> {
              reduce(comm);
              return comm.rank();
            });
    Expect.equal("the order of results", order, ranksBelow(ranks.communicators().size()));
  }

  /** A new id, the same on every rank. */
  static UniqueId agreeOnId(Rank rank, Communicator comm) {
    return UniqueId.fromBytes(comm.allGather(rank.backend().newId().bytes()).getFirst());
  }

  /** Waits, without a call on the communicator, until it knows of a failure. */
  static Failure awaitFailure(Rank rank, Communicator comm) throws InterruptedException {
    while (comm.failure().isEmpty()) {
      rank.sleep(Duration.ofMillis(10));
    }
    return comm.failure().orElseThrow();
  }

  /** The rank holds nothing, once its peers have let go, but what a backend keeps. */
  static void expectReleased(Rank rank) throws InterruptedException {
    Expect.that(rank.backend().awaitReleased(Job.TIMEOUT), "everything to be released in time");
    List<LedgerEntry> left =
        rank.held().stream().filter(held -> !KEPT.contains(held.resource())).toList();
    Expect.equal("what is still held", left, List.of());
  }

  static void expectOnlyNetworkLinks(Communicator comm) {
    List<LinkKind> kinds =
        comm.links().stream()
            .filter(link -> link.to() != link.from())
            .map(Link::kind)
            .distinct()
            .toList();
    Expect.equal("the kinds of link to other ranks", kinds, List.of(LinkKind.NETWORK));
  }

  static long count(Rank rank, Resource resource) {
    return rank.held().stream().filter(held -> held.resource() == resource).count();
  }

  /** The names of the calls of a recorded run. */
  static List<String> calls(Run run) {
    return run.traceEvents().stream().map(TraceEvent::point).toList();
  }

  static List<Integer> ranksBelow(int count) {
    return IntStream.range(0, count).boxed().toList();
  }

  /** A clock that all processes of a host share. */
  static long now(Rank rank) {
    return rank.platform().tasks().nanoTime();
  }

  /** Runs calls of the rank's own with the primary context of its device current. */
  static void inContext(Rank rank, Runnable calls) {
    Driver driver = rank.platform().driver();
    int device = rank.options().device().orElseThrow();
    driver.init(0);
    driver.setCurrentContext(driver.retainPrimaryContext(device));
    try {
      calls.run();
    } finally {
      driver.setCurrentContext(0);
      driver.releasePrimaryContext(device);
    }
  }
}
