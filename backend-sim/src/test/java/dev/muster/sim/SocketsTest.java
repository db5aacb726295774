package dev.muster.sim;

import static dev.muster.platform.Descriptors.READABLE;
import static dev.muster.platform.Descriptors.WRITABLE;
import static dev.muster.platform.Errno.EADDRINUSE;
import static dev.muster.platform.Errno.EAGAIN;
import static dev.muster.platform.Errno.EBADF;
import static dev.muster.platform.Errno.ECONNREFUSED;
import static dev.muster.platform.Errno.ECONNRESET;
import static dev.muster.platform.Errno.EINVAL;
import static dev.muster.platform.Errno.EISCONN;
import static dev.muster.platform.Errno.EMFILE;
import static dev.muster.platform.Errno.ENAMETOOLONG;
import static dev.muster.platform.Errno.ENOENT;
import static dev.muster.platform.Errno.ENOTCONN;
import static dev.muster.platform.Errno.ENOTSOCK;
import static dev.muster.platform.Errno.EPIPE;
import static dev.muster.platform.Sockets.NONE;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.awaitReadable;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.fails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import dev.muster.platform.Tasks;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;

class SocketsTest {
  private static final Endpoint NAME = new Endpoint.Abstract("name");

  private static int listen(Platform p, Endpoint endpoint, int backlog) {
    int socket = p.sockets().create();
    p.sockets().bind(socket, endpoint);
    p.sockets().listen(socket, backlog);
    return socket;
  }

  private static int connect(Platform p, Endpoint endpoint) {
    int socket = p.sockets().create();
    p.sockets().connect(socket, endpoint);
    return socket;
  }

  private static int send(Platform p, int socket, int bytes, int descriptor) {
    return p.sockets().send(socket, ByteBuffer.allocate(bytes), descriptor);
  }

  private static Sockets.Received receive(Platform p, int socket) {
    return p.sockets().receive(socket, ByteBuffer.allocate(1 << 20));
  }

  private static int ready(Platform p, int descriptor) {
    return p.descriptors().poll(new int[] {descriptor}, new int[] {READABLE | WRITABLE}, 0)[0];
  }

  @Test
  void misuseGetsLinuxsNumbers() {
    check(
        p -> {
          int socket = p.sockets().create();
          fails(EINVAL, () -> p.sockets().listen(socket, 1));
          fails(EINVAL, () -> p.sockets().accept(socket));
          fails(EINVAL, () -> receive(p, socket));
          fails(ENOTCONN, () -> send(p, socket, 1, NONE));
          fails(ECONNREFUSED, () -> connect(p, NAME));
          fails(ENOENT, () -> connect(p, new Endpoint.File("/tmp/none")));
          fails(ENAMETOOLONG, () -> connect(p, new Endpoint.Abstract("é".repeat(54))));
          fails(ENOTSOCK, () -> p.sockets().bind(p.descriptors().createEventFd(), NAME));
          fails(EBADF, () -> p.descriptors().close(99));
          int listener = listen(p, NAME, 4);
          fails(EADDRINUSE, () -> p.sockets().bind(socket, NAME));
          fails(EINVAL, () -> p.sockets().bind(listener, new Endpoint.Abstract("other")));
          fails(ENOENT, () -> p.sockets().bind(listener, new Endpoint.File("/tmp/none/a")));
          p.sockets().connect(socket, NAME);
          int accepted = p.sockets().accept(listener);
          fails(EINVAL, () -> p.sockets().bind(accepted, NAME));
          fails(EINVAL, () -> p.sockets().bind(accepted, new Endpoint.Abstract("other")));
          fails(EISCONN, () -> p.sockets().connect(socket, NAME));
          fails(EBADF, () -> send(p, socket, 1, 99));
        });
  }

  @Test
  void theBacklogHoldsOneMoreThanAskedAndIsResetByAClose() {
    check(
        p -> {
          int listener = listen(p, NAME, 1);
          assertThat(p.sockets().accept(listener)).isEqualTo(NONE);
          int first = connect(p, NAME);
          int second = connect(p, NAME);
          fails(EAGAIN, () -> connect(p, NAME));
          send(p, first, 3, NONE);
          assertThat(ready(p, listener)).isEqualTo(READABLE);
          assertThat(receive(p, p.sockets().accept(listener)).bytes()).isEqualTo(3);
          p.descriptors().close(listener);
          fails(ECONNRESET, () -> receive(p, second));
          listen(p, NAME, 1);
        });
  }

