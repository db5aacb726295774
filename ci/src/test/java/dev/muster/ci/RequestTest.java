package dev.muster.ci;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.dockerjava.api.command.CreateContainerCmd;
import com.github.dockerjava.api.model.HostConfig;
import dev.muster.UniqueId;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.testcontainers.shaded.com.github.dockerjava.core.command.CreateContainerCmdImpl;

/** Looks at the requests without sending them, so it needs no Docker. */
class RequestTest {
  private static final Request.Target GPUS = Request.Target.onGpus(Path.of("/build/muster"));
  private static final Path SHARED = Path.of("/build/shared");

  @Test
  void asksForEveryGpuAndLeavesTheRestAtDockersDefaults() {
    HostConfig host = filledIn(Request.conform(GPUS, SHARED, 5)).getHostConfig();

    assertThat(host.getDeviceRequests())
        .singleElement()
        .satisfies(
            gpus -> {
              assertThat(gpus.getCount()).isEqualTo(-1);
              assertThat(gpus.getCapabilities().getFirst()).contains("gpu", "compute", "utility");
            });
    assertThat(
            Arrays.asList(
                host.getShmSize(),
                host.getIpcMode(),
                host.getPidMode(),
                host.getPrivileged(),
                host.getCapAdd()))
        .containsOnlyNulls();
  }

  @Test
  void runsTheArchiveAndKeepsItsReport() {
    CreateContainerCmd create = filledIn(Request.conform(GPUS, SHARED, 5));

    assertThat(create.getHostConfig().getBinds())
        .extracting(Object::toString)
        .containsExactly("/build/muster:/opt/muster:ro", "/build/shared:/run/muster:rw");
    assertThat(create.getEntrypoint()).containsExactly("/opt/muster/bin/muster");
    assertThat(create.getCmd())
        .startsWith("conform", "--backend", "cuda")
        .containsSequence("--junit-xml", "/run/muster/conform.xml");
  }

  @Test
  void ranksShareAnIdAndADirectoryButNoNetwork() {
    UniqueId id = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);

    CreateContainerCmd create = filledIn(Request.rank(GPUS, SHARED, id, 2, 3));

    assertThat(create.getCmd())
        .containsSequence("--rank", "2", "--ranks", "3")
        .doesNotContain(id.text());
    assertThat(create.getEnv())
        .containsExactly("MUSTER_ID=" + id.text(), "MUSTER_SOCKET_DIR=/run/muster");
    assertThat(create.getHostConfig().getNetworkMode()).isEqualTo("none");
  }

  private static CreateContainerCmd filledIn(Request request) {
    CreateContainerCmd create =
        new CreateContainerCmdImpl(
            _ -> {
              throw new AssertionError("the request was sent");
            },
            null,
            request.target().image());
    request.applyTo(create);
    return create;
  }
}
