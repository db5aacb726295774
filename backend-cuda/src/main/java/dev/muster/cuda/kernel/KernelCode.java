package dev.muster.cuda.kernel;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;

/** The step kernel as it ships: machine code for each architecture, and PTX for any other. */
public final class KernelCode {
  private KernelCode() {}

  /** The PTX, in ASCII. */
  public static byte[] ptx() {
    return resource("steps.ptx")
        .orElseThrow(() -> new IllegalStateException("steps.ptx is missing from the jar"));
  }

  /** The machine code that runs on every GPU of a major compute capability, if there is any. */
  public static Optional<byte[]> cubin(int major) {
    return resource("steps-sm_" + major + "0.cubin");
  }

  private static Optional<byte[]> resource(String name) {
    try (InputStream in = KernelCode.class.getResourceAsStream(name)) {
      return in == null ? Optional.empty() : Optional.of(in.readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
