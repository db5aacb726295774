package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.NvmlError;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/** A stand-in library. */
public enum StandInLibrary {
  DRIVER("libcuda.so.1", "driver.txt", 0),
  NVML("libnvidia-ml.so.1", "nvml.txt", 0),
  RUNTIME_13("libcudart.so.13", "runtime.txt", 13000),
  RUNTIME_12("libcudart.so.12", "runtime.txt", 12090),
  RUNTIME_11("libcudart.so.11.0", "runtime.txt", 11080);

  /** A name that a library exports, and the CUDA version that brought it, if that matters. */
  public record Export(String name, int since) {}

  private static final Map<String, List<Export>> EXPORTS = new ConcurrentHashMap<>();

  private final String file;
  private final String list;
  private final int version;

  StandInLibrary(String file, String list, int version) {
    this.file = file;
    this.list = list;
    this.version = version;
  }

  /** The library that has a function of this name; of the runtimes, the newest. */
  public static StandInLibrary of(String function) {
    return function.startsWith("nvml") ? NVML : function.matches("_*cuda.*") ? RUNTIME_13 : DRIVER;
  }

  /** Its file's name, which is also its soname. */
  public String file() {
    return file;
  }

  public boolean isRuntime() {
    return version != 0;
  }

  /** A runtime's version, such as 12090 for 12.9. */
  int version() {
    return version;
  }

  /** A runtime's major version. */
  public int major() {
    return version / 1000;
  }

  /** What a call gives when there is no machine: no device, or no driver loaded. */
  public int unreachable() {
    return this == NVML ? NvmlError.DRIVER_NOT_LOADED.code() : CudaError.NO_DEVICE.code();
  }

  /** Every name that it exports. */
  public List<Export> exports() {
    return EXPORTS.computeIfAbsent(list, StandInLibrary::readExports);
  }

  private static List<Export> readExports(String list) {
    List<Export> exports = new ArrayList<>();
    for (String[] line : lines(list)) {
      for (String word : line) {
        String[] parts = word.split(":", -1);
        exports.add(new Export(parts[0], parts.length == 1 ? 0 : Integer.parseInt(parts[1])));
      }
    }
    return List.copyOf(exports);
  }

  /** The words of each line of a resource, but for its comments. */
  static List<String[]> lines(String resource) {
    try (InputStream in =
        Objects.requireNonNull(StandInLibrary.class.getResourceAsStream(resource))) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8)
          .lines()
          .filter(line -> !line.startsWith("#"))
          .map(line -> line.split(" ", -1))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
