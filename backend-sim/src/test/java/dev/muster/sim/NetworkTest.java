package dev.muster.sim;

import static dev.muster.sim.Runs.MILLISECOND;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.awaitReadable;
import static dev.muster.sim.Runs.fails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** TCP between hosts. On one host, the differential suite holds it to Linux. */
class NetworkTest {
  private static final int PORT = 7000;

  private Simulation simulation = Simulation.on(Machine.of("cluster", 1).withHosts(3)).build();
  private SimulatedNetwork network = simulation.network();

  @Test
  void eachHostHasItsOwnNameAddressesAndLoopback() {
    network.resolveFrom(2, Duration.ofSeconds(1));
    on(1, p -> closeAfter(p, SECOND, listen(p, "0.0.0.0")));
    on(
        0,
        p -> {
          assertThat(p.sockets().resolve("node1"))
              .containsExactly(network.address(1), network.ipv6Address(1));
          assertThat(p.sockets().resolve("fd00:0::2")).containsExactly("fd00::2");
          assertThat(p.sockets().resolve("node2")).isEmpty();
          assertThat(p.sockets().resolve("node3")).isEmpty();
          assertThat(p.sockets().interfaces())
              .contains(new Sockets.Interface("eth0", "10.0.0.1", 8, false));
          p.tasks().sleep(MILLISECOND);
          expectFailure(p, "127.0.0.1", Errno.ECONNREFUSED);
          expectFailure(p, "fd00::2", Errno.ECONNREFUSED);
          expectFailure(p, "10.0.0.4", Errno.ENETUNREACH);
          int socket = p.sockets().createTcp(false);
          fails(
              Errno.EADDRNOTAVAIL,
              () -> p.sockets().bind(socket, new Endpoint.Inet("10.0.0.2", 0)));
          closeAfter(p, SECOND, socket);
          assertThat(p.sockets().resolve("node2")).contains("10.0.0.3");
        });
    simulation.run().requireClean();
  }

  @Test
  void aConnectionTakesARoundTripAndBytesOneWay() {
    network.delay(Duration.ofMillis(10));
    on(
        1,
        p -> {
          int socket = accept(p, "::");
          assertThat(p.sockets().localEndpoint(socket))
              .isEqualTo(new Endpoint.Inet("10.0.0.2", PORT));
          assertThat(receive(p, socket)).isEqualTo(3);
          assertThat(p.tasks().nanoTime() / MILLISECOND).isEqualTo(30);
          assertThat(receive(p, socket)).isEqualTo(-1);
          p.descriptors().close(socket);
        });
    on(
        0,
        p -> {
          int socket = connect(p, "10.0.0.2");
          assertThat(send(p, socket)).isZero();
          p.descriptors().poll(new int[] {socket}, new int[] {Descriptors.WRITABLE}, -1);
          assertThat(send(p, socket)).isEqualTo(3);
          p.descriptors().close(socket);
        });
    simulation.run().requireClean();
    assertThat(network.bytesSent(0)).isEqualTo(3);
  }

  @Test
  void aPartitionHoldsBytesUntilItIsRepairedAndTimesOutAConnect() {
    simulation.after(Duration.ofMillis(5), () -> network.partition(Set.of(0, 2)));
    simulation.after(Duration.ofSeconds(200), network::repair);
    on(
        1,
        p -> {
          int socket = accept(p, "0.0.0.0");
          assertThat(receive(p, socket)).isEqualTo(3);
          assertThat(p.tasks().nanoTime() / SECOND).isEqualTo(200);
          p.descriptors().close(socket);
        });
    on(
        0,
        p -> {
          int socket = connect(p, "10.0.0.2");
          p.tasks().sleep(10 * MILLISECOND);
          assertThat(send(p, socket)).isEqualTo(3);
          expectFailure(p, "10.0.0.3", Errno.ECONNREFUSED);
          expectFailure(p, "10.0.0.2", Errno.ETIMEDOUT);
          assertThat(p.tasks().nanoTime() / SECOND).isEqualTo(127);
          p.descriptors().close(socket);
        });
    simulation.run().requireClean();
  }

