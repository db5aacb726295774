package dev.muster.cuda.ffi;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * The one shape through which every native function is called, since linking a shape costs
 * milliseconds.
 *
 * <p>On both processors an integer or pointer takes one register or one stack slot whatever its
 * width, and the caller clears the stack. So a function reads the low bits of the arguments that it
 * has, and never sees the rest.
 */
final class Downcall {
  /** Six in registers and a 64-byte struct on the stack, as x86-64 passes an IPC handle. */
  static final int ARGUMENTS = 14;

  private static final MethodHandle SHAPE = link();

  private Downcall() {}

  /** Calls a function and leaves {@code errno} in {@code state}. */
  static long invoke(MemorySegment function, MemorySegment state, long[] a) {
    try {
      return (long)
          SHAPE.invokeExact(
              function, state, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
              a[11], a[12], a[13]);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
  }

  @SuppressWarnings("restricted")
  private static MethodHandle link() {
    MemoryLayout[] arguments = new MemoryLayout[ARGUMENTS];
    Arrays.fill(arguments, ValueLayout.JAVA_LONG);
    // Variadic for open and fcntl. On Linux that only sets a register that other functions ignore.
    return Linker.nativeLinker()
        .downcallHandle(
            FunctionDescriptor.of(ValueLayout.JAVA_LONG, arguments),
            Linker.Option.captureCallState("errno"),
            Linker.Option.firstVariadicArg(2));
  }
}
