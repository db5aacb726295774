package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.Checks.MILLI;
import static dev.muster.conformance.protocol.Checks.SECOND;
import static dev.muster.conformance.protocol.Checks.later;
import static dev.muster.conformance.protocol.Checks.log;
import static dev.muster.conformance.protocol.Checks.ranks;
import static dev.muster.conformance.protocol.Checks.said;
import static dev.muster.conformance.protocol.Meddler.ALL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Storage;
import dev.muster.platform.Tasks;
import dev.muster.sim.Report;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Names in {@code /dev/shm}: whose are removed, and when. */
class WindowLeftoversTest {
  private static final String OBJECT = "/dev/shm/muster-object-0-tally";
  private static final WindowOptions POSIX = WindowOptions.defaults().kind(Window.Kind.POSIX);

  private final SimulatedJob job = new SimulatedJob("no-gpu", 0);
  private final Meddler meddler = new Meddler(job);

  /** Leaves a name as a process that was killed would. */
  private static void leave(Platform platform, String path) {
    platform.descriptors().close(platform.storage().open(path, Storage.Open.CREATE_NEW));
  }

  @ParameterizedTest
  @ValueSource(strings = {"window-0123-0", "object-0-old", "sysv-d7000001"})
  void aNewWindowSweepsAndSaysSo(String name) {
    Report report =
        ranks(
                job,
                "-1",
                (comm, platform) -> {
                  leave(platform, "/dev/shm/muster-" + name);
                  comm.node().createWindow(8);
                  assertThat(job.simulation.names()).isEmpty();
                })
            .succeed();
    assertThat(log(report)).contains("removed /dev/shm/muster-" + name + ", whose maker has died");
  }

  @Test
  void aSweepThatFailsIsOnlyNoted() {
    meddler.fail(ALL, "storage.list", Errno.EACCES);
    assertThat(log(ranks(job, "-1", (comm, _) -> comm.node().createWindow(8)).succeed()))
        .contains("cannot look for what killed jobs have left");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 300})
  void anObjectTakesThePlaceOfADeadOneOnceTheDirectoryIsFree(int lockedMillis) {
    ranks(
            job,
            "-1",
            (comm, platform) -> {
              meddler.drawZeros();
              leave(platform, OBJECT);
              lockDirectory(platform, lockedMillis * MILLI);
              comm.node().sharedInts("tally", 8).open();
              assertThat(job.simulation.nanoTime()).isLessThan((lockedMillis + 100) * MILLI);
            })
        .succeed();
  }

  @Test
  void aStrangerWhoLocksTheDirectoryDelaysAWindowByASecond() {
    ranks(
            job,
            "-1",
            (comm, platform) -> {
              Tasks.Task holder = lockDirectory(platform, 5 * SECOND);
              comm.node().createWindow(8, POSIX).selfTest();
              assertThat(job.simulation.nanoTime()).isBetween(SECOND, 1200 * MILLI);
              assertThat(holder.join(9 * SECOND)).isTrue();
            })
        .succeed();
  }

  @ParameterizedTest
  @ValueSource(strings = {"window", "object"})
  void namesThatWentInTimeAreNotSoughtAgain(String kind) {
    int[] opened = new int[1];
    ranks(
            job,
            "-1",
            (comm, _) -> {
              if (kind.equals("window")) {
                comm.node().createWindow(8, POSIX);
              } else {
                comm.node().sharedInts("tally", 8).open();
              }
              opened[0] = meddler.count(0, "storage.open");
              assertThat(job.simulation.nanoTime()).isLessThan(100 * MILLI);
            })
        .succeed();
    assertThat(meddler.count(0, "storage.open")).isEqualTo(opened[0]);
  }

  @ParameterizedTest
  @ValueSource(strings = {"nothing", "file", "directory", "open", "unlink"})
  void aSurvivorKeepsTryingToRemoveAKilledLeadersNameAndThenStops(String inTheWay) {
    ranks(
        job,
        "-1 -1",
        (comm, platform) -> {
          if (comm.rank() == 0) {
            meddler.replace(
                0,
                "storage.reserve",
                (_, _) -> {
                  platform.self().abort();
                  return null;
                });
          } else {
            int[] refusals = {3};
            meddler.replace(
                1,
                "storage.tryLock",
                (original, given) -> {
                  boolean directory = meddler.count(1, "storage.tryLock") % 2 == 1;
                  boolean refuses =
                      inTheWay.equals("directory") || (inTheWay.equals("file") && !directory);
                  return !(refuses && refusals[0]-- > 0) && (boolean) original.call(given);
                });
            meddler.failIf(
                1, "storage.open", Errno.EMFILE, _ -> inTheWay.equals("open") && refusals[0]-- > 0);
            meddler.failIf(
                1,
                "storage.unlink",
                Errno.EIO,
                _ -> inTheWay.equals("unlink") && refusals[0]-- > 0);
          }
          comm.node().sharedInts("tally", 8).open();
        });
    Report report = job.run();
    assertThat(said(job, 1)).startsWith("REMOTE_ERROR");
    assertThat(report.time()).isLessThan(Duration.ofMillis(500));
    assertThat(meddler.count(1, "storage.unlink")).isEqualTo(inTheWay.equals("unlink") ? 4 : 1);
  }

  @Test
  void aNameThatIsAlreadyGoneIsNoError() {
    meddler.replace(
        ALL,
        "storage.unlink",
        (original, given) -> {
          original.call(given);
          throw new PlatformException("unlink", Errno.ENOENT);
        });
    ranks(job, "-1 -1", (comm, _) -> comm.node().createWindow(8, POSIX).selfTest()).succeed();
  }

  @Test
  void systemVWorksWithoutItsMarkerAndSaysWhatThatRisks() {
    meddler.failIf(ALL, "storage.open", Errno.EROFS, given -> given[1] == Storage.Open.CREATE_NEW);
    Report report =
        ranks(
                job,
                "-1 -1",
                (comm, _) ->
                    comm.node()
                        .createWindow(8, WindowOptions.defaults().kind(Window.Kind.SYSTEM_V))
                        .selfTest())
            .succeed();
    assertThat(log(report)).contains("a kill just now would leave a System V segment");
  }

  @Test
  void aNameThatWentWithItsOwnerIsTheOwnersFault() {
    ranks(
        job,
        "-1 -1",
        (comm, platform) -> {
          if (comm.rank() == 0) {
            later(platform, 50 * MILLI, comm::abort);
          }
          meddler.failIf(
              1, "storage.open", Errno.ENOENT, given -> given[1] == Storage.Open.EXISTING);
          comm.node().sharedInts("tally", 8).open();
        });
    assertThat(job.stories()).containsExactly("INVALID_USAGE@0", "REMOTE_ERROR@0");
  }

  private static Tasks.Task lockDirectory(Platform platform, long nanos) {
    int directory = platform.storage().open("/dev/shm", Storage.Open.DIRECTORY);
    assertThat(platform.storage().tryLock(directory)).isTrue();
    return later(platform, nanos, () -> platform.descriptors().close(directory));
  }
}
