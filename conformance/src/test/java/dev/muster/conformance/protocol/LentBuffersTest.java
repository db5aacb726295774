package dev.muster.conformance.protocol;

import static dev.muster.DataType.FLOAT32;
import static dev.muster.DataType.INT32;
import static dev.muster.DataType.UINT8;
import static dev.muster.ReduceOp.SUM;
import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.ranks;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.Transfer;
import dev.muster.core.support.Interrupts;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer works in a rank's buffer only between the two barriers that let it in and out. */
class LentBuffersTest {
  private static final int COUNT = 5000;

  private final SimulatedJob job = new SimulatedJob("dgx-a100", 1);
  private final Meddler meddler = new Meddler(job);

  @ParameterizedTest
  @ValueSource(strings = {"0 1", "0 0", "-1 -1"})
  void aSenderWaitsUntilItsBufferHasBeenRead(String devices) {
    ranks(
            job,
            devices,
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4L * COUNT);
              if (comm.rank() == 0) {
                buffer.write(new float[] {1});
                comm.send(buffer, COUNT, FLOAT32, 1, comm.stream());
                comm.await(comm.stream());
                buffer.write(new float[] {2});
              } else {
                meddler.delay(1, "words.store", Duration.ofMillis(20));
                comm.receive(buffer, COUNT, FLOAT32, 0, comm.stream());
                comm.await(comm.stream());
                assertThat(buffer.readFloats(1)).containsExactly(1);
              }
            })
        .succeed();
  }

  /** Rank 0 passes on what it has yet to receive from rank 2, which is late. */
  @Test
  void aReceiverWaitsForTheWorkThatIsAheadOfTheSend() {
    ranks(
            job,
            "0 1 2",
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4L * COUNT);
              long stream = comm.stream();
              if (comm.rank() == 0) {
                comm.receive(buffer, 1, FLOAT32, 2, stream);
                comm.send(buffer, COUNT, FLOAT32, 1, stream);
              } else if (comm.rank() == 1) {
                comm.receive(buffer, COUNT, FLOAT32, 0, stream);
              } else {
                buffer.write(new float[] {7});
                Interrupts.sleep(platform.tasks(), 20 * MILLI);
                comm.send(buffer, 1, FLOAT32, 0, stream);
              }
              comm.await(stream);
              assertThat(buffer.readFloats(1)).containsExactly(7);
            })
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({"2, false", "1, true"})
  void transfersOfAnotherCountOrTypeDoNotMatch(int count, boolean ints) {
    ranks(
        job,
        "-1 -1",
        (comm, _) -> {
          Buffer buffer = comm.allocate(8);
          comm.exchange(
              List.of(
                  comm.rank() == 0
                      ? Transfer.send(buffer, 1, FLOAT32, 1)
                      : Transfer.receive(buffer, count, ints ? INT32 : FLOAT32, 0)),
              0);
        });
    assertThat(job.stories()).containsOnly("RANK_MISMATCH");
  }

  /** A CPU swaps in pieces of 4 KiB, and each rank takes half of a block. */
  @Test
  void aSwapOnTheCpuLeavesNoByteBehind() {
    int block = 2 * 4096 + 2 * 1234 + 1;
    ranks(
            job,
            "-1 -1",
            (comm, _) -> {
              Buffer buffer = comm.allocate(2L * block);
              byte[] bytes = new byte[2 * block];
              Arrays.fill(bytes, (byte) comm.rank());
              buffer.write(0, MemorySegment.ofArray(bytes));
              comm.allToAll(buffer, buffer, block, UINT8, 0);
              buffer.read(0, MemorySegment.ofArray(bytes));
              assertThat(Arrays.copyOf(bytes, block)).containsOnly(0);
              assertThat(Arrays.copyOfRange(bytes, block, 2 * block)).containsOnly(1);
            })
        .succeed();
  }

  @Test
  void closeWaitsForAReplayBeforeItFreesWhatThatUses() {
    ranks(
            job,
            "0 1",
            (comm, platform) -> {
              Buffer buffer = comm.allocate(4L * COUNT);
              long stream = comm.stream();
              platform.streams().beginCapture(stream);
              comm.allReduce(buffer, buffer, COUNT, FLOAT32, SUM, stream);
              long graph = platform.streams().endCapture(stream);
              if (comm.rank() == 0) {
                platform.streams().replay(graph, stream);
              }
              platform.streams().destroyGraph(graph);
            })
        .succeed();
    assertThat(meddler.count(0, "streams.synchronizeAll")).isOne();
  }
}
