package dev.muster.ci;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.UniqueId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.startupcheck.OneShotStartupCheckStrategy;
import org.testcontainers.lifecycle.Startables;
import org.testcontainers.utility.DockerImageName;

/**
 * Runs the packaged command on GPUs in NVIDIA's image, or on CPUs in the image that {@code
 * -Dmuster.image} names. Once it has been asked for, a machine that lacks Docker or GPUs fails it.
 */
@EnabledIfSystemProperty(
    named = "muster.archive",
    matches = ".+",
    disabledReason = "needs a Docker engine and -Dmuster.archive=PATH from ci/package")
class ContainersTest {
  private static final int RANKS = 3;
  private static final Duration LIMIT = Duration.ofMinutes(Integer.getInteger("muster.minutes", 6));
  private static final int TRIES = Integer.getInteger("muster.tries", 5);

  @TempDir static Path unpacked;

  @BeforeAll
  static void unpack() throws IOException, InterruptedException {
    String archive = System.getProperty("muster.archive");
    Process tar =
        new ProcessBuilder(
                "tar", "-xJf", archive, "--strip-components=1", "-C", unpacked.toString())
            .start();
    assertThat(tar.waitFor(LIMIT) && tar.exitValue() == 0).as("unpacking %s", archive).isTrue();
  }

  @Test
  void theSuitePassesWithDockersSmallShm() throws IOException {
    Path reports = Files.createDirectories(Path.of("target", "container-reports").toAbsolutePath());

    try (GenericContainer<?> container = container(Request.conform(target(), reports, TRIES))) {
      container.start();
    }

    assertThat(reports.resolve(Request.REPORT))
        .content()
        .contains("muster.conform." + target().backend(), "failures=\"0\"");
  }

  @Test
  void aJobRunsWithAContainerForEachRank(@TempDir Path shared) {
    byte[] secret = new byte[UniqueId.SECRET_BYTES];
    new SecureRandom().nextBytes(secret);
    List<GenericContainer<?>> ranks = new ArrayList<>();
    for (int rank = 0; rank < RANKS; rank++) {
      ranks.add(
          container(Request.rank(target(), shared, UniqueId.withSecret(secret), rank, RANKS)));
    }

    try {
      Startables.deepStart(ranks).join();
      assertThat(ranks).allSatisfy(rank -> assertThat(rank.getLogs()).contains("\"ok\":true"));
    } finally {
      ranks.forEach(GenericContainer::close);
    }

    assertThat(shared).isEmptyDirectory();
  }

  private static Request.Target target() {
    String image = System.getProperty("muster.image", "");
    return image.isEmpty()
        ? Request.Target.onGpus(unpacked)
        : new Request.Target(image, false, unpacked);
  }

  /** Starting it waits for the command to end with status 0. */
  private static GenericContainer<?> container(Request request) {
    GenericContainer<?> container =
        new GenericContainer<>(DockerImageName.parse(request.target().image()));
    container.withCreateContainerCmdModifier(request::applyTo);
    container.withStartupCheckStrategy(new OneShotStartupCheckStrategy().withTimeout(LIMIT));
    container.withLogConsumer(frame -> System.err.print(frame.getUtf8String()));
    return container;
  }
}
