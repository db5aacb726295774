package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * The scripts, in a small checkout whose JDK prints its arguments and whose Maven counts builds.
 */
@DisabledOnOs(value = OS.WINDOWS, disabledReason = "the scripts need a POSIX shell")
class LauncherTest {
  private static final String JAVA =
      """
      for word; do
        case $word in -XX:AOTCacheOutput=*) : >"${word#*=}" ;; esac
        echo "$word"
      done
      echo "pid $$"
      """;
  private static final String MAVEN =
      """
      echo building | tee -a "$BUILDS"
      mkdir -p cli/target/lib
      cp spec/src/main/Source cli/target/lib/spec.jar
      : >cli/target/muster-cli-1.jar
      """;

  @TempDir Path folder;
  private Path checkout;
  private Path link;

  @BeforeEach
  void layOut() throws IOException {
    checkout = folder.resolve("a checkout");
    for (String script :
        List.of("muster", "ci/toolchain.sh", "ci/assemble", "cli/src/main/sh/muster")) {
      write(checkout.resolve(script), Files.readString(Path.of("..", script)));
    }
    for (String file : List.of(".mvn/jvm.config", "spec/pom.xml", "spec/src/main/Source")) {
      write(checkout.resolve(file), "");
    }
    write(checkout.resolve("pom.xml"), "<module>spec</module>\n");
    write(folder.resolve("jdk/release"), "JAVA_VERSION=\"25.0.1\"\n");
    write(folder.resolve("jdk/bin/javac"), "");
    write(folder.resolve("jdk/bin/java"), "#!/bin/sh\n" + JAVA);
    write(folder.resolve("path/mvn"), "#!/bin/sh\n" + MAVEN);
    link = Files.createSymbolicLink(folder.resolve("link"), checkout.resolve("muster"));
  }

  @Test
  void buildsOnceForManyAndAgainAfterAChange() throws Exception {
    List<Launched> ranks = List.of(start(link), start(link), start(link));
    for (Launched rank : ranks) {
      Invocation call = rank.finish();
      assertThat(call.status()).as(call.err()).isZero();
      assertThat(call.out())
          .doesNotContain("building")
          .endsWith("dev.muster.cli.Main\ntwo words\n*\npid " + rank.process().pid() + "\n");
    }
    long builds = builds();
    start(link).finish();
    assertThat(builds()).isEqualTo(builds);

    Files.writeString(checkout.resolve("spec/src/main/Source"), "changed");
    start(link).finish();
    assertThat(builds()).isEqualTo(builds + 1);
  }

  @Test
  void theCacheIsNotUsedWithOtherJars() throws Exception {
    String cache =
        start(link)
            .finish()
            .out()
            .lines()
            .filter(word -> word.startsWith("-XX:AOTCache="))
            .findAny()
            .orElseThrow();
    Path lib = Path.of(cache.substring(cache.indexOf('=') + 1)).getParent();
    Files.writeString(lib.resolve("spec.jar"), "patched");
    assertThat(start(link).finish().out())
        .contains("dev.muster.cli.Main")
        .doesNotContain("AOTCache");
  }

  @Test
  void aFailedBuildLeavesNothingToRun() throws Exception {
    write(folder.resolve("path/mvn"), "#!/bin/sh\necho it does not compile; exit 1");
    for (int attempt = 0; attempt < 2; attempt++) {
      Invocation call = start(link).finish();
      assertThat(call.status()).isEqualTo(2);
      assertThat(call.out()).isEmpty();
      assertThat(call.err()).contains("it does not compile");
    }
  }

  private Launched start(Path script) throws IOException {
    return Launched.start(
        folder,
        Map.of(
            "JAVA_HOME",
            folder.resolve("jdk").toString(),
            "PATH",
            folder.resolve("path") + ":" + System.getenv("PATH"),
            "MUSTER_AOT",
            "1",
            "MUSTER_NO_INSTALL",
            "1",
            "BUILDS",
            folder.resolve("builds").toString()),
        List.of(script.toString(), "two words", "*"));
  }

  private long builds() throws IOException {
    return Files.readAllLines(folder.resolve("builds")).size();
  }

  private static void write(Path file, String text) throws IOException {
    Files.createDirectories(file.getParent());
    Files.writeString(file, text);
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
  }
}
