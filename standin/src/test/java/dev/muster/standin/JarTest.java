package dev.muster.standin;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The module as a user's test gets it: one jar, from which the libraries have to be unpacked. */
@EnabledOnOs(OS.LINUX)
class JarTest {
  static final class User {
    public static void main(String[] args) {
      System.out.println(Program.of(args).run().requireOk().calls() > 0);
    }
  }

  @Test
  void itUnpacksItsLibrariesEvenToAFolderWithASpace(@TempDir Path folder) {
    String jar = folder.resolve("standin.jar").toString();
    assertThat(
            ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(System.out, System.err, "cf", jar, "-C", "target/classes", "."))
        .isZero();
    Path cache = folder.resolve("my cache");
    List<String> command =
        List.of(
            "env",
            "XDG_CACHE_HOME=" + cache,
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            jar + ":" + System.getProperty("java.class.path"),
            User.class.getName(),
            Programs.c("careless").launch().command().getFirst());
    assertThat(Programs.run(command, "")).isEqualTo("0\ntrue\n");
    assertThat(cache).isDirectoryRecursivelyContaining("glob:**/libcuda.so.1");
  }
}
