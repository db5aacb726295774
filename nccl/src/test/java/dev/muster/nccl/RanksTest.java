package dev.muster.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** C programs of several CPU ranks. The cases, and what they assert, are in ranks.c. */
class RanksTest {
  private static Program ranks(String name) {
    return new Program(Program.compiled("ranks"), name);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "one_thread",
        "killed",
        "early_exit",
        "tangled_group",
        "late_death",
        "many_ids",
        "mismatch",
        "windows",
        "absent_peer"
      })
  void aCaseHolds(String name) {
    ranks(name).run().success();
  }

  @Test
  void processesThatEachMakeAnIdMeetAtTheAddressInNcclCommId() throws IOException {
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    ranks("own_ids").with("NCCL_COMM_ID", "127.0.0.1:" + port).run().success();
  }

  @Test
  void theLogIsOnStandardOutputAndSaysThatThisIsMuster() {
    assertThat(ranks("refusals").with("NCCL_DEBUG", "info").run().success())
        .containsPattern(":\\d+ NCCL version 2\\.28\\.9\\+muster\\d.*this is Muster")
        .contains("NCCL INFO Muster: rank 0")
        .contains("NCCL WARN Muster: ncclMemFree: INVALID_ARGUMENT");
  }

  @Test
  void eachProcessCanHaveALogFile(@TempDir Path folder) throws IOException {
    Program.Outcome outcome =
        ranks("slow_peer")
            .with("NCCL_DEBUG", "VERSION")
            .with("NCCL_DEBUG_FILE", folder + "/%h.%p")
            .run();

    assertThat(outcome).isEqualTo(new Program.Outcome(0, "", ""));
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files)
          .hasSize(2)
          .allSatisfy(file -> assertThat(file).content().hasLineCount(1).contains("Muster"));
    }
  }
}
