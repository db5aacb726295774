package dev.muster.conformance.rules;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.JobResult;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.harness.Rank;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import java.io.Serializable;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/** Section 10: every byte is right. */
final class DataRules {
  /** One all-reduce, with its places in elements. */
  private record Reduction(int count, int sendAt, int receiveAt, boolean inPlace, long bufferSize)
      implements Serializable {}

  private enum Queue {
    OWN_STREAM,
    DEFAULT_STREAM,
    SHARED_STREAM,
    ALTERNATING
  }

  private DataRules() {}

  static List<Rule> all() {
    Arbitrary<Integer> counts =
        Arbitraries.oneOf(Jobs.upTo(40), Jobs.upTo(3_000), Jobs.upTo(100_000));
    Arbitrary<Reduction> reductions =
        Combinators.combine(
                counts,
                Jobs.upTo(9),
                Jobs.upTo(9),
                Arbitraries.of(true, false),
                Arbitraries.of(2L << 20, 100_000L, 1L))
            .as(
                (count, send, receive, inPlace, size) ->
                    new Reduction(size == 1 ? count % 300 : count, send, receive, inPlace, size));
    return List.of(
        Rule.of(
            "10.1",
            Jobs.ANY,
            reductions,
            (lab, job, reduction) -> sumsExactly(lab, job, reduction, true)),
        Rule.of(
            "10.2",
            Jobs.ANY,
            reductions,
            (lab, job, reduction) -> sumsExactly(lab, job, reduction, false)),
        Rule.of("10.3", Jobs.ANY, List.of(Queue.values()), DataRules::runsInOrder),
        Rule.of(
            "10.4",
            Jobs.SEVERAL_ON_GPUS,
            List.of("CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_LAUNCH_BLOCKING"),
            DataRules::needsNoConcurrency),
        Rule.of(
            "10.5",
            Jobs.ANY,
            Arbitraries.of(0, 1, 1000, 1024, Communicator.MAX_GATHER_BYTES),
            DataRules::gathersByRank),
        Rule.of("10.6", Jobs.ANY, counts, DataRules::buffersStartAsZeros));
  }

