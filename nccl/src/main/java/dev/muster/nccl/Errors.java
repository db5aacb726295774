package dev.muster.nccl;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** NCCL's result codes, and the process's last error. */
final class Errors {
  static final int SUCCESS = 0;
  static final int IN_PROGRESS = 7;

  private static final String STEP = "calling NCCL";

  /** Keeps the text that a thread was last given, until it asks again or ends. */
  private static final ThreadLocal<MemorySegment> LENT = new ThreadLocal<>();

  private static volatile String last = "";

  private Errors() {}

  static MusterException argument(String detail, String remedy) {
    return new MusterException(Result.INVALID_ARGUMENT, STEP, detail, remedy);
  }

  static MusterException usage(String detail, String remedy) {
    return new MusterException(Result.INVALID_USAGE, STEP, detail, remedy);
  }

  /** Makes this the last error, and gives its code. */
  static int record(MusterException error) {
    last = String.valueOf(error.getMessage());
    // NCCL 2.28 has no code for a time-out, and programs print nothing useful for an unknown one.
    return (error.code() == Result.TIMEOUT ? Result.REMOTE_ERROR : error.code()).nccl2Code();
  }

  static String last() {
    return last;
  }

  /** The address of a C string. */
  static long lend(String text) {
    LENT.set(Arena.ofAuto().allocateFrom(text));
    return LENT.get().address();
  }

  /** Whatever was thrown, as one of Muster's failures. */
  static MusterException of(Throwable thrown) {
    if (thrown instanceof MusterException error) {
      return error;
    } else if (thrown instanceof PlatformException error) {
      return new MusterException(
          error.source() == NativeError.Source.CUDA
              ? Result.UNHANDLED_CUDA_ERROR
              : Result.SYSTEM_ERROR,
          STEP,
          String.valueOf(error.getMessage()),
          "Check the arguments, and run `muster doctor`.");
    } else if (thrown instanceof VirtualMachineError) {
      return new MusterException(
          Result.SYSTEM_ERROR,
          STEP,
          thrown.toString(),
          "Raise the limit on memory, on threads or on the caller's stack.");
    }
    StringWriter trace = new StringWriter();
    thrown.printStackTrace(new PrintWriter(trace));
    return new MusterException(
        Result.INTERNAL_ERROR, STEP, trace.toString().strip(), "Report this bug in Muster.");
  }
}
