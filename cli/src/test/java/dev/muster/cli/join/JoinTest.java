package dev.muster.cli.join;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.UniqueId;
import dev.muster.cli.Invocation;
import dev.muster.cli.Launched;
import dev.muster.cli.console.BackendKind;
import dev.muster.cli.job.Ids;
import dev.muster.cli.job.RealBackends;
import dev.muster.cli.job.StagingLibc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@EnabledOnOs(value = OS.LINUX, disabledReason = "the real backends need Linux")
class JoinTest {
  private final String id = Ids.random().text();
  @TempDir Path folder;

  @Test
  void aSurvivorRejoinsAReplacementAndThenNamesItsDeath() throws Exception {
    try (Launched survivor = rank(0, "--restarts", "1");
        Launched first = rank(1)) {
      first.awaitLine("joined", 1);
      survivor.awaitLine("joined", 1);
      first.process().destroyForcibly();
      try (Launched replacement = rank(1, "--generation", "1")) {
        replacement.awaitLine("joined", 1);
        survivor.awaitLine("joined", 2);
      }

      Invocation end = survivor.finish();
      JsonObject json = end.json();
      assertThat(end.status()).isEqualTo(1);
      assertThat(json.get("code").getAsString()).isEqualTo("REMOTE_ERROR");
      assertThat(json.get("culprit").getAsInt()).isEqualTo(1);
      assertThat(json.get("generation").getAsInt()).isEqualTo(1);
      assertThat(end.err()).as("the log").contains("muster INFO ");
    }
  }

  @Test
  void f3AfterAllWereKilledTheSameIdServesTheNextJob() throws Exception {
    Path meeting = Files.createDirectory(folder.resolve("meeting"));
    try (Launched alone = rank(0, "--socket-dir", meeting.toString())) {
      while (alone.process().isAlive() && names(meeting).isEmpty()) {
        Thread.sleep(10);
      }
      alone.process().destroyForcibly().waitFor();
    }
    assertThat(names(meeting)).isNotEmpty();

    IntFunction<Invocation> next =
        rank -> join("--rank", "" + rank, "--ranks", "2", "--socket-dir", meeting.toString());
    CompletableFuture<Invocation> other = CompletableFuture.supplyAsync(() -> next.apply(1));
    for (Invocation rank : List.of(next.apply(0), other.get())) {
      assertThat(rank.status()).as(rank.out()).isZero();
    }
    assertThat(names(meeting)).isEmpty();
  }

  @Test
  void oneAllReduceByDefault() {
    Invocation alone = join("--rank", "0", "--ranks", "1");
    assertThat(alone.err().lines()).containsExactly("joined");
    assertThat(alone.out())
        .startsWith(
            "{\"ok\":true,\"rank\":0,\"size\":1,\"code\":\"SUCCESS\",\"culprit\":null,"
                + "\"message\":\"\",\"network\":null");
    assertThat(alone.json().get("allReduces").getAsInt()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({
    "2,2,INVALID_RANK,2",
    "-1,2,INVALID_RANK,2",
    "0,0,UNSUPPORTED_DEVICE_COUNT,2",
    "0,2,TIMEOUT,1"
  })
  void aFailedJoinKeepsItsKeys(String rank, String ranks, String code, int status) {
    Invocation join = join("--rank", rank, "--ranks", ranks, "--timeout", "100ms");
    assertThat(join.status()).isEqualTo(status);
    assertThat(join.json().keySet())
        .contains("ok", "rank", "size", "culprit", "message", "network");
    assertThat(join.json().get("code").getAsString()).isEqualTo(code);
  }

  @Test
  void noDriverIsASystemErrorWithARemedy() throws Exception {
    Map<String, String> variables =
        Map.of("MUSTER_LIBCUDA", folder.resolve("absent.so").toString());
    try (Launched launched =
        Launched.muster(
            folder,
            variables,
            "join",
            "--json",
            "--backend",
            "cuda",
            "--id",
            id,
            "--rank",
            "0",
            "--ranks",
            "1")) {
      Invocation join = launched.finish();
      assertThat(join.status()).isEqualTo(1);
      assertThat(join.json().get("code").getAsString()).isEqualTo("SYSTEM_ERROR");
      assertThat(join.err()).contains("driver").doesNotContain("\tat ");
    }
  }

  /** The JVM's own way to start a child closes every descriptor, so this uses the C library's. */
  @Test
  void f24AChildInheritsNoDescriptor() throws IOException {
    List<String> before = inherited();
    try (Backend backend = RealBackends.open(BackendKind.HOST)) {
      UniqueId job = backend.newId();
      try (PendingJoin other = backend.startJoin(job, 1, 2, Options.defaults());
          Communicator first = backend.join(job, 0, 2, Options.defaults());
          Communicator second = other.await()) {
        assertThat(first.size()).isEqualTo(second.size());
        assertThat(inherited()).isEqualTo(before);

        int careless = StagingLibc.call("eventfd", 0, 0);
        List<String> seen = inherited();
        StagingLibc.call("close", careless);
        assertThat(seen).hasSize(before.size() + 1);
      }
    }
  }

  private List<String> inherited() throws IOException {
    Path list = folder.resolve("descriptors");
    try (Arena arena = Arena.ofConfined()) {
      StagingLibc.call("system", arena.allocateFrom("readlink /proc/self/fd/* > '" + list + "'"));
    }
    return Files.readAllLines(list).stream()
        .filter(target -> target.matches("socket:.*|anon_inode:.*|/memfd:.*|/dev/shm/.*"))
        .toList();
  }

  private static List<Path> names(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.toList();
    }
  }

  private Invocation join(String... flags) {
    Stream<String> call = Stream.of("join", "--json", "--backend", "host", "--id", id);
    return muster(Stream.concat(call, Stream.of(flags)).toArray(String[]::new));
  }

  private Launched rank(int rank, String... flags) throws IOException {
    Stream<String> call =
        Stream.of("join --json --backend host --ranks 2 --seconds 120 --rank".split(" ", -1));
    return Launched.muster(
        folder,
        Map.of("MUSTER_ID", id, "NCCL_DEBUG", "INFO"),
        Stream.of(call, Stream.of(Integer.toString(rank)), Stream.of(flags))
            .flatMap(words -> words)
            .toArray(String[]::new));
  }
}
