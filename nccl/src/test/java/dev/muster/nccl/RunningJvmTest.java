package dev.muster.nccl;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** In a Java program, the library uses the JVM that is there. */
class RunningJvmTest {
  /** Asks the loader for NCCL by its usual name, as bindings do, and leaves a communicator open. */
  static final class Client {
    @SuppressWarnings("restricted")
    public static void main(String[] args) throws Throwable {
      if (args[0].equals("jar")) {
        MusterNccl.load();
      }
      SymbolLookup nccl = SymbolLookup.libraryLookup("libnccl.so.2", Arena.global());
      MemorySegment comms = Arena.global().allocate(ADDRESS, 2);
      int result =
          (int)
              Linker.nativeLinker()
                  .downcallHandle(
                      nccl.findOrThrow("ncclCommInitAll"),
                      FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT, ADDRESS))
                  .invokeExact(comms, 2, MemorySegment.NULL);
      boolean here =
          Thread.getAllStackTraces().keySet().stream()
              .anyMatch(t -> t.getName().startsWith("muster"));
      System.out.print(result + " " + here);
      System.exit(42);
    }
  }

  private static Program java(String classPath, String how) {
    return new Program(
        Program.JAVA_HOME + "/bin/java",
        "--enable-native-access=ALL-UNNAMED",
        "-cp",
        classPath + File.pathSeparator + Installation.placeOf(Client.class),
        Client.class.getName(),
        how);
  }

  @Test
  void theJarIsEnough(@TempDir Path folder) {
    String jar = folder.resolve("muster-nccl.jar").toString();
    String classes = Installation.placeOf(Installation.class).toString();
    assertThat(
            ToolProvider.findFirst("jar")
                .orElseThrow()
                .run(System.out, System.err, "cf", jar, "-C", classes, "dev"))
        .isZero();

    Program.Outcome outcome =
        java(Installation.classPath().replace(classes, jar), "jar")
            .with("LD_LIBRARY_PATH", "")
            .with("MUSTER_CLASS_PATH", "")
            .with("XDG_CACHE_HOME", folder.toString())
            .run();

    assertThat(outcome).isEqualTo(new Program.Outcome(42, "0 true", ""));
  }

  @Test
  void soIsTheLibraryPath() {
    assertThat(java("none", "path").run()).isEqualTo(new Program.Outcome(42, "0 true", ""));
  }
}
