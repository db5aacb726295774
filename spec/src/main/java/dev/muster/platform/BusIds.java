package dev.muster.platform;

import dev.muster.Internal;
import java.util.Locale;

/** PCI addresses, which the driver, NVML, Linux and NCCL each spell in their own way. */
@Internal
public final class BusIds {
  private BusIds() {}

  /**
   * The one spelling in which addresses are kept and compared: upper case, with the domain padded
   * to four digits, as in {@code 0000:8A:00.0}.
   */
  public static String canonical(String busId) {
    return busId.toUpperCase(Locale.ROOT).replaceFirst("^0+(?=[0-9A-F]{4,}:)", "");
  }
}
