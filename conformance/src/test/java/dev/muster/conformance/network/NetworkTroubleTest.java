package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.network.Piece;
import dev.muster.core.support.Failures;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.sim.SimulatedProcess;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The socket network when its own calls fail, and when nothing but noise comes. */
class NetworkTroubleTest {
  private final SimulatedPeers job = new SimulatedPeers(2, 0);
  private final AtomicInteger struck = new AtomicInteger();

  @ParameterizedTest
  @CsvSource({
    "0, connect, EAGAIN, 15",
    "0, connect, EINTR, 15",
    "0, send, EPIPE, 15",
    "1, bind, EADDRINUSE, 7",
    "1, receive, ECONNRESET, 3"
  })
  void aConnectionIsTriedAgain(int rank, String call, Errno error, int times) {
    fail(rank, call, error, times);
    job.succeed(peer -> peer.swap(peer.others(), 8));
    assertThat(struck).hasValue(times);
  }

  @ParameterizedTest
  @CsvSource({
    "0, connect, EAGAIN, 16, SYSTEM_ERROR@0",
    "0, connect, EACCES, 1, SYSTEM_ERROR@0",
    "0, connect, ENETUNREACH, 1, REMOTE_ERROR@1",
    "0, send, EPIPE, 16, REMOTE_ERROR@1",
    "0, send, ECONNRESET, 16, REMOTE_ERROR@1",
    "0, send, ENOMEM, 1, SYSTEM_ERROR@0",
    "1, bind, EADDRINUSE, 8, SYSTEM_ERROR@1",
    "1, bind, EACCES, 1, SYSTEM_ERROR@1",
    "1, receive, ENOMEM, 1, SYSTEM_ERROR@1"
  })
  void butNotForEver(int rank, String call, Errno error, int attempts, String story) {
    job.peers.options = Options.defaults().timeout(Duration.ofSeconds(2));
    fail(rank, call, error, Integer.MAX_VALUE);
    assertThat(job.stories(peer -> peer.swap(peer.others(), 8)).get(rank)).isEqualTo(story);
    assertThat(job.peers.failures.get(rank))
        .hasMessageContaining(error.name())
        .hasMessageNotContaining("plugin");
    assertThat(struck).hasValue(attempts);
  }

  @ParameterizedTest
  @CsvSource({"0, connect, EAGAIN", "1, bind, EADDRINUSE"})
  void aFailedAttemptLeavesNoSocket(int rank, String call, Errno error) {
    fail(rank, call, error, 5);
    job.succeed(
        peer -> {
          int before = held(peer.rank());
          Piece empty = new Piece(1 - peer.rank(), 0, 0, 0);
          peer.transport().exchange(List.of(empty), List.of(empty));
          assertThat(held(peer.rank())).isEqualTo(before + 1);
        });
  }

  @Test
  void withoutPollItPausesAndTriesEverySocket() {
    job.wrapper =
        (_, platform) ->
            Overlay.ofPart(
                platform,
                Descriptors.class,
                platform.descriptors(),
                Map.of(
                    "poll",
                    (_, _) -> {
                      struck.incrementAndGet();
                      throw new PlatformException("ppoll", Errno.ENOMEM);
                    }));
    job.succeed(
        peer -> {
          peer.job().platform().tasks().sleep(peer.rank() * 50_000_000L);
          peer.swap(peer.others(), 8, 100_000);
        });
    assertThat(struck).hasValueBetween(20, 200);
  }

  @Test
  void aHelloMayComeAByteAtATime() {
    job.wrapper =
        (_, platform) ->
            Overlay.ofPart(
                platform,
                Sockets.class,
                platform.sockets(),
                Map.of(
                    "send",
                    (original, given) -> {
                      ByteBuffer all = (ByteBuffer) given[1];
                      int sent =
                          (int) original.call(given[0], all.slice(all.position(), 1), given[2]);
                      all.position(all.position() + sent);
                      platform.tasks().sleep(200_000);
                      return sent;
                    }));
    job.succeed(peer -> peer.swap(peer.others(), 3));
  }

