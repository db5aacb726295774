package dev.muster.platform;

/** What a network plugin's functions return when they fail: NCCL 2's result codes. */
public enum NetError implements NativeError {
  UNHANDLED_CUDA_ERROR(1, "ncclUnhandledCudaError"),
  SYSTEM_ERROR(2, "ncclSystemError"),
  INTERNAL_ERROR(3, "ncclInternalError"),
  INVALID_ARGUMENT(4, "ncclInvalidArgument"),
  INVALID_USAGE(5, "ncclInvalidUsage"),
  REMOTE_ERROR(6, "ncclRemoteError");

  private final int code;
  private final String symbol;

  NetError(int code, String symbol) {
    this.code = code;
    this.symbol = symbol;
  }

  @Override
  public Source source() {
    return Source.NET;
  }

  @Override
  public int code() {
    return code;
  }

  @Override
  public String symbol() {
    return symbol;
  }
}
