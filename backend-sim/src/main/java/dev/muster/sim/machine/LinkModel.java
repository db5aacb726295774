package dev.muster.sim.machine;

import dev.muster.Internal;

/**
 * The speeds of one host in GB/s, as its file states them or else as the simulator assumes them.
 * GPUs are given as places in {@link Machine#gpus}.
 */
@Internal
public record LinkModel(Machine machine) {
  /** The share of a link's signalling rate that copies reach. */
  public static final double PAYLOAD = 0.8;

  /** All the GPUs' traffic from one socket to another. */
  public static final double ACROSS_SOCKETS = 30;

  /** The link of a GPU that states none. */
  public static final PcieLink USUAL_PCIE = PcieLink.of(4, 16);

  /** Pairs are measured among this many GPUs at most, since they grow with its square. */
  public static final int MOST_PAIRED_GPUS = 16;

  private static final double MEMORY = 900;
  private static final double NVLINK = 22;

  /** Whether a latency is worse than another by more than the noise of measuring it. */
  public static boolean isMuchLater(double micros, double other) {
    return micros > 2 * other + 5;
  }

  public double memory(int gpu) {
    return or(speeds(gpu).memory(), MEMORY);
  }

  public double hostLink(int gpu) {
    PcieLink pcie = machine.gpus().get(gpu).pcie().orElse(USUAL_PCIE);
    double lanes = PAYLOAD * pcie.rawSpeed();
    double stated = or(speeds(gpu).hostLink(), lanes);
    return pcie.isDegraded() ? Math.min(stated, lanes) : stated;
  }

  /** All of a GPU's NVLinks together. */
  public double nvLinks(int gpu) {
    return machine.nvLinks(gpu).size() * or(speeds(gpu).nvLink(), NVLINK);
  }

  /** What carries an access to another GPU's memory. */
  public LinkType type(int from, int to) {
    Connection connection = connection(from, to);
    if (!machine.wiring().peerAccess().at(from, to).claimed()) {
      return LinkType.HOST_MEMORY;
    } else if (connection.nvLinks() > 0) {
      return LinkType.NVLINK;
    }
    return connection.pcie() == PciePath.SYS ? LinkType.ACROSS_SOCKETS : LinkType.PCIE;
  }

  /** From one GPU to another, while nothing else moves. */
  public double between(int from, int to) {
    double pcie = Math.min(hostLink(from), hostLink(to));
    double each = Math.min(or(speeds(from).nvLink(), NVLINK), or(speeds(to).nvLink(), NVLINK));
    return or(
        connection(from, to).speed(),
        switch (type(from, to)) {
          case NVLINK -> connection(from, to).nvLinks() * each;
          case PCIE -> pcie;
          case ACROSS_SOCKETS -> Math.min(pcie, ACROSS_SOCKETS);
          case HOST_MEMORY -> pcie / 2;
        });
  }

  /** The microseconds until the first byte has gone from one GPU to another. */
  public double latency(int from, int to) {
    return or(
        connection(from, to).latency(),
        switch (type(from, to)) {
          case NVLINK, PCIE -> 2;
          case ACROSS_SOCKETS -> 3;
          case HOST_MEMORY -> 12;
        });
  }

  private Connection connection(int a, int b) {
    return machine.wiring().connections().at(a, b);
  }

  private Speeds speeds(int gpu) {
    return machine.gpus().get(gpu).speeds();
  }

  private static double or(double stated, double assumed) {
    return stated > 0 ? stated : assumed;
  }
}
