package dev.muster.standin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.platform.Resource;
import dev.muster.sim.machine.Machine;
import dev.muster.standin.wire.Token;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A C program on the stand-in driver, which checks its own answers. */
@EnabledOnOs(OS.LINUX)
class DriverTest {
  private static final Path SOURCE = Path.of("driver.c");

  @ParameterizedTest
  @ValueSource(
      strings = {
        "copies",
        "functions",
        "graphs",
        "pinned",
        "threads",
        "descriptors",
        "killed",
        "forked"
      })
  void itBehavesLikeAMachine(String use) {
    Execution run = Programs.c("driver", use).run().requireOk();
    assertThat(run.calls()).isPositive();
    assertThat(Stream.of(run.leaks(), run.races(), run.unsupported(), run.notes()))
        .allMatch(List::isEmpty);
  }

  @Test
  void anIpcHandleCrossesProcessesAndWhatAChildLeavesIsListed() {
    assertThat(Programs.c("driver", "ipc").run().requireOk().leaks())
        .extracting(Execution.Leak::rank, Execution.Leak::resource)
        .containsExactly(tuple(1, Resource.IPC_MAPPING), tuple(1, Resource.CONTEXT));
  }

  @Test
  void theVisibleDevicesAreThoseAtTheStartOfTheDriver() {
    assertThat(Programs.c("driver", "visible").run().requireOk().output())
        .isEqualTo("2 " + Machine.preset("dgx-h100").gpus().get(3).busId() + "\n");
  }

  @Test
  void aHostAccessToDeviceMemoryIsACrashWithItsLine() throws IOException {
    Execution run = Programs.c("driver", "touch").run();
    assertThat(run.exits()).containsExactly(139);
    assertThat(run.breaches())
        .singleElement()
        .asString()
        .contains(
            "SIGSEGV",
            "device memory",
            Programs.lineOf(SOURCE, "the touch"),
            "came from cuMemAlloc");
  }

  @Test
  void aRaceIsListedWithBothLines() throws IOException {
    assertThat(Programs.c("driver", "race").run().requireOk().races())
        .singleElement()
        .asString()
        .contains(
            Programs.lineOf(SOURCE, "the first fill"), Programs.lineOf(SOURCE, "the second fill"));
  }

  @Test
  void aCallThatTheStandInLacksIsRefusedAndListed() {
    assertThat(Programs.c("driver", "lacking").run().requireOk().unsupported())
        .containsExactly("cuArrayCreate");
  }

  @Test
  void aHangShowsItsLineAndLeavesNoProcess() throws IOException {
    Execution run = Programs.c("driver", "linger").timeout(Duration.ofSeconds(3)).run();
    assertThat(run.exits()).containsExactly(-1);
    assertThat(run.breaches())
        .singleElement()
        .asString()
        .startsWith("hang")
        .contains(Programs.lineOf(SOURCE, "the pause"));
    assertThat(run.output().strip().split(" ", -1))
        .hasSize(2)
        .allMatch(pid -> ProcessHandle.of(Long.parseLong(pid)).isEmpty());
  }

  @ParameterizedTest
  @CsvSource({
    "0:cuMemAlloc:2=OUT_OF_MEMORY, 1, '(&two, bytes) gave 2'",
    "0:cuMemcpyHtoD=ILLEGAL_ADDRESS, 1, gave 700",
    "0:cuMemcpyHtoD=lose-gpu, 1, gave 719",
    "0:any:3=kill, 137, ''",
    "0=absent, -1, ''"
  })
  void aFaultStrikesAtItsCall(String fault, int exit, String output) {
    Execution run = Programs.c("driver", "copies").fault(fault).run();
    assertThat(run.exits()).containsExactly(exit);
    assertThat(run.output()).contains(output);
    assertThat(run.breaches()).isEmpty();
  }

  @Test
  void ranksAreNumberedAsTorchrunDoes() {
    String driver = Programs.c("driver").launch().command().getFirst();
    Execution run =
        Program.of("sh", "-c", "echo $RANK of $WORLD_SIZE; \"$0\" graphs", driver)
            .ranks(3)
            .fault("1:cuInit=NO_DEVICE")
            .run();
    assertThat(run.exits()).containsExactly(0, 1, 0);
    assertThat(run.output()).containsSubsequence("0 of 3", "1 of 3", "gave 100", "2 of 3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"ipc", "descriptors", "killed", "forked"})
  void aContainerHasTheSameMachine(String use) throws IOException {
    long before = socketsAndMemory();
    assertThat(contained(use).run().requireOk().calls()).isPositive();
    assertThat(socketsAndMemory()).isEqualTo(before);
  }

  @Test
  void aHangInAContainerShowsItsLine() throws IOException {
    assertThat(contained("linger").timeout(Duration.ofSeconds(3)).run().breaches())
        .singleElement()
        .asString()
        .contains(Programs.lineOf(SOURCE, "the pause"));
  }

  @Test
  void aRunLeavesNoDescriptorAndNoThread() throws IOException {
    Program program = Programs.c("driver", "descriptors");
    program.run().requireOk();
    long before = socketsAndMemory();
    program.run().requireOk();
    assertThat(socketsAndMemory()).isEqualTo(before);
    assertThat(Thread.getAllStackTraces().keySet())
        .noneMatch(thread -> thread.getName().equals("muster-exec"));
  }

  private static Program contained(String use) {
    String unshare = "unshare --user --map-root-user --net --pid --mount-proc --fork ";
    assumeTrue(
        Programs.run(List.of("sh", "-c", unshare + "true"), "").equals("0\n"),
        "needs Linux namespaces");
    String driver = Programs.c("driver").launch().command().getFirst();
    return Program.of("sh", "-c", unshare + "\"$0\" " + use, driver).timeout(Duration.ofMinutes(2));
  }

  private static long socketsAndMemory() throws IOException {
    try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
      return open.map(Token::nameOf)
          .filter(name -> name.matches("socket:.*|/memfd:.*|/proc/.*/mem"))
          .count();
    }
  }
}
