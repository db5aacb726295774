package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.Checks.held;
import static dev.muster.conformance.protocol.Checks.log;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.said;
import static dev.muster.conformance.protocol.Meddler.ALL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.Resource;
import dev.muster.platform.Storage;
import dev.muster.sim.Report;
import dev.muster.sim.machine.Limits;
import dev.muster.sim.machine.Machine;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a window needs of its host, and what it says when that is not there. */
class WindowRoomTest {
  private static final long MIB = 1 << 20;
  private static final Machine PLAIN = Machine.preset("no-gpu");
  private static final Machine HUGE = PLAIN.withLimits(Limits.DEFAULTS.withHugePages(8));
  private static final String POOL = "/sys/kernel/mm/hugepages/hugepages-2048kB/";

  private static WindowOptions options(Window.Kind kind, WindowOptions.HugePages huge) {
    return WindowOptions.defaults().kind(kind).hugePages(huge);
  }

  /** How a lone rank fares: an empty string, or its failure. */
  private static String create(Machine machine, long bytes, WindowOptions options) {
    SimulatedJob job =
        ranks(
            new SimulatedJob(machine, 0),
            "-1",
            (comm, _) -> comm.node().createWindow(bytes, options));
    return job.stories().contains("SUCCESS") ? "" : said(job, 0);
  }

  @Test
  void swapCountsAsMemory() {
    Machine machine = PLAIN.withFile("/proc/meminfo", "MemAvailable: 48 kB\nSwapFree: 16 kB\n");
    assertThat(create(machine, 65_536, WindowOptions.defaults())).isEmpty();
    assertThat(create(machine, 65_537, WindowOptions.defaults()))
        .contains("in host memory and 65536 are free");
  }

  @ParameterizedTest
  @CsvSource({"5,2,0,0,3", "2,1,4,1,4", "0,0,0,0,0", "2,0,1,3,2"})
  void thePoolOfHugePagesLessWhatIsReservedPlusWhatMayBeAdded(
      int free, int reserved, int overcommit, int surplus, long pages) {
    Machine machine =
        HUGE.withFile(POOL + "free_hugepages", free + "\n")
            .withFile(POOL + "resv_hugepages", reserved + "\n")
            .withFile(POOL + "nr_overcommit_hugepages", overcommit + "\n")
            .withFile(POOL + "surplus_hugepages", surplus + "\n");
    assertThat(
            create(machine, 16 * MIB, options(Window.Kind.MEMFD, WindowOptions.HugePages.REQUIRE)))
        .contains("in huge pages of 2097152 bytes and " + pages * 2 * MIB + " are free");
  }

  @ParameterizedTest
  @CsvSource({
    "'rw,pagesize=2M',2097152",
    "'rw,pagesize=1G',1073741824",
    "'pagesize=64K',65536",
    "rw,2097152"
  })
  void aMountGivesThePageSize(String flags, long page) {
    Machine machine =
        PLAIN.withFile("/proc/self/mounts", "none /mnt/my\\040pages hugetlbfs " + flags + " 0 0\n");
    assertThat(
            create(
                machine,
                1,
                WindowOptions.defaults()
                    .kind(Window.Kind.HUGETLBFS)
                    .directory("/mnt/my pages/job")))
        .contains(page + " bytes are needed in huge pages of " + page + " bytes");
  }

  @Test
  void hugetlbfsMustBeMountedWhereItIsSought() {
    WindowOptions onIt = WindowOptions.defaults().kind(Window.Kind.HUGETLBFS);
    assertThat(create(PLAIN.withFile("/proc/self/mounts", ""), 1, onIt))
        .contains("it is not mounted", "mount -t hugetlbfs");
    assertThat(create(HUGE, 1, onIt.directory("/tmp"))).contains("/tmp is not on it");
  }

  @Test
  void aMountMayBeSmallerThanThePool() {
    var job = new SimulatedJob(HUGE, 0);
    new Meddler(job).replace(0, "storage.space", (_, _) -> new Storage.Space(4 * MIB, 2 * MIB));
    ranks(
            job,
            "-1",
            (comm, _) ->
                comm.node()
                    .createWindow(3 * MIB, WindowOptions.defaults().kind(Window.Kind.HUGETLBFS)))
        .run();
    assertThat(said(job, 0))
        .contains("4194304 bytes are needed in /dev/hugepages and 2097152 are free", "larger size");
  }

  @Test
  void aSystemVSegmentOfHugePagesHasALimitToo() {
    assertThat(
            create(
                HUGE.withFile("/proc/sys/kernel/shmmax", "1048576\n"),
                1,
                options(Window.Kind.SYSTEM_V, WindowOptions.HugePages.REQUIRE)))
        .contains("2097152 bytes are needed in one System V segment");
  }

  @Test
  void aFileSystemThatWillNotTellIsTried() {
    var job = new SimulatedJob(PLAIN, 0);
    new Meddler(job).fail(ALL, "storage.space", Errno.EIO);
    ranks(
            job,
            "-1 -1",
            (comm, _) ->
                comm.node()
                    .createWindow(8, WindowOptions.defaults().kind(Window.Kind.POSIX))
                    .selfTest())
        .succeed();
  }

