package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.Transfer;
import dev.muster.platform.Loop;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends and receives within a node, on the simulator. */
class TransfersTest {
  /** So many floats are written straight to a receiver that its sender can reach. */
  private static final int LARGE = 40_000;

  @ParameterizedTest
  @CsvSource({"1, true", LARGE + ", false"})
  void onlyASmallTransferToABufferIsCopiedByItsReceiverToo(int count, boolean copies) {
    SimulatedJob job = new SimulatedJob("dgx-a100", 1);
    Meddler meddler = new Meddler(job);
    List<StepList> lists = new ArrayList<>();
    job.ranks(
            numbers("0 1"),
            1,
            (comm, _) -> {
              Buffer buffer = comm.allocate(4L * count);
              if (comm.rank() == 0) {
                buffer.write(values(1, count));
                comm.send(buffer, count, FLOAT32, 1, comm.stream());
              } else {
                meddler.replace(
                    1,
                    "kernels.launchSteps",
                    (original, given) -> {
                      lists.add((StepList) given[1]);
                      return original.call(given);
                    });
                comm.receive(buffer, count, FLOAT32, 0, comm.stream());
              }
              assertThat(buffer.readFloats(count)).isEqualTo(values(1, count));
            })
        .succeed();
    assertThat(lists.getFirst().tracks().getFirst())
        .flatMap(Loop::steps)
        .flatMap(Step::moves)
        .hasSize(copies ? 1 : 0);
  }

