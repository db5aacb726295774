package dev.muster.standin.calls;

import java.util.List;

/** The layouts of {@code cudaDeviceProp}, which differ by the runtime's major version. */
final class DeviceProperties {
  static final int UUID = 256;
  static final int TOTAL_MEMORY = 288;

  /** A field that holds a device attribute. */
  record Field(String name, int attribute, int offset) {}

  private static final int FIRST_MAJOR = 11;
  private static final List<String[]> TABLE = StandInLibrary.lines("device-properties.txt");

  private DeviceProperties() {}

  static int bytes(int major) {
    return Integer.parseInt(TABLE.getFirst()[column(major)]);
  }

  static List<Field> fields(int major) {
    return TABLE.stream()
        .skip(1)
        .filter(row -> !row[column(major)].equals("-"))
        .map(
            row ->
                new Field(row[0], Integer.parseInt(row[1]), Integer.parseInt(row[column(major)])))
        .toList();
  }

  private static int column(int major) {
    return 2 + major - FIRST_MAJOR;
  }
}