  @Test
  void aResetIsToldOnceAtEachEnd() {
    simulation.after(
        Duration.ofMillis(5),
        () -> assertThat(List.of(network.reset(0, 2), network.reset(0, 1))).containsExactly(0, 1));
    for (int host = 0; host < 2; host++) {
      boolean listens = host == 1;
      on(
          host,
          p -> {
            int socket = listens ? accept(p, "0.0.0.0") : connect(p, "10.0.0.2");
            fails(Errno.ECONNRESET, () -> receive(p, socket));
            fails(Errno.EPIPE, () -> send(p, socket));
            p.descriptors().close(socket);
          });
    }
    simulation.run().requireClean();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aKilledProcessClosesItsSocketsButALostHostSaysNothing(boolean lost) {
    SimulatedProcess victim = on(1, p -> closeAfter(p, 100 * SECOND, accept(p, "0.0.0.0")));
    simulation.after(Duration.ofMillis(5), lost ? () -> simulation.loseHost(1) : victim::kill);
    on(
        0,
        p -> {
          int socket = connect(p, "10.0.0.2");
          int[] ready =
              p.descriptors()
                  .poll(new int[] {socket}, new int[] {Descriptors.READABLE}, 60 * SECOND);
          assertThat(ready[0] == 0).isEqualTo(lost);
          p.descriptors().close(socket);
        });
    simulation.run().requireClean();
    assertThat(victim.state()).isEqualTo(SimulatedProcess.State.KILLED);
  }

  @Test
  void aContainerWithItsOwnNetworkHasItsOwnAddress() {
    Machine machine =
        Machine.of("pods", 1)
            .withContainer(Container.isolated("pod"))
            .withProcess(0, p -> p.withContainer("pod"));
    simulation = Simulation.on(machine).build();
    network = simulation.network();
    on(0, p -> p.descriptors().close(accept(p, "0.0.0.0")));
    on(
        0,
        p -> {
          p.tasks().sleep(MILLISECOND);
          expectFailure(p, network.address(0), Errno.ECONNREFUSED);
          int socket = connect(p, p.sockets().resolve("pod").getFirst());
          assertThat(receive(p, socket)).isEqualTo(-1);
          p.descriptors().close(socket);
        });
    simulation.run().requireClean();
  }

  @Test
  void aHostThatIsNotThereIsRefused() {
    assertThatThrownBy(() -> simulation.newProcess(0, "lost", Map.of(), 3))
        .hasMessage("there is no host 3; the machine has 3");
  }

  private SimulatedProcess on(int host, Runs.Program program) {
    int index = simulation.processes().size();
    SimulatedProcess process = simulation.newProcess(index, "process " + index, Map.of(), host);
    process.start("main", () -> program.run(process.platform()));
    return process;
  }

  private static int listen(Platform p, String ip) {
    var at = new Endpoint.Inet(ip, PORT);
    int socket = p.sockets().createTcp(at.isIpv6());
    p.sockets().bind(socket, at);
    p.sockets().listen(socket, 1);
    return socket;
  }

  private static int accept(Platform p, String ip) {
    int listener = listen(p, ip);
    awaitReadable(p, listener);
    int socket = p.sockets().accept(listener);
    p.descriptors().close(listener);
    return socket;
  }

  private static int connect(Platform p, String ip) {
    var at = new Endpoint.Inet(ip, PORT);
    int socket = p.sockets().createTcp(at.isIpv6());
    try {
      p.sockets().connect(socket, at);
      return socket;
    } catch (PlatformException e) {
      p.descriptors().close(socket);
      throw e;
    }
  }

  private static void expectFailure(Platform p, String ip, Errno error) {
    fails(
        error,
        () -> {
          int socket = connect(p, ip);
          try {
            receive(p, socket);
          } finally {
            p.descriptors().close(socket);
          }
        });
  }

  private static int send(Platform p, int socket) {
    return p.sockets().send(socket, ByteBuffer.allocate(3), Sockets.NONE);
  }

  private static int receive(Platform p, int socket) {
    awaitReadable(p, socket);
    return p.sockets().receive(socket, ByteBuffer.allocate(8)).bytes();
  }

  private static void closeAfter(Platform p, long nanos, int socket) throws InterruptedException {
    p.tasks().sleep(nanos);
    p.descriptors().close(socket);
  }
}
