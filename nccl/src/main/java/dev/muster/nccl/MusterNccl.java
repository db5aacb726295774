package dev.muster.nccl;

import dev.muster.Internal;
import dev.muster.MusterException;
import dev.muster.Result;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** Makes Muster the NCCL of a Java program that calls NCCL through C, as JavaCPP's preset does. */
public final class MusterNccl {
  /** The library's file name, which is also the name by which the loader knows it. */
  @Internal public static final String FILE = "libnccl.so.2";

  private static boolean loaded;

  private MusterNccl() {}

  /**
   * Loads the library that this jar holds, so that whatever asks for {@code libnccl.so.2} later
   * gets it. Call it before anything loads NVIDIA's. A second call does nothing.
   *
   * @throws MusterException {@code SYSTEM_ERROR} if it cannot be loaded on this machine
   */
  @SuppressWarnings("restricted")
  public static synchronized void load() {
    if (loaded) {
      return;
    }
    try {
      Path folder = Files.createTempDirectory("muster-nccl");
      try {
        System.load(copyTo(folder).toString());
      } finally {
        Files.deleteIfExists(folder.resolve(FILE));
        Files.delete(folder);
      }
    } catch (IOException | UnsatisfiedLinkError e) {
      throw failure(
          e.toString(),
          "Build Muster on this kind of machine, and set java.io.tmpdir to a folder whose files can be run.");
    }
    loaded = true;
  }

  /** Writes the library into a folder, and gives the file. */
  @Internal
  public static Path copyTo(Path folder) throws IOException {
    try (InputStream library = MusterNccl.class.getResourceAsStream(FILE)) {
      if (library == null) {
        throw failure("this build has none", "Build Muster on Linux, with gcc installed.");
      }
      Path file = folder.resolve(FILE).toAbsolutePath();
      Files.copy(library, file);
      return file;
    }
  }

  private static MusterException failure(String detail, String remedy) {
    return new MusterException(Result.SYSTEM_ERROR, "loading " + FILE, detail, remedy);
  }
}