  /** The sender runs ahead where it can, and one message lies in another communicator's buffer. */
  @ParameterizedTest
  @CsvSource({"0 1, 1", "0 0, 2", "0 0, 1", "-1 -1, 1"})
  void oneReceiveTakesWhatIsSentFromAnywhere(String devices, int perProcess) {
    for (int seed = 0; seed < 4; seed++) {
      new SimulatedJob("dgx-a100", seed)
          .ranks(
              numbers(devices),
              perProcess,
              (comm, _) -> {
                try (Communicator other = comm.split(0, comm.rank())) {
                  List<Buffer> buffers =
                      List.of(
                          comm.allocate(8L * LARGE),
                          comm.allocate(8L * LARGE),
                          other.allocate(8L * LARGE));
                  for (int i = 0; i < buffers.size(); i++) {
                    buffers.get(i).write(values(i * 2 * LARGE, 2 * LARGE));
                  }
                  for (int half : List.of(0, 1, 2, 0, 3, 5, 1)) {
                    if (comm.rank() == 0) {
                      comm.send(
                          buffers.get(half / 2).address() + 4L * LARGE * (half % 2),
                          LARGE,
                          FLOAT32,
                          1,
                          comm.stream());
                    } else {
                      comm.receive(buffers.getFirst(), LARGE, FLOAT32, 0, comm.stream());
                      comm.await(comm.stream());
                      assertThat(buffers.getFirst().readFloats(LARGE))
                          .isEqualTo(values(half * LARGE, LARGE));
                    }
                  }
                  comm.await(comm.stream());
                }
              })
          .succeed();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBufferThatTheReceiverHasClosedCanStillBeSentFrom(boolean unmapped) {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers("0 1"),
            1,
            (comm, _) -> {
              Buffer source = comm.allocate(4L * LARGE);
              Buffer target = comm.allocate(4L * LARGE);
              source.write(values(comm.rank(), LARGE));
              if (comm.rank() == 1) {
                source.close();
              }
              if (unmapped) {
                comm.allocate(0).close();
              }
              comm.exchange(
                  List.of(
                      comm.rank() == 0
                          ? Transfer.send(source, LARGE, FLOAT32, 1)
                          : Transfer.receive(target, LARGE, FLOAT32, 0)),
                  comm.stream());
              comm.await(comm.stream());
              assertThat(target.readFloats(LARGE)[LARGE - 1]).isEqualTo(comm.rank() * (LARGE - 1));
            })
        .succeed();
  }

  /** Ranks 0 and 1 pass two large messages each way, and the other pairs a small one. */
  @ParameterizedTest
  @CsvSource({
    "0 1 2, 1, false",
    "0 1 2, 1, true",
    "0 0 0, 3, true",
    "0 0 0, 1, false",
    "-1 -1 -1, 1, false"
  })
  void largeAndSmallTransfersShareAnExchange(String devices, int perProcess, boolean captured) {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers(devices),
            perProcess,
            (comm, platform) -> {
              Buffer out = comm.allocate(8L * LARGE);
              Buffer in = comm.allocate(4L * (2 * LARGE + 2));
              out.write(values(1, 2 * LARGE));
              List<Transfer> transfers = new ArrayList<>();
              int received = 0;
              for (int peer = 0; peer < 3; peer++) {
                for (int count :
                    peer == comm.rank()
                        ? List.<Integer>of()
                        : peer + comm.rank() == 1 ? List.of(LARGE, LARGE) : List.of(1)) {
                  transfers.add(Transfer.send(out, count, FLOAT32, peer));
                  transfers.add(
                      Transfer.receive(in.address() + 4L * received, count, FLOAT32, peer));
                  received += count;
                }
              }
              if (captured) {
                platform.streams().beginCapture(comm.stream());
              }
              comm.exchange(transfers, comm.stream());
              if (captured) {
                long graph = platform.streams().endCapture(comm.stream());
                platform.streams().replay(graph, comm.stream());
                platform.streams().destroyGraph(graph);
                comm.await(comm.stream());
              }
              comm.allReduce(0, 0, 0, FLOAT32, SUM, comm.stream());
              comm.await(comm.stream());
              float[] got = in.readFloats(received);
              assertThat(got).startsWith(1).endsWith(1).doesNotContain(0);
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({"0 1, 1", "0 0, 2", "0 0, 1", "-1 -1, 1"})
  void transfersMeetInOrderHoweverEachRankGroupsThem(String devices, int perProcess) {
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers(devices),
            perProcess,
            (comm, _) -> {
              int count = LARGE + 2;
              Buffer buffer = comm.allocate(4L * count);
              long at = buffer.address();
              if (comm.rank() == 0) {
                buffer.write(values(1, count));
                comm.exchange(
                    List.of(
                        Transfer.send(at, 1, FLOAT32, 1),
                        Transfer.send(at + 4, LARGE, FLOAT32, 1),
                        Transfer.send(at + 4 + 4L * LARGE, 1, FLOAT32, 1)),
                    comm.stream());
              } else {
                comm.receive(at, 1, FLOAT32, 0, comm.stream());
                comm.receive(at + 4, LARGE, FLOAT32, 0, comm.stream());
                comm.receive(at + 4 + 4L * LARGE, 1, FLOAT32, 0, comm.stream());
              }
              assertThat(buffer.readFloats(count)).isEqualTo(values(1, count));
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({"0 1, 1", "0 0, 2", "0 0, 1", "-1 -1, 1"})
  void aLargeReceiveThatMeetsAnythingButItsSendIsAMismatch(String devices, int perProcess) {
    List<BiConsumer<Communicator, Buffer>> wrongs =
        List.of(
            (comm, buffer) -> comm.receive(buffer, LARGE, FLOAT32, 0, comm.stream()),
            (comm, buffer) -> comm.send(buffer, 1, FLOAT32, 0, comm.stream()),
            (comm, buffer) -> comm.send(buffer, LARGE - 1, FLOAT32, 0, comm.stream()),
            (comm, buffer) -> comm.allReduce(buffer, buffer, LARGE, FLOAT32, SUM, comm.stream()));
    for (BiConsumer<Communicator, Buffer> wrong : wrongs) {
      SimulatedJob job =
          new SimulatedJob("dgx-a100", 1)
              .ranks(
                  numbers(devices),
                  perProcess,
                  (comm, _) -> {
                    Buffer buffer = comm.allocate(4L * LARGE);
                    if (comm.rank() == 0) {
                      comm.receive(buffer, LARGE, FLOAT32, 1, comm.stream());
                    } else {
                      wrong.accept(comm, buffer);
                    }
                    comm.await(comm.stream());
                  });
      assertThat(job.stories()).containsOnly("RANK_MISMATCH");
    }
  }

  /** Two graphs send and one receives twice, so no place can be fixed at capture. */
  @ParameterizedTest
  @CsvSource({"0 1, 1", "0 0, 2", "0 0, 1"})
  void aReplayedReceiveTakesWhicheverSendItMeets(String devices, int perProcess) {
    List<Float> got = new ArrayList<>();
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            numbers(devices),
            perProcess,
            (comm, platform) -> {
              Buffer buffer = comm.allocate(12L * LARGE);
              buffer.write(values(1, 3 * LARGE));
              IntConsumer pass =
                  part -> {
                    if (comm.rank() == 0) {
                      comm.send(
                          buffer.address() + 4L * LARGE * part, LARGE, FLOAT32, 1, comm.stream());
                    } else {
                      comm.receive(buffer, LARGE, FLOAT32, 0, comm.stream());
                    }
                  };
              List<Long> graphs = new ArrayList<>();
              for (int part = 0; part < 2 - comm.rank(); part++) {
                platform.streams().beginCapture(comm.stream());
                pass.accept(part);
                graphs.add(platform.streams().endCapture(comm.stream()));
              }
              for (int part = 0; part < 3; part++) {
                if (part < 2) {
                  platform.streams().replay(graphs.get(part % graphs.size()), comm.stream());
                } else {
                  pass.accept(part);
                }
                comm.await(comm.stream());
                if (comm.rank() == 1) {
                  got.add(buffer.readFloats(1)[0]);
                }
              }
              graphs.forEach(platform.streams()::destroyGraph);
              // The receiver has made fewer calls, which its closing must not turn into a failure.
              platform.tasks().sleep(comm.rank() == 0 ? Checks.SECOND : 0);
              assertThat(comm.failure()).isEmpty();
            })
        .succeed();
    assertThat(got).containsExactly(1f, 1f + LARGE, 1f + 2 * LARGE);
  }

  @Test
  void aCapturedLargeReceiveThatMeetsASmallSendIsAMismatch() {
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers("0 1"),
                1,
                (comm, platform) -> {
                  Buffer buffer = comm.allocate(4L * LARGE);
                  platform.streams().beginCapture(comm.stream());
                  if (comm.rank() == 0) {
                    comm.send(buffer, 1, FLOAT32, 1, comm.stream());
                  } else {
                    comm.receive(buffer, LARGE, FLOAT32, 0, comm.stream());
                  }
                  long graph = platform.streams().endCapture(comm.stream());
                  platform.streams().replay(graph, comm.stream());
                  platform.streams().destroyGraph(graph);
                  comm.await(comm.stream());
                });
    assertThat(job.stories()).containsOnly("RANK_MISMATCH");
  }

  @Test
  void anExchangeWithManyPeersNeedsSeveralLists() {
    int ranks = StepList.MAX_PORTS + 2;
    new SimulatedJob("dgx-a100", 1)
        .ranks(
            Collections.nCopies(ranks, -1),
            ranks,
            (comm, _) -> {
              Buffer buffer = comm.allocate(4L * ranks);
              buffer.write(new float[] {comm.rank()});
              comm.exchange(
                  comm.rank() > 0
                      ? List.of(Transfer.send(buffer, 1, FLOAT32, 0))
                      : IntStream.range(1, ranks)
                          .mapToObj(
                              peer ->
                                  Transfer.receive(buffer.address() + 4L * peer, 1, FLOAT32, peer))
                          .toList(),
                  comm.stream());
              comm.await(comm.stream());
              assertThat(buffer.readFloats(ranks)[ranks - 1])
                  .isEqualTo(comm.rank() == 0 ? ranks - 1 : 0);
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "0 1 2 3, 1, 0",
    "0 1 2 3, 1, " + LARGE,
    "0 0 0 0, 4, 0",
    "0 0 0 0, 4, " + LARGE,
    "-1 -1 -1 -1, 1, 0"
  })
  void aTimeOutNamesTheEndOfAChainOfReceives(String devices, int perProcess, int count) {
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers(devices),
                perProcess,
                (comm, platform) -> {
                  Buffer buffer = comm.allocate(4L * count);
                  if (comm.rank() % 2 == 0) {
                    comm.receive(buffer, count, FLOAT32, comm.rank() == 0 ? 2 : 3, comm.stream());
                  } else {
                    platform.tasks().sleep(Duration.ofSeconds(12).toNanos());
                  }
                  comm.await(comm.stream());
                });
    assertThat(job.stories()).containsOnly("TIMEOUT@3");
  }

  @ParameterizedTest
  @CsvSource({
    "0 1, 1, 0, 0",
    "0 1, 1, 1, " + LARGE,
    "0 0, 2, 1, 0",
    "-1 -1, 1, 1, 0",
    "-1 -1, 1, 0, " + LARGE
  })
  void aPeerThatHasClosedFailsATransferAtOnce(
      String devices, int perProcess, int sleeper, int count) {
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .ranks(
                numbers(devices),
                perProcess,
                (comm, platform) -> {
                  Buffer buffer = comm.allocate(4L * count);
                  platform.tasks().sleep(comm.rank() == sleeper ? 500_000_000 : 0);
                  if (comm.rank() == 0) {
                    comm.receive(buffer, count, FLOAT32, 1, comm.stream());
                    comm.await(comm.stream());
                  }
                });
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "SUCCESS");
    assertThat(job.endings.getFirst().at()).isLessThan(Duration.ofSeconds(3));
  }

  @ParameterizedTest
  @CsvSource({"0 1, 1", "0 0, 2", "0 0, 1", "-1 -1, 1"})
  void aSendThatMeetsACollectiveOrAnotherSendIsAMismatch(String devices, int perProcess) {
    for (boolean bothSend : List.of(true, false)) {
      SimulatedJob job =
          new SimulatedJob("dgx-a100", 1)
              .ranks(
                  numbers(devices),
                  perProcess,
                  (comm, _) -> {
                    if (comm.rank() == 0 || bothSend) {
                      comm.send(0, 0, FLOAT32, 1 - comm.rank(), comm.stream());
                    } else {
                      comm.allReduce(0, 0, 0, FLOAT32, SUM, comm.stream());
                    }
                    comm.await(comm.stream());
                  });
      assertThat(job.stories()).containsOnly("RANK_MISMATCH");
    }
  }

  private static float[] values(int first, int count) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = first + i;
    }
    return values;
  }
}