  @ParameterizedTest
  @CsvSource({
    "POSIX, OFF, storage.reserve, ENOSPC, in /dev/shm and 1234 are free, --shm-size",
    "POSIX, OFF, storage.reserve, ENOMEM, in host memory and 1048576 are free, Free host memory",
    "POSIX, OFF, storage.reserve, EFBIG, in host memory, ulimit -f",
    "SYSTEM_V, OFF, systemV.create, ENOSPC, in host memory, kernel.shmall",
    "SYSTEM_V, OFF, systemV.create, ENOMEM, in host memory, Free host memory",
    "SYSTEM_V, REQUIRE, systemV.create, ENOMEM, in huge pages and 16777216 are free, vm.nr_hugepages",
    "MEMFD, REQUIRE, storage.createHuge, ENOSPC, in huge pages, vm.nr_hugepages",
    "MEMFD, REQUIRE, storage.createHuge, EPERM, in huge pages, Check permissions",
    "MEMFD, REQUIRE, memory.populate, EFAULT, in huge pages, vm.nr_hugepages",
    "MEMFD, OFF, memory.populate, ENOMEM, in host memory, Free host memory"
  })
  void aRefusalSaysWhereAndWhatToDo(
      Window.Kind kind,
      WindowOptions.HugePages huge,
      String call,
      Errno error,
      String where,
      String remedy) {
    var job =
        new SimulatedJob(
            HUGE.withFile("/proc/meminfo", "MemAvailable: 1024 kB\nHugePages_Free: 8\n"), 0);
    Meddler meddler =
        new Meddler(job).replace(ALL, "storage.space", (_, _) -> new Storage.Space(0, 0));
    // The first reservation is for the window's signals, which rank 0 makes.
    ranks(
        job,
        "-1 -1",
        (comm, _) -> {
          meddler
              .fail(1, call, error)
              .replace(1, "storage.space", (_, _) -> new Storage.Space(9999, 1234));
          comm.node().createWindow(8, options(kind, huge));
        });
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "SYSTEM_ERROR@1");
    assertThat(said(job, 1)).contains("8 bytes are needed " + where, remedy);
  }

  @Test
  void anOldKernelCannotPopulate() {
    var job = new SimulatedJob(PLAIN, 0);
    new Meddler(job).fail(ALL, "memory.populate", Errno.EINVAL);
    ranks(job, "-1 -1", (comm, _) -> comm.node().createWindow(8).selfTest()).succeed();
  }

  @ParameterizedTest
  @CsvSource({"MEMFD, storage.createHuge", "SYSTEM_V, systemV.create"})
  void ifOneRankIsRefusedHugePagesAllGoWithout(Window.Kind kind, String call) {
    var job = new SimulatedJob(HUGE, 0);
    new Meddler(job).fail(1, call, Errno.ENOMEM, 1);
    Report report =
        ranks(
                job,
                "-1 -1",
                (comm, platform) -> {
                  Window window =
                      comm.node().createWindow(8, options(kind, WindowOptions.HugePages.PREFER));
                  assertThat(window.pageSize()).isEqualTo(platform.memory().pageSize());
                  assertThat(platform.storage().readText("/proc/meminfo").orElseThrow())
                      .containsPattern("HugePages_Free: +8");
                  window.selfTest();
                })
            .succeed();
    assertThat(log(report))
        .contains("rank 0: the window gets no huge pages: a rank was refused them");
  }

  @ParameterizedTest
  @CsvSource({"MEMFD, memory.mapShared", "SYSTEM_V, systemV.find"})
  void hostMemoryThatAPeerCannotOpenFailsTheWindow(Window.Kind kind, String call) {
    var job = new SimulatedJob(PLAIN, 0);
    Meddler meddler = new Meddler(job);
    int[] mapped = {0};
    ranks(
        job,
        "-1 -1",
        (comm, _) -> {
          // The signals and its own segment are mapped first.
          meddler.failIf(
              1, call, Errno.EACCES, _ -> kind == Window.Kind.SYSTEM_V || ++mapped[0] > 2);
          comm.node().createWindow(8, WindowOptions.defaults().kind(kind));
        });
    assertThat(job.stories()).containsExactly("REMOTE_ERROR@1", "SYSTEM_ERROR@1");
    assertThat(said(job, 1)).contains("EACCES", "Check permissions");
  }

  @ParameterizedTest
  @CsvSource({"DEVICE_IPC, deviceMemory.openIpc", "DEVICE_CUMEM, cuMem.importDescriptor"})
  void deviceMemoryThatOneEndCannotOpenIsUnmappedAtBoth(Window.Kind kind, String call) {
    var job = new SimulatedJob("dgx-a100", 0);
    Meddler meddler = new Meddler(job);
    Resource mapping =
        kind == Window.Kind.DEVICE_IPC ? Resource.IPC_MAPPING : Resource.CUMEM_MAPPING;
    Report report =
        ranks(
                job,
                "0 1",
                (comm, _) -> {
                  long before = held(job, comm.rank(), mapping);
                  meddler.fail(1, call, CudaError.MAP_FAILED);
                  Window window = comm.node().createWindow(8, WindowOptions.defaults().kind(kind));
                  assertThat(window.address(1 - comm.rank())).isEmpty();
                  assertThat(held(job, comm.rank(), mapping) - before)
                      .isEqualTo(kind == Window.Kind.DEVICE_IPC ? 0 : 1);
                })
            .succeed();
    assertThat(log(report)).contains("rank 1: the window of rank 0 stays unmapped");
  }
}
