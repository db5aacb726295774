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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A peer works in a rank's buffer only between the rank's offer and the end of its operation. */
class LentBuffersTest {
  private static final int COUNT = 40_000;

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
                platform.tasks().sleep(20 * MILLI);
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

  /** Each block takes several rounds, and the last one is short. */
  @Test
  void anAllToAllInPlaceLeavesNoByteBehind() {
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
    List<Boolean> idleAtUnmap = new ArrayList<>();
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
                meddler.replace(
                    0,
                    "cuMem.unmap",
                    (original, given) -> {
                      meddler.restore(0, "cuMem.unmap");
                      idleAtUnmap.add(platform.streams().isIdle(stream));
                      return original.call(given);
                    });
              }
              platform.streams().destroyGraph(graph);
            })
        .succeed();
    assertThat(idleAtUnmap).containsExactly(true);
  }
}
