package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Options;
import dev.muster.conformance.lab.Overlay;
import dev.muster.core.NetworkReport;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Resource;
import dev.muster.platform.Sockets;
import dev.muster.sim.SimulatedProcess;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The socket network when its own calls fail, and when nothing but noise comes. */
class NetworkTroubleTest {
  private final SimulatedRanks job = new SimulatedRanks(2, 0);
  private final AtomicInteger struck = new AtomicInteger();

  /** The threads that are moving data. A CPU rank drives its sockets itself. */
  private final Set<Thread> movers = new HashSet<>();

  /** The listeners that rank 1 has for the control of the job. */
  private List<Endpoint.Inet> control = List.of();

  @ParameterizedTest
  @CsvSource({
    "0, connect, EAGAIN, 15",
    "0, connect, EINTR, 15",
    "0, send, EPIPE, 15",
    "1, bind, EADDRINUSE, 7",
    "1, receive, ECONNRESET, 3"
  })
  void aConnectionIsTriedAgainAndAFailedTryLeavesNoSocket(
      int rank, String call, Errno error, int times) {
    fail(rank, call, error, times);
    job.succeed(peer -> transferAndCount(peer, 0));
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
    fail(rank, call, error, Integer.MAX_VALUE);
    assertThat(job.within(4).stories(peer -> transfer(peer, 8)).get(rank)).isEqualTo(story);
    assertThat(job.failure(rank))
        .hasMessageContaining(error.name())
        .hasMessageNotContaining("plugin");
    assertThat(struck).hasValue(attempts);
  }

  @Test
  void withoutPollItPausesAndTriesEverySocket() {
    Overlay.Replacement failing =
        ofData(
            (_, _) -> {
              struck.incrementAndGet();
              throw new PlatformException("ppoll", Errno.ENOMEM);
            });
    job.wrapper =
        (_, platform) ->
            Overlay.ofPart(
                platform, Descriptors.class, platform.descriptors(), Map.of("poll", failing));
    job.succeed(
        peer -> {
          peer.sleep((1 - peer.rank()) * 50L);
          transfer(peer, 8, 100_000);
        });
    assertThat(struck).hasValueBetween(5, 200);
  }

  @Test
  void everythingMayComeAByteAtATime() {
    replace(
        0,
        "send",
        true,
        (original, given) -> {
          ByteBuffer all = (ByteBuffer) given[1];
          int sent = (int) original.call(given[0], all.slice(all.position(), 1), given[2]);
          all.position(all.position() + sent);
          struck.incrementAndGet();
          return sent;
        });
    job.succeed(peer -> transfer(peer, 3, 0, 5));
    assertThat(struck).hasValueGreaterThan(100);
  }

