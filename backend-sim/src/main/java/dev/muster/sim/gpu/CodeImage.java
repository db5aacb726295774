package dev.muster.sim.gpu;

import dev.muster.platform.CudaError;
import dev.muster.sim.machine.Gpu;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The kernels of some PTX, a cubin or a fatbin. No instruction is read: only what a GPU must be to
 * run them, their names, and the sizes of their parameters.
 *
 * @param kernels the sizes of each kernel's parameters, where the image gives them
 * @param isOpaque whether the code is compressed, so that any name may be a kernel's
 */
record CodeImage(Map<String, Optional<List<Integer>>> kernels, boolean isOpaque) {
  /** The driver would not load an image. */
  static final class Refused extends Exception {
    private static final long serialVersionUID = 1;

    final CudaError error;

    Refused(CudaError error, String why) {
      super(why, null, false, false);
      this.error = error;
    }
  }

  /** What code was built for. {@code exact} code, such as {@code sm_90a}, runs on nothing else. */
  record Target(int architecture, boolean exact) {
    /** PTX is compiled for any later GPU, and machine code runs only within its major version. */
    boolean runsOn(Gpu gpu, boolean isPtx) {
      int own = architectureOf(gpu);
      return exact
          ? architecture == own
          : architecture <= own && (isPtx || architecture / 10 == own / 10);
    }

    @Override
    public String toString() {
      return "sm_" + architecture + (exact ? "a" : "");
    }
  }

  static CodeImage read(byte[] image, Gpu gpu, int driverVersion) throws Refused {
    ByteBuffer bytes = ByteBuffer.wrap(image).order(ByteOrder.LITTLE_ENDIAN);
    try {
      if (Binaries.isFatbin(bytes)) {
        return Binaries.readFatbin(bytes, gpu, driverVersion);
      } else if (Binaries.isCubin(bytes)) {
        return Binaries.readCubin(bytes, gpu);
      }
      return Ptx.read(new String(image, StandardCharsets.ISO_8859_1), gpu, driverVersion);
    } catch (IndexOutOfBoundsException | ArithmeticException | NumberFormatException _) {
      throw new Refused(CudaError.INVALID_IMAGE, "the image is damaged or cut short");
    }
  }

  static Refused wrongGpu(CudaError error, Object targets, Gpu gpu) {
    return new Refused(
        error, "the code is for %s, but this GPU is sm_%d".formatted(targets, architectureOf(gpu)));
  }

  private static int architectureOf(Gpu gpu) {
    return 10 * gpu.computeMajor() + gpu.computeMinor();
  }
}
