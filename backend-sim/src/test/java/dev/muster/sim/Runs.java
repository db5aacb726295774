package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Streams;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Short ways to run code on the simulator. Tests order their processes by virtual sleeps. */
final class Runs {
  static final long MILLISECOND = 1_000_000;
  static final long SECOND = 1000 * MILLISECOND;
  static final long MIB = 1 << 20;
  static final Machine TWO_GPUS = Machine.of("two", 2);
  private static final Endpoint MAILBOX = new Endpoint.Abstract("mailbox");

  /** The main thread of a process. */
  interface Program {
    void run(Platform platform) throws Exception;
  }

  /** A value that one simulated process leaves for another. */
  static final class Note<T> {
    private final AtomicReference<T> value = new AtomicReference<>();

    void put(T next) {
      value.set(next);
    }

    T take(Platform platform) throws InterruptedException {
      while (value.get() == null) {
        platform.tasks().sleep(MILLISECOND);
      }
      return value.getAndSet(null);
    }
  }

  private Runs() {}

  static SimulatedProcess start(Simulation simulation, Program program) {
    SimulatedProcess process = simulation.newProcess();
    process.start("main", () -> program.run(process.platform()));
    return process;
  }

  /** Runs a process for each program, and passes on a failed assertion. */
  static Report run(Simulation simulation, Program... programs) {
    for (Program program : programs) {
      start(simulation, program);
    }
    Report report = simulation.run();
    if (!report.uncaught().isEmpty()) {
      report.requireClean();
    }
    return report;
  }

  static Report run(Machine machine, Program... programs) {
    return run(Simulation.on(machine).build(), programs);
  }

  /** Runs programs that need not release what they hold, but must end and break no rule. */
  static Report check(Simulation simulation, Program... programs) {
    Report report = run(simulation, programs);
    assertThat(report.hang()).isEmpty();
    assertThat(report.violations()).isEmpty();
    return report;
  }

  static Report check(Machine machine, Program... programs) {
    return check(Simulation.on(machine).build(), programs);
  }

  static Report check(Program... programs) {
    return check(TWO_GPUS, programs);
  }

  static List<Violation.Kind> violations(Program... programs) {
    Report report = run(TWO_GPUS, programs);
    assertThat(report.hang()).isEmpty();
    return report.violations().stream().map(Violation::kind).toList();
  }

  static void fails(NativeError error, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOf(PlatformException.class)
        .hasMessageContaining(" " + error.symbol() + " (" + error.code() + ")");
  }

  /** Starts the driver and makes a device's context current. */
  static long use(Platform platform, int device) {
    platform.driver().init(0);
    long context = platform.driver().retainPrimaryContext(device);
    platform.driver().setCurrentContext(context);
    return context;
  }

  static long zeroed(Platform platform, long bytes) {
    long address = platform.deviceMemory().allocate(bytes);
    platform.deviceMemory().fill(address, 0, bytes / 4);
    platform.streams().synchronize(Streams.DEFAULT);
    return address;
  }

  static long pinnedPage(Platform platform) {
    long page = platform.memory().mapAnonymous(4096);
    platform.deviceMemory().registerHost(page, 4096);
    return page;
  }

  static int readInt(Platform platform, long address) {
    int[] value = new int[1];
    platform.deviceMemory().read(address, MemorySegment.ofArray(value));
    return value[0];
  }

  /** Hands a descriptor to the process that calls {@link #receiveDescriptor}. */
  static void sendDescriptor(Platform platform, int descriptor) throws InterruptedException {
    platform.tasks().sleep(10 * MILLISECOND);
    int socket = platform.sockets().create();
    platform.sockets().connect(socket, MAILBOX);
    platform.sockets().send(socket, ByteBuffer.allocate(1), descriptor);
    platform.descriptors().close(socket);
  }

  static int receiveDescriptor(Platform platform) {
    int listener = platform.sockets().create();
    platform.sockets().bind(listener, MAILBOX);
    platform.sockets().listen(listener, 1);
    awaitReadable(platform, listener);
    int socket = platform.sockets().accept(listener);
    awaitReadable(platform, socket);
    int descriptor = platform.sockets().receive(socket, ByteBuffer.allocate(1)).descriptor();
    platform.descriptors().close(socket);
    platform.descriptors().close(listener);
    return descriptor;
  }

  static void awaitReadable(Platform platform, int descriptor) {
    platform.descriptors().poll(new int[] {descriptor}, new int[] {Descriptors.READABLE}, -1);
  }
}
