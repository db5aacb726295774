package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Buffer;
import dev.muster.conformance.protocol.SimulatedJob.RankScript;
import dev.muster.platform.Platform;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of a collective that rank 1 never joins, for each way in which ranks wait. */
class FailureTest {
  private static final long SECOND = 1_000_000_000;

  static Stream<String> layouts() {
    return Stream.of("0 1 2/3", "0 1 2/1", "0 0 0/3", "0 0 0/1", "-1 -1 -1/1");
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void abortReleasesEveryWait(String layout) {
    assertThat(
            without(
                layout,
                1,
                (comm, _) -> {
                  comm.abort();
                  comm.barrier();
                }))
        .containsExactly("REMOTE_ERROR@1", "INVALID_USAGE@1", "REMOTE_ERROR@1");
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void peersCanTellACloseFromACrash(String layout) {
    SimulatedJob job = job(layout, (comm, _) -> comm.close());
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "SUCCESS", "REMOTE_ERROR@1");
    assertThat(job.endings.getFirst().thrown())
        .hasMessageContaining("rank 1 closed its communicator");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0 1 2/1", "0 0 0/1", "-1 -1 -1/1"})
  void aDeathIsNoticedAtOnce(String layout) {
    assertThat(without(layout, 1, (_, platform) -> platform.self().abort()))
        .containsExactly("REMOTE_ERROR@1", "killed", "REMOTE_ERROR@1");
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void aTimeOutNamesTheRankThatIsBehind(String layout) {
    assertThat(
            without(
                layout,
                13,
                (comm, platform) -> {
                  platform.tasks().sleep(12 * SECOND);
                  comm.barrier();
                }))
        .containsOnly("TIMEOUT@1");
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void anInterruptAbortsAndStaysSet(String layout) {
    assertThat(
            without(
                layout,
                1,
                (comm, _) -> {
                  Thread.currentThread().interrupt();
                  try {
                    comm.barrier();
                  } finally {
                    assertThat(Thread.currentThread().isInterrupted()).isTrue();
                  }
                },
                (comm, platform) -> {
                  platform.tasks().sleep(SECOND / 2);
                  comm.barrier();
                }))
        .containsExactly("REMOTE_ERROR@1", "INVALID_USAGE@1", "REMOTE_ERROR@1");
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void closeFromAnotherThreadEndsACall(String layout) {
    assertThat(
            without(
                layout,
                1,
                (comm, platform) -> {
                  var _ =
                      platform
                          .tasks()
                          .start(
                              "closer",
                              () -> {
                                sleep(platform, SECOND / 10);
                                comm.close();
                              });
                  comm.barrier();
                },
                (comm, platform) -> {
                  platform.tasks().sleep(SECOND / 2);
                  comm.barrier();
                }))
        .containsExactly("REMOTE_ERROR@1", "INVALID_USAGE@1", "REMOTE_ERROR@1");
  }

  private static List<String> without(String layout, int seconds, RankScript rankOne) {
    return within(seconds, job(layout, rankOne));
  }

  private static List<String> without(
      String layout, int seconds, RankScript rankOne, RankScript others) {
    return within(
        seconds,
        ranks(
            layout, (comm, platform) -> (comm.rank() == 1 ? rankOne : others).run(comm, platform)));
  }

  private static List<String> within(int seconds, SimulatedJob job) {
    List<String> stories = job.stories();
    assertThat(job.endings).allMatch(ending -> ending == null || ending.at().toSeconds() < seconds);
    return stories;
  }

  private static SimulatedJob job(String layout, RankScript rankOne) {
    return ranks(
        layout,
        (comm, platform) -> {
          Buffer buffer = comm.allocate(400);
          if (comm.rank() == 1) {
            platform.tasks().sleep(SECOND / 10);
            rankOne.run(comm, platform);
          } else {
            AllReduceTest.reduce(comm, buffer, buffer, 100, comm.stream());
          }
        });
  }

  private static SimulatedJob ranks(String layout, RankScript script) {
    String[] parts = layout.split("/", -1);
    return new SimulatedJob("dgx-a100", 3)
        .ranks(numbers(parts[0]), Integer.parseInt(parts[1]), script);
  }

  private static void sleep(Platform platform, long nanos) {
    try {
      platform.tasks().sleep(nanos);
    } catch (InterruptedException e) {
      throw new AssertionError(e);
    }
  }
}
