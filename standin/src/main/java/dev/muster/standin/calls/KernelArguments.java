package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.standin.client.Pointer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Copies a launch's arguments out of a program. */
final class KernelArguments {
  private static final long BUFFER_POINTER = 1;
  private static final int MOST_UNSIZED = 64;
  private static final int UNSIZED_BYTES = 256;

  private KernelArguments() {}

  /** From an array of pointers, or if that is null from the buffer that {@code extra} names. */
  static List<byte[]> read(List<Integer> sizes, Pointer arguments, Pointer extra) {
    int[] offsets = offsets(sizes);
    List<byte[]> values = new ArrayList<>();
    for (int i = 0; i < sizes.size(); i++) {
      Pointer value = arguments.isNull() ? buffer(extra).plus(offsets[i]) : element(arguments, i);
      values.add(value.read(sizes.get(i)));
    }
    return values;
  }

  /** Where neither their number nor their sizes are known: as many as lead to memory. */
  static List<byte[]> readUnsized(Pointer arguments) {
    List<byte[]> values = new ArrayList<>();
    try {
      while (values.size() < MOST_UNSIZED) {
        Pointer value = element(arguments, values.size());
        byte[] bytes = Arrays.copyOf(value.read(1), UNSIZED_BYTES);
        // It copies what is mapped, which may be less.
        value.memory().read(value.address(), MemorySegment.ofArray(bytes));
        values.add(bytes);
      }
    } catch (Pointer.Wild _) {
      // The array has ended.
    }
    return values;
  }

  /**
   * No image gives alignments, so each parameter is taken to have the largest that fits its size.
   */
  static int[] offsets(List<Integer> sizes) {
    int[] offsets = new int[sizes.size()];
    for (int i = 1; i < offsets.length; i++) {
      int alignment = Integer.lowestOneBit(sizes.get(i) | Long.BYTES);
      offsets[i] = (offsets[i - 1] + sizes.get(i - 1) + alignment - 1) & -alignment;
    }
    return offsets;
  }

  private static Pointer buffer(Pointer extra) {
    for (Pointer key = extra; key.getLong() != 0; key = key.plus(2L * Long.BYTES)) {
      if (key.getLong() == BUFFER_POINTER) {
        return key.plus(Long.BYTES).follow();
      }
    }
    throw new Refused(CudaError.INVALID_VALUE);
  }

  private static Pointer element(Pointer array, int index) {
    return array.plus((long) index * Long.BYTES).follow();
  }
}
