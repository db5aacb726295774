package dev.muster.nccl;

import dev.muster.Backend;
import dev.muster.Internal;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.Backends;
import dev.muster.cuda.CudaBackend;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** Where the library's file is, and the variables that make a program use it. */
@Internal
public final class Installation {
  private static final String FILE = "libnccl.so.2";
  private static final String RESOURCE =
      "dev/muster/nccl/linux-" + System.getProperty("os.arch") + "/" + FILE;

  private Installation() {}

  /** The file: among the classes, beside the jar as in the archive, or else unpacked from it. */
  public static Path library() {
    Path code = placeOf(Installation.class);
    Path near = Files.isDirectory(code) ? code.resolve(RESOURCE) : inArchive();
    return Files.exists(near) ? near : unpack();
  }

  /**
   * Puts the library first on a program's paths. It is also preloaded, since many programs carry a
   * path to NVIDIA's, and since only so does it see every signal handler that they install.
   */
  public static void addTo(Map<String, String> variables) {
    Path library = library();
    String folder = String.valueOf(library.getParent());
    prepend(variables, "LD_LIBRARY_PATH", folder);
    prepend(variables, "LIBRARY_PATH", folder);
    // LD_PRELOAD cannot hold a space, and finds a bare name on the path.
    prepend(variables, "LD_PRELOAD", library.toString().contains(" ") ? FILE : library.toString());
    prepend(variables, "ASAN_OPTIONS", "verify_asan_link_order=0");
    variables.put("MUSTER_JAVA_HOME", System.getProperty("java.home"));
    if (!library.equals(inArchive())) {
      variables.put("MUSTER_CLASS_PATH", classPath());
    }
  }

  static String classPath() {
    return Stream.of(Backend.class, Backends.class, CudaBackend.class, Installation.class)
        .map(member -> placeOf(member).toString())
        .collect(Collectors.joining(File.pathSeparator));
  }

  /**
   * A class's jar or folder. Its code source will not do: a start-up cache that has moved has none.
   */
  public static Path placeOf(Class<?> member) {
    String name = member.getName().replace('.', '/') + ".class";
    String url = String.valueOf(member.getResource("/" + name));
    return Path.of(
        URI.create(url.substring(0, url.length() - name.length()).replaceAll("^jar:|!/$", "")));
  }

  static MusterException failure(String detail, String remedy) {
    return new MusterException(Result.SYSTEM_ERROR, "loading " + FILE, detail, remedy);
  }

  private static Path inArchive() {
    return placeOf(Installation.class).resolveSibling("nccl").resolve(FILE);
  }

  private static void prepend(Map<String, String> variables, String name, String ours) {
    variables.merge(name, ours, (theirs, _) -> theirs.isEmpty() ? ours : ours + ":" + theirs);
  }

  private static Path unpack() {
    try (InputStream in = Installation.class.getResourceAsStream("/" + RESOURCE)) {
      if (in == null) {
        throw failure(
            "this build has none for this machine", "Build Muster on Linux, with gcc installed.");
      }
      byte[] bytes = in.readAllBytes();
      CRC32 sum = new CRC32();
      sum.update(bytes);
      String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
      Path folder =
          Path.of(
                  System.getenv().getOrDefault("XDG_CACHE_HOME", home + "/.cache"),
                  "muster",
                  "nccl-" + Long.toHexString(sum.getValue()))
              .toAbsolutePath();
      Path file = folder.resolve(FILE);
      if (!Files.exists(file)) {
        Path draft = Files.createTempFile(Files.createDirectories(folder), FILE, "");
        Files.move(Files.write(draft, bytes), file, StandardCopyOption.ATOMIC_MOVE);
      }
      return file;
    } catch (IOException e) {
      throw failure(
          "it cannot be unpacked: " + e, "Set XDG_CACHE_HOME to a folder that you can write.");
    }
  }
}
