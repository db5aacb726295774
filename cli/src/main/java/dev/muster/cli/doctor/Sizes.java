package dev.muster.cli.doctor;

import java.util.List;
import java.util.Locale;

/** Sizes that need not be exact. */
final class Sizes {
  private Sizes() {}

  static String rounded(long bytes) {
    int power = Math.min((63 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10, 4);
    String number = String.format(Locale.ROOT, "%.1f", bytes / Math.pow(1024, power));
    return number.replace(".0", "") + " " + List.of("B", "KiB", "MiB", "GiB", "TiB").get(power);
  }
}
