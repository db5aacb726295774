package dev.muster.cli.console;

import dev.muster.RingOrder;
import dev.muster.platform.internal.Syntax;
import picocli.CommandLine.ITypeConverter;

/** The values of {@code --ring}, which are those of {@code MUSTER_RING}. */
public final class RingOrderName implements ITypeConverter<RingOrder> {
  /** The choices, for help. */
  public static final String LABEL = "nvml-index|fastest-links";

  @Override
  public RingOrder convert(String text) {
    return Units.read(Syntax.RING_ORDER, text);
  }
}
