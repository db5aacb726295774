package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Architecture;
import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.Plugin;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.Objects;
import java.util.regex.Pattern;

/**
 * The function through which plugins log: level, flags, file, line, and then as {@code printf}.
 *
 * <p>Java cannot be called variadically. But on both processors variadic arguments travel as others
 * do, so this takes every argument register and the first words of the stack, lays them out as a
 * {@code va_list}, and has the C library format them.
 */
final class VariadicLogger {
  private static final boolean X86 = Architecture.CURRENT == Architecture.X86_64;
  private static final int NAMED = 5;
  private static final int INTEGER_REGISTERS = X86 ? 6 : 8;
  private static final int VECTOR_REGISTERS = 8;
  private static final int VECTOR_BYTES = 16;
  private static final int STACK_WORDS = 32;
  private static final int LONGEST_MESSAGE = 2048;
  private static final int TRACE = 5;

  /** Conversions that store, or take an argument that is not in one word or out of turn. */
  private static final Pattern UNSUPPORTED = Pattern.compile("%[-+ #0-9.*hlqjzt']*[nL$]");

  private static final MemorySegment VSNPRINTF =
      Objects.requireNonNull(Loader.find(Loader.GLOBAL, "vsnprintf"));

  private VariadicLogger() {}

  /** The address of a function that lives as long as the process, as the plugin does. */
  @SuppressWarnings("restricted")
  static long leadingTo(Plugin.Logger logger) {
    int words = INTEGER_REGISTERS + STACK_WORDS;
    MemoryLayout[] arguments = new MemoryLayout[VECTOR_REGISTERS + words];
    Arrays.fill(arguments, ValueLayout.JAVA_LONG);
    Arrays.fill(arguments, 0, VECTOR_REGISTERS, ValueLayout.JAVA_DOUBLE);
    MethodHandle target;
    try {
      MethodType type =
          MethodType.methodType(void.class, Plugin.Logger.class, double[].class, long[].class);
      target = MethodHandles.lookup().findStatic(VariadicLogger.class, "log", type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the logger is in this class", e);
    }
    MethodHandle spread =
        target
            .bindTo(logger)
            .asCollector(1, long[].class, words)
            .asCollector(0, double[].class, VECTOR_REGISTERS);
    return Linker.nativeLinker()
        .upcallStub(spread, FunctionDescriptor.ofVoid(arguments), Arena.global())
        .address();
  }

  @SuppressWarnings({"unused", "EmptyCatch"}) // Found by name.
  private static void log(Plugin.Logger logger, double[] vectors, long[] words) {
    try {
      int level = (int) words[0];
      if (level != TRACE) {
        logger.log(level, FunctionTable.text(words[2]), (int) words[3], format(vectors, words));
      }
    } catch (Throwable _) {
      // Anything thrown back into C would end the JVM, and the log is where it would be told.
    }
  }

  private static String format(double[] vectors, long[] words) {
    String format = FunctionTable.text(words[NAMED - 1]);
    if (format.isEmpty()
        || format.chars().filter(c -> c == '%' || c == '*').count() > STACK_WORDS
        || UNSUPPORTED.matcher(format.replace("%%", "")).find()) {
      return format;
    }
    try (Frame frame = Frame.open(3L * format.length() + LONGEST_MESSAGE)) {
      long message = frame.struct(LONGEST_MESSAGE);
      long list = argumentList(frame, vectors, words);
      frame.withAll(message, LONGEST_MESSAGE, frame.string(format), list).call(VSNPRINTF);
      return frame.getString(message, LONGEST_MESSAGE).stripTrailing();
    }
  }

  private static long argumentList(Frame frame, double[] vectors, long[] words) {
    int integerBytes = INTEGER_REGISTERS * Long.BYTES;
    int vectorBytes = VECTOR_REGISTERS * VECTOR_BYTES;
    long saved = frame.struct(integerBytes + vectorBytes + STACK_WORDS * Long.BYTES);
    long savedVectors = saved + integerBytes;
    long stack = savedVectors + vectorBytes;
    frame.putLongs(saved, words, INTEGER_REGISTERS);
    frame.putLongs(stack, Arrays.copyOfRange(words, INTEGER_REGISTERS, words.length), STACK_WORDS);
    for (int i = 0; i < VECTOR_REGISTERS; i++) {
      frame.putLong(savedVectors + (long) i * VECTOR_BYTES, Double.doubleToRawLongBits(vectors[i]));
    }
    long list = frame.struct(32);
    if (X86) {
      // gp_offset, fp_offset, overflow_arg_area, reg_save_area
      frame.putInt(list, NAMED * Long.BYTES);
      frame.putInt(list + 4, integerBytes);
      frame.putLong(list + 8, stack);
      frame.putLong(list + 16, saved);
    } else {
      // __stack, __gr_top, __vr_top, __gr_offs, __vr_offs
      frame.putLong(list, stack);
      frame.putLong(list + 8, savedVectors);
      frame.putLong(list + 16, stack);
      frame.putInt(list + 24, NAMED * Long.BYTES - integerBytes);
      frame.putInt(list + 28, -vectorBytes);
    }
    return list;
  }
}
