package dev.muster.cli.console;

import dev.muster.RingOrder;
import java.util.Locale;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** The values of {@code --ring}, which are those of {@code MUSTER_RING}. */
public final class RingOrderName implements ITypeConverter<RingOrder> {
  /** The choices, for help. */
  public static final String LABEL = "nvml-index|fastest-links";

  @Override
  public RingOrder convert(String text) {
    return switch (text.toLowerCase(Locale.ROOT).replace('_', '-')) {
      case "nvml", "nvml-index" -> RingOrder.NVML_INDEX;
      case "fastest", "fastest-links" -> RingOrder.FASTEST_LINKS;
      default ->
          throw new TypeConversionException("'" + text + "' is not nvml-index or fastest-links");
    };
  }
}