  @Test
  void aListenerThatDoesNotHoldTheIdIsSentNoData() {
    replace(
        1,
        "send",
        false,
        (original, given) -> {
          ByteBuffer proof = (ByteBuffer) given[1];
          int sent =
              (int) original.call(given[0], ByteBuffer.allocate(proof.remaining()), given[2]);
          proof.position(proof.position() + sent);
          return sent;
        });
    assertThat(job.stories(peer -> transfer(peer, 100_000))).containsOnly("REMOTE_ERROR@1");
    assertThat(job.failure(0)).hasMessageContaining("does not hold the id");
    assertThat(job.simulation.network().bytesSent(0)).isLessThan(50_000);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void strangersAreNotProgress(int noise) {
    knock(100, 100, noise);
    List<String> stories =
        job.within(1)
            .stories(
                peer -> {
                  settle(peer);
                  if (peer.rank() == 0) {
                    peer.sleep(12_000);
                    return;
                  }
                  try {
                    peer.receive(0, 8);
                  } finally {
                    assertThat(job.millis()).isLessThan(3000);
                  }
                });
    assertThat(stories.get(1)).isEqualTo("TIMEOUT@0");
  }

  @Test
  void strangersAreShownOutOnceThePeerIsIn() {
    knock(3, 60, 0);
    job.succeed(peer -> transferAndCount(peer, 300));
  }

  @Test
  void aLateListenerIsCalledSoon() {
    job.succeed(
        peer -> {
          long start = job.millis();
          peer.sleep(peer.rank() * 2L);
          transfer(peer, 8);
          assertThat(job.millis() - start).isLessThanOrEqualTo(4);
        });
  }

  @ParameterizedTest
  @CsvSource({"docker0 lo eth0 ib0, 3", "docker0 lo eth0, 2", "br-1 virbr0 lo, 2"})
  void theLikeliestInterfaceIsChosenIfTheVariableIsBlank(String names, int chosen) {
    List<Sockets.Interface> all = new ArrayList<>();
    for (String name : names.split(" ", -1)) {
      all.add(new Sockets.Interface(name, "10.9.0." + all.size(), 8, name.equals("lo")));
    }
    SimulatedProcess process =
        job.simulation.newProcess(0, "doctor", Map.of("NCCL_SOCKET_IFNAME", " "));
    process.start(
        "main",
        () -> {
          Platform real = process.platform();
          Platform platform =
              Overlay.ofPart(
                  real, Sockets.class, real.sockets(), Map.of("interfaces", (_, _) -> all));
          assertThat(NetworkReport.of(platform, Options.defaults()).description())
              .endsWith("10.9.0." + chosen);
        });
    job.simulation.run().requireClean();
  }

  /** From rank 0 to rank 1. */
  private void transfer(Ranks.Peer peer, int... sizes) {
    movers.add(Thread.currentThread());
    try {
      if (peer.rank() == 0) {
        peer.send(1, sizes);
      } else {
        peer.receive(0, sizes);
      }
    } finally {
      movers.remove(Thread.currentThread());
    }
  }

  /** Each end is left with one socket more for each direction. */
  private void transferAndCount(Ranks.Peer peer, long lateMillis) {
    settle(peer);
    long before = sockets(peer);
    peer.sleep(peer.rank() == 0 ? lateMillis : 0);
    transfer(peer, 8);
    assertThat(sockets(peer)).isEqualTo(before + 2);
    peer.sleep(100);
  }

  /** Lets the join's own connections open and close. */
  private void settle(Ranks.Peer peer) {
    peer.comm().barrier();
    peer.sleep(20);
    if (peer.rank() == 1) {
      control = job.simulation.network().listeners(1);
    }
  }

  private long sockets(Ranks.Peer peer) {
    return job.simulation.processes().stream()
        .filter(process -> process.index() == peer.rank())
        .flatMap(process -> process.held().stream())
        .filter(held -> held.resource() == Resource.DESCRIPTOR)
        .count();
  }

  private Overlay.Replacement ofData(Overlay.Replacement replacement) {
    return (original, given) ->
        movers.contains(Thread.currentThread())
            ? replacement.call(original, given)
            : original.call(given);
  }

  /** Replaces a call where it moves data: on the sockets that connected, or on all the others. */
  private void replace(int rank, String call, boolean ofCallers, Overlay.Replacement replacement) {
    Set<Object> callers = new HashSet<>();
    Map<String, Overlay.Replacement> calls = new HashMap<>();
    calls.put(
        "accept",
        (original, given) -> {
          Object accepted = original.call(given);
          callers.remove(accepted);
          return accepted;
        });
    calls.put(
        "connect",
        (original, given) -> {
          callers.add(given[0]);
          return original.call(given);
        });
    calls.put(
        call,
        ofData(
            (original, given) ->
                call.matches("connect|bind") || callers.contains(given[0]) == ofCallers
                    ? replacement.call(original, given)
                    : original.call(given)));
    job.wrapper =
        (index, platform) ->
            index == rank
                ? Overlay.ofPart(platform, Sockets.class, platform.sockets(), calls)
                : platform;
  }

  private void fail(int rank, String call, Errno error, int times) {
    replace(
        rank,
        call,
        call.equals("send"),
        (original, given) -> {
          if (struck.get() == times) {
            return original.call(given);
          }
          struck.incrementAndGet();
          throw new PlatformException(call, error);
        });
  }

  /** An outsider connects to rank 1's listener for data again and again, and says a few bytes. */
  private void knock(int times, long everyMillis, int noise) {
    SimulatedProcess stranger = job.simulation.newProcess(9, "stranger", Map.of(), 0);
    stranger.start(
        "main",
        () -> {
          Platform platform = stranger.platform();
          List<Integer> sockets = new ArrayList<>();
          for (int i = 0; i < times; i++) {
            platform.tasks().sleep(everyMillis * 1_000_000);
            for (Endpoint.Inet at : job.simulation.network().listeners(1)) {
              if (control.contains(at)) {
                continue;
              }
              sockets.add(platform.sockets().createTcp(false));
              platform.sockets().connect(sockets.getLast(), at);
              platform.tasks().sleep(1_000_000);
              platform.sockets().send(sockets.getLast(), ByteBuffer.allocate(noise), Sockets.NONE);
            }
          }
          assertThat(sockets).hasSizeGreaterThan(1);
          platform.tasks().sleep(1_000_000_000);
          sockets.forEach(platform.descriptors()::close);
        });
  }
}