  @Test
  void aCloseWithBytesUnreadIsAResetAfterTheData() {
    check(
        p -> {
          Sockets.Pair pair = p.sockets().createPair();
          send(p, pair.first(), 1, NONE);
          send(p, pair.second(), 5, NONE);
          p.descriptors().close(pair.second());
          fails(EPIPE, () -> send(p, pair.first(), 1, NONE));
          assertThat(receive(p, pair.first()).bytes()).isEqualTo(5);
          fails(ECONNRESET, () -> receive(p, pair.first()));
          assertThat(receive(p, pair.first()).bytes()).isEqualTo(-1);
        });
  }

  @Test
  void buffersAreFinite() {
    check(
        p -> {
          Sockets.Pair pair = p.sockets().createPair();
          assertThat(send(p, pair.first(), 1 << 20, NONE)).isEqualTo(219_264);
          assertThat(send(p, pair.first(), 1, pair.first())).isZero();
          assertThat(ready(p, pair.first())).isZero();
          Tasks.Task writer =
              p.tasks()
                  .start(
                      "writer",
                      () ->
                          p.descriptors().poll(new int[] {pair.first()}, new int[] {WRITABLE}, -1));
          assertThat(writer.join(SECOND)).isFalse();
          assertThat(receive(p, pair.second())).isEqualTo(new Sockets.Received(219_264, NONE));
          assertThat(writer.join(SECOND)).isTrue();
        });
  }

  @Test
  void aDescriptorInFlightKeepsItsFileOpenAndEndsARead() {
    check(
        p -> {
          Sockets.Pair carrier = p.sockets().createPair();
          Sockets.Pair cargo = p.sockets().createPair();
          send(p, carrier.first(), 2, NONE);
          send(p, carrier.first(), 3, p.descriptors().createEventFd());
          send(p, carrier.first(), 4, cargo.first());
          p.descriptors().close(cargo.first());
          assertThat(receive(p, carrier.second()))
              .isEqualTo(new Sockets.Received(5, cargo.first()));
          assertThat(receive(p, cargo.second()).bytes()).isZero();
          p.descriptors().close(carrier.second());
          assertThat(receive(p, cargo.second()).bytes()).isEqualTo(-1);
        });
  }

  @Test
  void theDescriptorLimitDropsWhatArrives() {
    check(
        TWO_GPUS.withLimits(Limits.DEFAULTS.withDescriptors(5)),
        p -> {
          Sockets.Pair pair = p.sockets().createPair();
          fails(EMFILE, () -> p.sockets().create());
          send(p, pair.first(), 1, pair.first());
          fails(EMFILE, () -> receive(p, pair.second()));
          assertThat(receive(p, pair.second()).bytes()).isZero();
        });
  }

  @Test
  void f14AbstractNamesStayInTheirNamespaceWhileFilesCrossASharedDirectory() {
    var file = new Endpoint.File("/shared/socket");
    Machine machine =
        TWO_GPUS
            .withContainer(Container.isolated("box").withSharedDirectories(List.of("/shared")))
            .withProcess(1, setup -> setup.withContainer("box"));
    check(
        machine,
        p -> {
          listen(p, NAME, 1);
          listen(p, new Endpoint.File("/tmp/private"), 1);
          awaitReadable(p, listen(p, file, 1));
        },
        p -> {
          p.tasks().sleep(SECOND);
          fails(ECONNREFUSED, () -> connect(p, NAME));
          fails(ENOENT, () -> connect(p, new Endpoint.File("/tmp/private")));
          connect(p, file);
          p.tasks().sleep(SECOND);
          fails(ECONNREFUSED, () -> connect(p, file));
          fails(EADDRINUSE, () -> listen(p, file, 1));
          p.storage().unlink(file.path());
          listen(p, file, 1);
        });
  }

  @Test
  void anEventFdIsReadableUntilDrained() {
    check(
        p -> {
          int eventfd = p.descriptors().createEventFd();
          p.tasks().start("ringer", () -> p.descriptors().signal(eventfd));
          awaitReadable(p, eventfd);
          assertThat(ready(p, eventfd)).isEqualTo(READABLE | WRITABLE);
          p.descriptors().drain(eventfd);
          assertThat(ready(p, eventfd)).isEqualTo(WRITABLE);
        });
  }
}