  /** Bytes that differ by seed and by place. */
  static byte[] pattern(int seed, int length) {
    byte[] bytes = new byte[length];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  /** Whole numbers, whose sum is the same in any order. */
  private static float[] values(int seed, int length) {
    SplittableRandom random = new SplittableRandom(seed);
    float[] values = new float[length];
    for (int i = 0; i < length; i++) {
      values[i] = random.nextInt(-1000, 1000);
    }
    return values;
  }

  private static float[] sums(int ranks, int length) {
    float[] sums = values(0, length);
    for (int rank = 1; rank < ranks; rank++) {
      float[] values = values(rank, length);
      for (int i = 0; i < length; i++) {
        sums[i] += values[i];
      }
    }
    return sums;
  }

  private static void sumsExactly(Lab lab, Job job, Reduction reduction, boolean onBuffers) {
    int half = reduction.count() + 16;
    int sendAt = reduction.sendAt();
    int receiveAt = reduction.inPlace() ? sendAt : half + reduction.receiveAt();
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join(rank.options().bufferSize(reduction.bufferSize()))) {
            Consumer<Long> reduce =
                start -> {
                  Scripts.sum(
                      comm,
                      start + 4L * sendAt,
                      start + 4L * receiveAt,
                      reduction.count(),
                      comm.stream());
                  comm.await(comm.stream());
                };
            float[] memory = values(rank.index(), 2 * half);
            float[] expected = memory.clone();
            System.arraycopy(
                sums(rank.count(), 2 * half), sendAt, expected, receiveAt, reduction.count());
            if (onBuffers) {
              inBuffer(comm, MemorySegment.ofArray(memory), reduce);
            } else {
              inForeignMemory(rank, MemorySegment.ofArray(memory), reduce);
            }
            Expect.equal("the first wrong element", Arrays.mismatch(memory, expected), -1);
          }
        });
  }

  static void inBuffer(Communicator comm, MemorySegment values, Consumer<Long> work) {
    try (Buffer buffer = comm.allocate(values.byteSize())) {
      buffer.write(0, values);
      work.accept(buffer.address());
      buffer.read(0, values);
    }
  }

  static void inForeignMemory(Rank rank, MemorySegment segment, Consumer<Long> work) {
    Platform platform = rank.platform();
    long bytes = segment.byteSize();
    if (rank.options().device().isEmpty()) {
      long address = platform.memory().mapAnonymous(bytes);
      platform.memory().view(address, bytes).copyFrom(segment);
      work.accept(address);
      segment.copyFrom(platform.memory().view(address, bytes));
      platform.memory().unmap(address, bytes);
      return;
    }
    Scripts.inContext(
        rank,
        () -> {
          long address = platform.deviceMemory().allocate(bytes);
          platform.deviceMemory().write(address, segment);
          platform.streams().synchronize(Streams.DEFAULT);
          work.accept(address);
          platform.deviceMemory().read(address, segment);
          platform.deviceMemory().free(address);
        });
  }

  /** The stream of the first rank to ask, on each device of a process. */
  private record SharedStreams(Map<Integer, Long> byDevice) {}

  private static void runsInOrder(Lab lab, Job job, Queue queue) {
    lab.pass(job, rank -> chain(rank, queue));
  }

  /** Each all-reduce takes the one before as its input, and none is awaited but the last. */
  private static void chain(Rank rank, Queue queue) {
    int count = 67;
    int calls = 6;
    try (Communicator comm = rank.join();
        Buffer buffer = comm.allocate(4L * count)) {
      long own = comm.stream();
      long shared =
          rank.platform()
              .self()
              .once(SharedStreams.class, () -> new SharedStreams(new ConcurrentHashMap<>()))
              .byDevice()
              .computeIfAbsent(comm.device().orElse(RankSpec.CPU), _ -> own);
      buffer.write(values(rank.index(), count));
      long stream = own;
      for (int call = 0; call < calls; call++) {
        stream =
            switch (queue) {
              case OWN_STREAM -> own;
              case DEFAULT_STREAM -> Streams.DEFAULT;
              case SHARED_STREAM -> shared;
              case ALTERNATING -> (call + rank.index()) % 3 == 0 ? Streams.DEFAULT : own;
            };
        Scripts.sum(comm, buffer.address(), buffer.address(), count, stream);
      }
      comm.await(stream);
      float[] expected = sums(rank.count(), count);
      for (int i = 0; i < count * (calls - 1); i++) {
        float each = expected[i % count];
        for (int peer = 1; peer < rank.count(); peer++) {
          expected[i % count] += each;
        }
      }
      Expect.equal(
          "the first wrong element", Arrays.mismatch(buffer.readFloats(count), expected), -1);
      // A shared stream goes with its owner's communicator.
      comm.barrier();
    }
  }

  private static void needsNoConcurrency(Lab lab, Job job, String variable) {
    lab.pass(
        job.asThreads().startedWith(variable, _ -> "1"), rank -> chain(rank, Queue.OWN_STREAM));
    lab.pass(job.startedWith(variable, _ -> "1"), Scripts::standard);
  }

  private static void gathersByRank(Lab lab, Job job, int most) {
    JobResult<List<Long>> played =
        lab.ask(
            job,
            rank -> {
              try (Communicator comm = rank.join()) {
                for (int round = 0; round < 3; round++) {
                  List<byte[]> all =
                      comm.allGather(pattern(rank.index() + round, most / (rank.index() + 1)));
                  Expect.equal("the number of values", all.size(), rank.count());
                  for (int peer = 0; peer < rank.count(); peer++) {
                    Expect.equal(
                        "the value of rank " + peer,
                        all.get(peer),
                        pattern(peer + round, most / (peer + 1)));
                  }
                }
                rank.sleep(Duration.ofMillis(3L * rank.index()));
                long called = Scripts.now(rank);
                comm.barrier();
                return List.of(called, Scripts.now(rank));
              }
            });
    long lastCall = played.answers().stream().mapToLong(List::getFirst).max().orElseThrow();
    Expect.that(
        played.answers().stream().allMatch(times -> times.getLast() >= lastCall),
        "no rank to leave the barrier before the last has come");
  }

  private static void buffersStartAsZeros(Lab lab, Job job, int bytes) {
    lab.pass(
        job,
        rank -> {
          try (Communicator comm = rank.join()) {
            // The later ones may get the memory of the earlier.
            for (int round = 0; round < 3; round++) {
              try (Buffer buffer = comm.allocate(bytes)) {
                Expect.equal("the size", buffer.size(), (long) bytes);
                byte[] read = pattern(0, bytes);
                buffer.read(0, MemorySegment.ofArray(read));
                Expect.equal("a new buffer", read, new byte[bytes]);
                int offset = bytes / 3;
                byte[] written = pattern(rank.index(), bytes - offset);
                buffer.write(offset, MemorySegment.ofArray(written));
                comm.barrier();
                buffer.read(offset, MemorySegment.ofArray(read).asSlice(offset));
                Expect.equal("what was read", Arrays.copyOfRange(read, offset, bytes), written);
              }
            }
          }
        });
  }
}
