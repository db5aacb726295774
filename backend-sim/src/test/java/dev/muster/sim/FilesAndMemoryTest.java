package dev.muster.sim;

import static dev.muster.platform.Errno.EEXIST;
import static dev.muster.platform.Errno.EINVAL;
import static dev.muster.platform.Errno.EISDIR;
import static dev.muster.platform.Errno.ENAMETOOLONG;
import static dev.muster.platform.Errno.ENODEV;
import static dev.muster.platform.Errno.ENOENT;
import static dev.muster.platform.Errno.ENOMEM;
import static dev.muster.platform.Errno.ENOSPC;
import static dev.muster.platform.Errno.ENOSYS;
import static dev.muster.platform.Errno.ENOTDIR;
import static dev.muster.platform.Errno.ESPIPE;
import static dev.muster.platform.Storage.Open.CREATE_NEW;
import static dev.muster.platform.Storage.Open.DIRECTORY;
import static dev.muster.platform.Storage.Open.EXISTING;
import static dev.muster.platform.Storage.Open.UNNAMED;
import static dev.muster.sim.Runs.MIB;
import static dev.muster.sim.Runs.SECOND;
import static dev.muster.sim.Runs.TWO_GPUS;
import static dev.muster.sim.Runs.check;
import static dev.muster.sim.Runs.fails;
import static dev.muster.sim.Runs.pinnedPage;
import static dev.muster.sim.Runs.receiveDescriptor;
import static dev.muster.sim.Runs.run;
import static dev.muster.sim.Runs.sendDescriptor;
import static dev.muster.sim.Runs.use;
import static dev.muster.sim.Runs.violations;
import static dev.muster.sim.Violation.Kind.BUS_ERROR;
import static dev.muster.sim.Violation.Kind.FOREIGN_MEMORY;
import static dev.muster.sim.Violation.Kind.FREED_MEMORY;
import static dev.muster.sim.Violation.Kind.MISALIGNED;
import static dev.muster.sim.Violation.Kind.OUT_OF_BOUNDS;
import static dev.muster.sim.Violation.Kind.UNDEFINED_USE;
import static dev.muster.sim.Violation.Kind.UNMAPPED_MEMORY;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.Storage;
import dev.muster.sim.Runs.Note;
import dev.muster.sim.Runs.Program;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class FilesAndMemoryTest {
  private static final Machine DOCKER =
      TWO_GPUS
          .withContainer(Container.isolated("job"))
          .withEveryProcess(setup -> setup.withContainer("job"));

  @Test
  void misuseGetsLinuxsNumbers() {
    check(
        p -> {
          Storage storage = p.storage();
          int file = storage.open("/dev/shm/a", CREATE_NEW);
          fails(EEXIST, () -> storage.open("/dev//shm/./a", CREATE_NEW));
          fails(ENOENT, () -> storage.open("/dev/shm/b", EXISTING));
          fails(ENOENT, () -> storage.open("/none/b", CREATE_NEW));
          fails(ENOENT, () -> storage.unlink("/dev/shm/b"));
          fails(ENOTDIR, () -> storage.open("/dev/shm/a/b", CREATE_NEW));
          fails(ENOTDIR, () -> storage.list("/dev/shm/a"));
          fails(EISDIR, () -> storage.open("/tmp", EXISTING));
          fails(ENAMETOOLONG, () -> storage.open("/tmp/" + "n".repeat(256), CREATE_NEW));
          fails(EINVAL, () -> storage.resize(file, -1));
          fails(EINVAL, () -> storage.reserve(file, 0));
          fails(ESPIPE, () -> storage.size(p.sockets().create()));
          fails(EINVAL, () -> p.memory().mapShared(file, 0));
          fails(ENODEV, () -> p.memory().mapShared(p.sockets().create(), 1));
          fails(ENOMEM, () -> p.memory().mapAnonymous(1L << 60));
          assertThat(storage.list("/dev/shm")).containsExactly("a");
          assertThat(storage.readText("/dev/shm/a/b")).isEmpty();
        });
  }

  @Test
  void f1RoomComesBackWithTheLastNameDescriptorAndMapping() {
    check(
        DOCKER,
        p -> {
          Storage storage = p.storage();
          int file = storage.open("/dev/shm/a", CREATE_NEW);
          storage.reserve(file, 60 * MIB);
          int second = storage.open("/dev/shm", UNNAMED);
          fails(ENOSPC, () -> storage.reserve(second, 5 * MIB));
          assertThat(storage.size(second)).isZero();
          storage.reserve(storage.createAnonymous("outside the quota"), 100 * MIB);
          long mapping = p.memory().mapShared(file, MIB);
          storage.unlink("/dev/shm/a");
          p.descriptors().close(file);
          assertThat(storage.space("/dev/shm")).isEqualTo(new Storage.Space(64 * MIB, 4 * MIB));
          p.memory().unmap(mapping, MIB);
          assertThat(storage.space("/dev/shm").free()).isEqualTo(64 * MIB);
        });
  }

  @Test
  void f2SizingSucceedsAndTheFirstTouchIsABusError() {
    Simulation simulation = Simulation.on(DOCKER).build();
    Report report =
        run(
            simulation,
            p -> {
              p.storage().reserve(p.storage().open("/dev/shm", UNNAMED), 64 * MIB - 4096);
              int file = p.storage().open("/dev/shm", UNNAMED);
              p.storage().resize(file, MIB);
              long mapping = p.memory().mapShared(file, MIB);
              p.words().store(mapping, 1);
              p.words().store(mapping + 4096, 1);
            });
    assertThat(report.violations()).singleElement().asString().contains("BUS_ERROR", "byte 4096");
    assertThat(simulation.processes().getFirst().state()).isEqualTo(SimulatedProcess.State.CRASHED);
  }

  @Test
  void badAccessesAreToldApart() {
    var address = new Note<Long>();
    assertThat(
            violations(
                p -> address.put(p.memory().mapAnonymous(8)), p -> p.words().load(address.take(p))))
        .containsExactly(FOREIGN_MEMORY);
    assertThat(violations(p -> p.words().load(0))).containsExactly(UNMAPPED_MEMORY);
    assertThat(violations(p -> p.words().load(p.memory().mapAnonymous(16) + 4)))
        .containsExactly(MISALIGNED);
    assertThat(violations(p -> p.memory().view(p.memory().mapAnonymous(4096), 4097)))
        .containsExactly(OUT_OF_BOUNDS);
    assertThat(
            violations(
                p -> p.words().load(p.memory().mapShared(p.storage().createAnonymous("empty"), 8))))
        .containsExactly(BUS_ERROR);
  }

  @Test
  void unmappingUnderAWaiterIsCaught() {
    Program program =
        p -> {
          long page = p.memory().mapAnonymous(4096);
          p.tasks().start("closer", () -> p.memory().unmap(page, 4096));
          p.words().awaitChange(page, 0, page + 8, Long.MAX_VALUE);
        };
    assertThat(violations(program)).containsExactly(FREED_MEMORY);
  }

  @Test
  void unmappingWhatIsPinnedOrHeldIsUndefined() {
    Program program =
        p -> {
          use(p, 0);
          long page = pinnedPage(p);
          p.robustMutexes().create(page);
          p.robustMutexes().tryLock(page);
          p.memory().unmap(page, 4096);
          p.memory().unmap(page, 4096);
        };
    assertThat(violations(program)).containsExactly(UNDEFINED_USE, UNDEFINED_USE, UNDEFINED_USE);
  }

  @Test
  void processesShareWordsAndViews() {
    check(
        p -> {
          int file = p.storage().createAnonymous("board");
          p.storage().reserve(file, 8192);
          long board = p.memory().mapShared(file, 8192);
          p.words().storeInt(board + 4100, 7);
          sendDescriptor(p, file);
          assertThat(p.words().awaitChange(board, 0, board + 8, Long.MAX_VALUE)).isEqualTo(42);
        },
        p -> {
          MemorySegment view =
              p.memory().view(p.memory().mapShared(receiveDescriptor(p), 8192), 8192);
          assertThat(view.get(ValueLayout.JAVA_LONG, 4096)).isEqualTo(7L << 32);
          p.tasks().sleep(SECOND);
          view.set(ValueLayout.JAVA_LONG, 0, 42);
        });
  }

  @Test
  void whatIsCutOffAFileComesBackAsZeros() {
    check(
        p -> {
          int file = p.storage().createAnonymous("file");
          p.storage().resize(file, 1L << 36);
          long mapping = p.memory().mapShared(file, 8192);
          p.words().store(mapping, -1);
          p.words().store(mapping + 4096, -1);
          p.storage().resize(file, 3);
          p.storage().resize(file, 8192);
          assertThat(p.words().load(mapping)).isEqualTo(0xffffff);
          assertThat(p.words().load(mapping + 4096)).isZero();
        });
  }

  @Test
  void aLockBelongsToOneOpening() {
    check(
        p -> {
          int first = p.storage().open("/tmp", DIRECTORY);
          int second = p.storage().open("/tmp", DIRECTORY);
          assertThat(p.storage().tryLock(first)).isTrue();
          assertThat(p.storage().tryLock(first)).isTrue();
          assertThat(p.storage().tryLock(second)).isFalse();
          p.descriptors().close(first);
          assertThat(p.storage().tryLock(second)).isTrue();
        });
  }

  @Test
  void systemFilesComeFromTheMachine() {
    Machine machine =
        Machine.preset("pcie-8")
            .withFile("/etc/nccl.conf", "A=1")
            .withContainer(
                Container.isolated("box")
                    .withNetworkNamespace(Container.HOST)
                    .withMemfdRefused(true))
            .withProcess(1, setup -> setup.withContainer("box"));
    var links = new Note<List<Optional<String>>>();
    check(
        machine,
        p ->
            links.put(
                List.of(
                    p.storage().readLink("/proc/self/ns/net"),
                    p.storage().readLink("/proc/self/ns/pid"))),
        p -> {
          Storage storage = p.storage();
          List<Optional<String>> onHost = links.take(p);
          assertThat(storage.readLink("/proc/self/ns/net")).isPresent().isEqualTo(onHost.get(0));
          assertThat(storage.readLink("/proc/self/ns/pid")).isPresent().isNotEqualTo(onHost.get(1));
          assertThat(p.self().pid()).isEqualTo(1);
          assertThat(storage.readText("/etc/nccl.conf")).hasValue("A=1");
          assertThat(storage.readText("/proc/sys/kernel/hostname")).hasValue("box\n");
          assertThat(storage.readText("/proc/sys/kernel/random/boot_id"))
              .hasValue(machine.hosts().getFirst().bootId() + "\n");
          assertThat(storage.readText("/sys/devices/system/node/node1/cpulist"))
              .hasValue("32-63\n");
          assertThat(storage.list("/sys/class/infiniband")).containsExactly("mlx5_0", "mlx5_1");
          fails(ENOSYS, () -> storage.createAnonymous("refused"));
        });
  }
}
