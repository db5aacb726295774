package dev.muster;

import java.util.Arrays;
import java.util.Optional;

/** How a call ended: NCCL 1.x's fifteen codes, in their order, and three more. */
public enum Result {
  /** All is well. */
  SUCCESS(0, 0, "no error"),
  /** A driver call failed. */
  UNHANDLED_CUDA_ERROR(1, 1, "a CUDA call failed"),
  /** The system refused something, or the driver is unusable. */
  SYSTEM_ERROR(2, 2, "a system call failed, or the driver is unusable"),
  /** Muster has a bug. */
  INTERNAL_ERROR(3, 3, "internal error"),
  /** An address is not memory that the rank's device can reach, or the range overruns it. */
  INVALID_DEVICE_POINTER(4, 4, "invalid device pointer"),
  /** A rank is not between 0 and the rank count less one. */
  INVALID_RANK(5, 4, "invalid rank"),
  /** A rank count is below 1 or above the limit. */
  UNSUPPORTED_DEVICE_COUNT(6, 4, "unsupported number of ranks"),
  /** NCCL's code for a missing device. Muster gives {@link #INVALID_DEVICE_INDEX} instead. */
  DEVICE_NOT_FOUND(7, 4, "device not found"),
  /** There is no such device, or it cannot be used. */
  INVALID_DEVICE_INDEX(8, 4, "invalid device index"),
  /** NCCL's code for unloaded NVML functions. Muster carries on without NVML instead. */
  LIB_WRAPPER_NOT_SET(9, 2, "a library was not loaded"),
  /** Device memory could not be allocated. */
  CUDA_MALLOC_FAILED(10, 1, "device memory could not be allocated"),
  /** Ranks disagree, or two claim one rank. */
  RANK_MISMATCH(11, 5, "the ranks disagree"),
  /** An argument is wrong. */
  INVALID_ARGUMENT(12, 4, "invalid argument"),
  /** The data type is wrong. */
  INVALID_TYPE(13, 4, "invalid data type"),
  /** The reduction is wrong. */
  INVALID_OPERATION(14, 4, "invalid reduction"),
  /** The call is not allowed now: after close, an abort or an interrupt, say. */
  INVALID_USAGE(15, 5, "invalid usage"),
  /** Another rank failed, died or left. */
  REMOTE_ERROR(16, 6, "another rank failed"),
  /** A rank did not come in time. */
  TIMEOUT(17, 8, "timed out");

  private final int code;
  private final int nccl2Code;
  private final String text;

  Result(int code, int nccl2Code, String text) {
    this.code = code;
    this.nccl2Code = nccl2Code;
    this.text = text;
  }

  /** The number: up to 14, NCCL 1.x's. */
  public int code() {
    return code;
  }

  /** The number of the nearest NCCL 2 result. */
  public int nccl2Code() {
    return nccl2Code;
  }

  /** A few words for a person. */
  public String text() {
    return text;
  }

  /** The result with this {@link #code}, if there is one. */
  public static Optional<Result> of(int code) {
    return Arrays.stream(values()).filter(result -> result.code == code).findFirst();
  }

  /** The text for any number, known or not. */
  public static String textOf(int code) {
    return of(code).map(Result::text).orElse("unknown result code " + code);
  }
}
