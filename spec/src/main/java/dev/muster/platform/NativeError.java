package dev.muster.platform;

import java.util.List;
import java.util.Optional;

/** An error number of the driver, NVML, the system or a plugin, with its name. */
public sealed interface NativeError permits CudaError, NvmlError, Errno, NetError {
  /** The libraries that number their errors, each in its own way. */
  enum Source {
    /** libcuda. */
    CUDA,
    /** libnvidia-ml. */
    NVML,
    /** libc. */
    OS,
    /** A network plugin. */
    NET
  }

  /** Whose number this is. */
  Source source();

  /** The number. */
  int code();

  /** The name in the library's header, such as {@code CUDA_ERROR_OUT_OF_MEMORY}. */
  String symbol();

  /** Every error of a library that Muster has a name for. */
  static List<NativeError> all(Source source) {
    return List.of(
        switch (source) {
          case CUDA -> CudaError.values();
          case NVML -> NvmlError.values();
          case NET -> NetError.values();
          case OS -> Errno.values();
        });
  }

  /** The error with this number, if it is one that Muster has a name for. */
  static Optional<NativeError> of(Source source, int code) {
    return all(source).stream().filter(error -> error.code() == code).findFirst();
  }
}
