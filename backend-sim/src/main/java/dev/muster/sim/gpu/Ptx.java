package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.sim.machine.Gpu;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the directives of PTX that decide whether it loads and how its kernels are called. */
final class Ptx {
  private static final Pattern COMMENT = Pattern.compile("//[^\\n]*|/\\*.*?\\*/", Pattern.DOTALL);
  private static final Pattern VERSION = Pattern.compile("\\.version\\s+(\\d{1,2})\\.(\\d)");
  private static final Pattern TARGET = Pattern.compile("\\.target\\s+sm_(\\d{1,4})(a?)");
  private static final Pattern ENTRY =
      Pattern.compile("\\.entry\\s+([\\w$%]+)\\s*(?:\\(([^)]*)\\))?");
  private static final Pattern PARAMETER =
      Pattern.compile("\\.param\\b[^,]*?\\.[bsuf](\\d+)\\b[^,\\[]*(?:\\[(\\d+)])?");

  private Ptx() {}

  static CodeImage read(String source, Gpu gpu, int driverVersion) throws CodeImage.Refused {
    String ptx = COMMENT.matcher(source).replaceAll(" ");
    Matcher version = VERSION.matcher(ptx);
    if (version.find()) {
      requireVersion(
          Integer.parseInt(version.group(1)), Integer.parseInt(version.group(2)), driverVersion);
    }
    Matcher target = TARGET.matcher(ptx);
    if (target.find()) {
      var wanted =
          new CodeImage.Target(Integer.parseInt(target.group(1)), !target.group(2).isEmpty());
      if (!wanted.runsOn(gpu, true)) {
        throw CodeImage.wrongGpu(CudaError.INVALID_PTX, wanted, gpu);
      }
    }
    Map<String, Optional<List<Integer>>> kernels = new TreeMap<>();
    for (MatchResult entry : ENTRY.matcher(ptx).results().toList()) {
      kernels.put(entry.group(1), Optional.ofNullable(entry.group(2)).map(Ptx::sizes));
    }
    boolean whole = ptx.chars().map(c -> c == '{' ? 1 : c == '}' ? -1 : 0).sum() == 0;
    if (!whole || kernels.isEmpty()) {
      throw new CodeImage.Refused(
          ptx.contains(".version") ? CudaError.INVALID_PTX : CudaError.INVALID_IMAGE,
          "it has no whole kernel");
    }
    return new CodeImage(kernels, false);
  }

  static void requireVersion(int major, int minor, int driverVersion) throws CodeImage.Refused {
    // PTX 7.0 came with CUDA 11.0, and the two have gone up together since.
    if (1000 * (major + 4) + 10 * minor > driverVersion) {
      throw new CodeImage.Refused(
          CudaError.UNSUPPORTED_PTX_VERSION,
          "PTX %d.%d is newer than the driver".formatted(major, minor));
    }
  }

  private static List<Integer> sizes(String parameters) {
    return PARAMETER
        .matcher(parameters)
        .results()
        .map(
            found ->
                Integer.parseInt(found.group(1))
                    / Byte.SIZE
                    * (found.group(2) == null ? 1 : Integer.parseInt(found.group(2))))
        .toList();
  }
}
