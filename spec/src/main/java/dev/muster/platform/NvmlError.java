package dev.muster.platform;

/** NVML's error numbers, named as in its header. */
public enum NvmlError implements NativeError {
  UNINITIALIZED(1),
  INVALID_ARGUMENT(2),
  NOT_SUPPORTED(3),
  NO_PERMISSION(4),
  NOT_FOUND(6),
  INSUFFICIENT_SIZE(7),
  DRIVER_NOT_LOADED(9),
  LIBRARY_NOT_FOUND(12),
  FUNCTION_NOT_FOUND(13),
  GPU_IS_LOST(15),
  RESET_REQUIRED(16),
  LIB_RM_VERSION_MISMATCH(18),
  UNKNOWN(999);

  private final int code;

  NvmlError(int code) {
    this.code = code;
  }

  @Override
  public Source source() {
    return Source.NVML;
  }

  @Override
  public int code() {
    return code;
  }

  @Override
  public String symbol() {
    return "NVML_ERROR_" + name();
  }
}
