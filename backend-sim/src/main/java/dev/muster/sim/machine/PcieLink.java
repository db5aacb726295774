package dev.muster.sim.machine;

import dev.muster.Internal;

/**
 * A GPU's PCIe link.
 *
 * @param generation the generation at which it runs under load
 * @param width the lanes in use
 * @param maxGeneration the best generation that both the GPU and its slot have
 * @param maxWidth the lanes that it should have
 */
public record PcieLink(int generation, int width, int maxGeneration, int maxWidth) {
  /** The highest generation that is modelled. */
  public static final int MAX_GENERATION = 8;

  /** The most lanes. */
  public static final int MAX_WIDTH = 32;

  /** Checks the ranges. */
  @Internal
  public PcieLink {
    Require.within("the highest PCIe generation", maxGeneration, 1, MAX_GENERATION);
    Require.within("the greatest PCIe width", maxWidth, 1, MAX_WIDTH);
    Require.within("the PCIe generation", generation, 1, maxGeneration);
    Require.within("the PCIe width", width, 1, maxWidth);
  }

  /** A link that runs at its best. */
  public static PcieLink of(int generation, int width) {
    return new PcieLink(generation, width, generation, width);
  }

  /** A copy that has trained to this generation and width. */
  public PcieLink runningAt(int generation, int width) {
    return new PcieLink(
        generation, width, Math.max(generation, maxGeneration), Math.max(width, maxWidth));
  }

  /** Whether it runs below its best. */
  public boolean isDegraded() {
    return generation < maxGeneration || width < maxWidth;
  }

  /** The GB/s that its lanes signal one way, of which copies reach about four fifths. */
  public double rawSpeed() {
    return width * Math.scalb(0.25, generation - 1);
  }

  /** Such as {@code Gen5 x16}. */
  public String label() {
    return "Gen" + generation + " x" + width;
  }
}
