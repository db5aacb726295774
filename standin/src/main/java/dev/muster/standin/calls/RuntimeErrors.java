package dev.muster.standin.calls;

import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The runtime's errors. One that the driver has too has the same number in both. */
public final class RuntimeErrors {
  static final int INVALID_CONFIGURATION = 9;
  static final int INVALID_PITCH_VALUE = 12;
  static final int INVALID_SYMBOL = 13;
  static final int INVALID_MEMCPY_DIRECTION = 21;
  static final int INSUFFICIENT_DRIVER = 35;
  static final int INVALID_DEVICE_FUNCTION = 98;

  private static final Map<Integer, String> NAMES =
      StandInLibrary.lines("runtime-errors.txt").stream()
          .collect(Collectors.toMap(line -> Integer.valueOf(line[0]), line -> line[1]));

  private RuntimeErrors() {}

  /** Such as {@code cudaErrorMemoryAllocation}. */
  public static Optional<String> name(int code) {
    return Optional.ofNullable(NAMES.get(code));
  }

  public static Optional<Integer> code(String name) {
    return NAMES.keySet().stream().filter(code -> name.equalsIgnoreCase(NAMES.get(code))).findAny();
  }
}
