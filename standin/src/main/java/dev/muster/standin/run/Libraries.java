package dev.muster.standin.run;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.standin.calls.StandInLibrary;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The folder of native files that a program is given, and the variables that make it use them. */
public final class Libraries {
  /** Where the files are among the classes. */
  public static final String RESOURCES =
      "dev/muster/standin/linux-" + System.getProperty("os.arch");

  /** The file that has the checksum of the sources. */
  public static final String STAMP = "stamp";

  public static final String SUPERVISOR = "muster-supervisor";
  public static final String CLIENT = "libmuster-standin.so";

  /** Those that programs also open, and link with, by a name without a version. */
  public static final List<StandInLibrary> UNVERSIONED =
      List.of(StandInLibrary.DRIVER, StandInLibrary.NVML, StandInLibrary.RUNTIME_13);

  private static @Nullable Path folder;

  private Libraries() {}

  public static String unversioned(StandInLibrary library) {
    return library.file().replaceFirst("\\.so\\..*", ".so");
  }

  /** The folder: among the classes, beside the jar as in the archive, or else unpacked from it. */
  public static synchronized Path folder() {
    if (folder == null) {
      try {
        // A class that comes from the JVM's start-up cache may not know its jar, but a resource
        // does.
        URL stamp = resource(STAMP);
        Path near =
            stamp.openConnection() instanceof JarURLConnection jar
                ? Path.of(jar.getJarFileURL().toURI()).resolveSibling("standin")
                : Path.of(stamp.toURI()).resolveSibling("");
        folder = (Files.isExecutable(near.resolve(SUPERVISOR)) ? near : unpack()).toRealPath();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      } catch (URISyntaxException e) {
        throw new IllegalStateException(e);
      }
    }
    return folder;
  }

  /**
   * Puts the stand-ins before all else on a program's path. The runtimes are also preloaded, since
   * many programs carry a path to NVIDIA's, which the loader would try first.
   */
  static void addTo(Map<String, String> variables) {
    Stream<String> runtimes =
        Stream.of(StandInLibrary.values())
            .filter(StandInLibrary::isRuntime)
            .map(StandInLibrary::file);
    // LD_PRELOAD cannot hold a space, and finds a bare name on the path.
    String prefix = folder().toString().contains(" ") ? "" : folder() + "/";
    String preloaded =
        Stream.concat(Stream.of(CLIENT), runtimes)
            .map(prefix::concat)
            .collect(Collectors.joining(":"));
    // The second lets a compiler link with them, where there is no toolkit.
    for (String path : List.of("LD_LIBRARY_PATH", "LIBRARY_PATH")) {
      variables.merge(path, folder().toString(), (theirs, ours) -> joined(ours, theirs));
    }
    variables.merge("LD_PRELOAD", preloaded, Libraries::joined);
    // AddressSanitizer otherwise refuses to start behind a preloaded library.
    variables.merge("ASAN_OPTIONS", "verify_asan_link_order=0", Libraries::joined);
  }

  private static String joined(String first, String second) {
    return first.isEmpty() || second.isEmpty() ? first + second : first + ":" + second;
  }

  private static Path unpack() throws IOException {
    String stamp = new String(read(STAMP), StandardCharsets.UTF_8);
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    Path cache =
        Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", home + "/.cache"), "muster");
    Path whole = cache.resolve("standin-" + System.getProperty("os.arch") + "-" + stamp);
    List<String> names = new ArrayList<>(List.of(CLIENT));
    Stream.of(StandInLibrary.values()).map(StandInLibrary::file).forEach(names::add);
    UNVERSIONED.stream().map(Libraries::unversioned).forEach(names::add);
    names.add(SUPERVISOR);
    for (String name : names) {
      if (!Files.exists(whole.resolve(name))) {
        Path draft = Files.createTempFile(Files.createDirectories(whole), name, "");
        Files.write(draft, read(name));
        Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rwxr-xr-x"));
        Files.move(draft, whole.resolve(name), StandardCopyOption.ATOMIC_MOVE);
      }
    }
    return whole;
  }

  private static byte[] read(String name) throws IOException {
    try (InputStream in = resource(name).openStream()) {
      return in.readAllBytes();
    }
  }

  private static URL resource(String name) {
    URL found = Libraries.class.getResource("/" + RESOURCES + "/" + name);
    if (found == null || !System.getProperty("os.name").equals("Linux")) {
      throw new MusterException(
          Result.SYSTEM_ERROR,
          "starting a program",
          "this build of Muster has no stand-in libraries for "
              + System.getProperty("os.name")
              + " on "
              + System.getProperty("os.arch"),
          "Build it on Linux, with gcc installed.");
    }
    return found;
  }
}