  @Test
  void strangersAreNotProgress() {
    job.peers.options = Options.defaults().timeout(Duration.ofSeconds(1));
    knock(60, 100);
    List<String> stories =
        job.stories(
            peer -> {
              if (peer.rank() == 1) {
                try {
                  peer.swap(peer.others(), 8);
                } finally {
                  assertThat(job.simulation.nanoTime()).isLessThan(3_000_000_000L);
                }
              }
            });
    assertThat(stories.get(1)).startsWith("TIMEOUT");
  }

  @Test
  void strangersAreShownOutOnceThePeerIsIn() {
    knock(3, 10);
    job.succeed(
        peer -> {
          int before = held(peer.rank());
          peer.job().platform().tasks().sleep(peer.rank() == 0 ? 100_000_000 : 0);
          Piece empty = new Piece(1 - peer.rank(), 0, 0, 0);
          peer.transport().exchange(List.of(empty), List.of(empty));
          assertThat(held(peer.rank())).isEqualTo(before + 1);
        });
  }

  @Test
  void aLateInvitationIsTakenUpSoon() {
    job.succeed(
        peer -> {
          peer.job().platform().tasks().sleep(peer.rank() * 2_000_000L);
          peer.swap(peer.others(), 8);
          assertThat(job.simulation.nanoTime()).isLessThan(4_000_000L);
        });
  }

  @Test
  void aFailedJobSendsNothing() {
    List<String> stories =
        job.stories(
            peer -> {
              peer.job().fail(Failures.death(7, "testing"));
              peer.transport().exchange(List.of(), List.of());
            });
    assertThat(stories).containsOnly("REMOTE_ERROR@7");
  }

  @ParameterizedTest
  @CsvSource({"docker0 lo eth0 ib0, 3", "docker0 lo eth0, 2", "br-1 virbr0 lo, 2"})
  void theLikeliestInterfaceIsChosenIfTheVariableIsBlank(String names, int chosen) {
    List<Sockets.Interface> all = new ArrayList<>();
    for (String name : names.split(" ", -1)) {
      all.add(new Sockets.Interface(name, "10.9.0." + all.size(), 8, name.equals("lo")));
    }
    job.environment = _ -> Map.of("NCCL_SOCKET_IFNAME", " ");
    job.wrapper =
        (_, platform) ->
            Overlay.ofPart(
                platform, Sockets.class, platform.sockets(), Map.of("interfaces", (_, _) -> all));
    job.succeed(peer -> assertThat(peer.transport().description()).endsWith("10.9.0." + chosen));
  }

  private int held(int rank) {
    return job.simulation.processes().stream()
        .filter(process -> process.index() == rank)
        .mapToInt(process -> process.held().size())
        .sum();
  }

  private void fail(int faulty, String call, Errno error, int times) {
    Overlay.Replacement failing =
        (original, given) -> {
          if (struck.get() == times) {
            return original.call(given);
          }
          struck.incrementAndGet();
          throw new PlatformException(call, error);
        };
    job.wrapper =
        (rank, platform) ->
            rank == faulty
                ? Overlay.ofPart(platform, Sockets.class, platform.sockets(), Map.of(call, failing))
                : platform;
  }

  /** An outsider connects to rank 1 again and again, and says nothing. */
  private void knock(int times, long everyMillis) {
    SimulatedProcess stranger = job.simulation.newProcess(9, "stranger", Map.of(), 0);
    stranger.start(
        "main",
        () -> {
          Platform platform = stranger.platform();
          List<Integer> sockets = new ArrayList<>();
          for (int i = 0; i < times; i++) {
            platform.tasks().sleep(everyMillis * 1_000_000);
            for (Endpoint at : job.simulation.network().listeners(1)) {
              sockets.add(platform.sockets().createTcp(false));
              platform.sockets().connect(sockets.getLast(), at);
            }
          }
          platform.tasks().sleep(1_000_000_000);
          sockets.forEach(platform.descriptors()::close);
        });
  }
}
