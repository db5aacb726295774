package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.LocalRanks;
import dev.muster.Options;
import dev.muster.platform.Platform;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The all-reduce over each kind of link, each way of waiting and each kind of memory. */
class AllReduceTest {
  private static final List<Integer> COUNTS = List.of(0, 1, 33, 1000, 33);

  @ParameterizedTest
  @CsvSource({
    "dgx-a100, 0, 1",
    "dgx-a100, 0 1 2 3, 4",
    "dgx-a100, 0 1 2 3, 1",
    "dgx-a100, 3 1 1 0 2, 2",
    "dgx-a100, 0 0 0, 3",
    "dgx-a100, 0 0 0, 1",
    "dgx-a100, 0 0 0 0 0 0 0 0 0, 9",
    "dgx1-v100, 0 1 2 3 4 5 6 7, 8",
    "dgx1-v100, 0 1 2 3 4 5 6 7, 1",
    "rtx4090-2, 0 1 0 1, 2",
    "rtx4090-2, -1 -1 -1, 1",
    "rtx4090-2, -1 -1 -1, 3",
    "rtx4090-2, -1 0 1 -1, 2",
    "rtx4090-2, -1, 1"
  })
  void isRightInEveryElement(String machine, String devices, int perProcess) {
    for (int seed = 0; seed < 4; seed++) {
      Options options =
          OPTIONS.bufferSize(seed == 0 ? 2 << 20 : 1000).cuMem(seed % 2 == 0).cuMemHost(seed < 2);
      new SimulatedJob(machine, seed)
          .ranks(
              numbers(devices),
              perProcess,
              options,
              Map.of(),
              (comm, platform) -> {
                reduceAll(comm, comm.stream());
                reduceForeign(comm, platform);
              })
          .succeed();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "CUDA_DEVICE_MAX_CONNECTIONS, 1",
    "CUDA_DEVICE_MAX_CONNECTIONS, 2",
    "CUDA_LAUNCH_BLOCKING, 1"
  })
  void ranksInOneContextDoNotSpinWhereTheyCouldNotRunTogether(String variable, String value) {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("0 0 0 0"),
            4,
            OPTIONS,
            Map.of(variable, value),
            (comm, _) -> reduceAll(comm, comm.stream()))
        .succeed();
  }

  @Test
  void ranksInOneContextMayShareAStreamOrChangeIt() {
    long[] shared = new long[1];
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("0 0 0"),
            3,
            (comm, _) -> {
              if (comm.rank() == 0) {
                shared[0] = comm.stream();
              }
              comm.barrier();
              reduceAll(comm, Streams.DEFAULT);
              reduceAll(comm, shared[0]);
              reduceAll(comm, comm.rank() == 1 ? Streams.DEFAULT : comm.stream());
              comm.barrier();
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void largeBuffersTakeSeparateLaunchesForWaitingAndMoving(int perProcess) {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("0 0"),
            perProcess,
            (comm, _) -> {
              try (Buffer buffer = comm.allocate(8 << 20)) {
                reduce(comm, buffer, buffer, 2 << 20, comm.stream());
              }
            })
        .succeed();
  }

  @Test
  void manyRanksNeedMoreThanOneListARound() {
    new SimulatedJob("dgx1-v100", 1)
        .ranks(
            IntStream.range(0, 40).map(rank -> rank % 8).boxed().toList(),
            40,
            (comm, _) -> {
              try (Buffer buffer = comm.allocate(4000)) {
                reduce(comm, buffer, buffer, 1000, comm.stream());
              }
            })
        .succeed();
  }

  @Test
  void oneThreadDrivesRanksOnSeparateGpus() {
    new SimulatedJob("dgx-a100", 1)
        .process(
            backend -> {
              try (LocalRanks ranks = backend.initAll(4, OPTIONS)) {
                List<Buffer> buffers = ranks.each(comm -> comm.allocate(400));
                List<Communicator> comms = ranks.communicators();
                comms.forEach(comm -> buffers.get(comm.rank()).write(input(comm.rank(), 100)));
                comms.forEach(
                    comm ->
                        comm.allReduce(
                            buffers.get(comm.rank()),
                            buffers.get(comm.rank()),
                            100,
                            FLOAT32,
                            SUM,
                            comm.stream()));
                comms.forEach(comm -> comm.await(comm.stream()));
                buffers.forEach(
                    buffer -> assertThat(buffer.readFloats(100)).isEqualTo(sum(4, 100)));
              }
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({"0 1 2, 3", "0 1 2, 1", "0 0 0, 3", "0 0 0, 1", "-1 -1 -1, 1"})
  void ranksThatDisagreeAllGetAMismatch(String devices, int perProcess) {
    List<SimulatedJob.RankScript> disagreements =
        List.of(
            (comm, _) -> {
              Buffer buffer = comm.allocate(400);
              comm.allReduce(
                  buffer, buffer, comm.rank() == 1 ? 99 : 100, FLOAT32, SUM, comm.stream());
              comm.await(comm.stream());
            },
            (comm, _) -> {
              Buffer buffer = comm.allocate(160_000);
              comm.allReduce(
                  buffer, buffer, comm.rank() == 2 ? 40_000 : 10, FLOAT32, SUM, comm.stream());
              comm.await(comm.stream());
            },
            (comm, _) -> {
              Buffer buffer = comm.allocate(400);
              if (comm.rank() == 0) {
                comm.barrier();
              }
              reduce(comm, buffer, buffer, 10, comm.stream());
            },
            (comm, _) -> comm.allocate(400 + comm.rank() / 2));
    for (SimulatedJob.RankScript script : disagreements) {
      SimulatedJob job =
          new SimulatedJob("dgx-a100", 2).ranks(numbers(devices), perProcess, script);
      assertThat(job.stories()).containsOnly("RANK_MISMATCH");
      assertThat(job.endings).allMatch(ending -> ending.at().toSeconds() < 5);
    }
  }

  static void reduce(Communicator comm, Buffer send, Buffer receive, int count, long stream) {
    send.write(input(comm.rank(), count));
    comm.allReduce(send, receive, count, FLOAT32, SUM, stream);
    comm.await(stream);
    assertThat(Arrays.mismatch(receive.readFloats(count), sum(comm.size(), count))).isEqualTo(-1);
  }

  private static void reduceAll(Communicator comm, long stream) {
    try (Buffer send = comm.allocate(4000);
        Buffer receive = comm.allocate(4000)) {
      for (int count : COUNTS) {
        reduce(comm, send, count % 2 == 0 ? send : receive, count, stream);
      }
    }
  }

  /** Host memory, pinned for a GPU rank, at an address that is not 16-aligned. */
  private static void reduceForeign(Communicator comm, Platform platform) {
    long memory = platform.memory().mapAnonymous(4096);
    if (comm.device().isPresent()) {
      platform
          .driver()
          .setCurrentContext(platform.driver().retainPrimaryContext(comm.device().getAsInt()));
      platform.deviceMemory().registerHost(memory, 4096);
    }
    MemorySegment values = platform.memory().view(memory + 4, 4000);
    values.copyFrom(MemorySegment.ofArray(input(comm.rank(), 1000)));
    comm.allReduce(memory + 4, memory + 4, 1000, FLOAT32, SUM, comm.stream());
    comm.await(comm.stream());
    assertThat(values.mismatch(MemorySegment.ofArray(sum(comm.size(), 1000)))).isEqualTo(-1);
    if (comm.device().isPresent()) {
      platform.deviceMemory().unregisterHost(memory);
      platform.driver().releasePrimaryContext(comm.device().getAsInt());
    }
    platform.memory().unmap(memory, 4096);
  }

  private static float[] input(int rank, int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (i * 31 + rank * 17) % 1021;
    }
    return values;
  }

  private static float[] sum(int ranks, int count) {
    float[] total = input(0, count);
    for (int rank = 1; rank < ranks; rank++) {
      float[] values = input(rank, count);
      for (int i = 0; i < count; i++) {
        total[i] += values[i];
      }
    }
    return total;
  }
}
