package dev.muster.core.network;

import dev.muster.core.device.PciPlace;
import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.core.support.Owner;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugin;
import dev.muster.platform.internal.Syntax;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A way in which a network card reaches a GPU's memory itself. Only one that {@link GpuDirectTrial}
 * has proved may be used, and every receive into such memory needs {@link NetPlugin#flush}.
 */
public enum GpuDirect {
  DMA_BUF("dma-buf"),
  /** Through the kernel module {@code nvidia_peermem}. */
  PEER_MEMORY("peer memory");

  /** The farthest that a card may be from a GPU. Farther, staging in host memory is faster. */
  private enum Level {
    NEVER,
    SWITCH,
    NUMA_NODE,
    ANYWHERE
  }

  private static final Syntax<Level> LEVEL =
      Syntax.words(
          "LOC, PIX, PXB, PHB or SYS",
          Map.of(
              "loc", Level.NEVER,
              "0", Level.NEVER,
              "pix", Level.SWITCH,
              "1", Level.SWITCH,
              "pxb", Level.SWITCH,
              "2", Level.SWITCH,
              "phb", Level.NUMA_NODE,
              "3", Level.NUMA_NODE,
              "sys", Level.ANYWHERE,
              "4", Level.ANYWHERE));

  private final String words;

  GpuDirect(String words) {
    this.words = words;
  }

  /** The ways that are worth a trial between a device of the network and a GPU, the best first. */
  public static List<GpuDirect> candidates(
      Variables variables, Plugin.Properties device, PciPlace card, PciPlace gpu) {
    boolean unknown = card.path().isEmpty() || gpu.path().isEmpty();
    boolean near =
        switch (variables.get(Setting.NET_GDR_LEVEL, LEVEL).orElse(Level.SWITCH)) {
          case NEVER -> false;
          case SWITCH -> unknown || card.bridgesSharedWith(gpu) > 1;
          case NUMA_NODE ->
              unknown || card.bridgesSharedWith(gpu) > 0 || card.sharesNumaNodeWith(gpu);
          case ANYWHERE -> true;
        };
    List<GpuDirect> ways = new ArrayList<>();
    if (near
        && (device.pointers() & Plugin.DMA_BUF) != 0
        && variables.get(Setting.DMABUF_ENABLE, Syntax.SWITCH).orElse(true)) {
      ways.add(DMA_BUF);
    }
    if (near && (device.pointers() & Plugin.CUDA) != 0) {
      ways.add(PEER_MEMORY);
    }
    return ways;
  }

  /**
   * Registers a GPU's memory with a comm until the owner unwinds. The GPU's context must be
   * current, and the range must be whole pages of the host.
   */
  public long register(
      Platform platform, Plugin net, long comm, long address, long bytes, Owner owner) {
    long registration;
    if (this == PEER_MEMORY) {
      registration = net.register(comm, address, bytes, Plugin.CUDA);
    } else {
      int descriptor = platform.deviceMemory().exportDmaBuf(address, bytes);
      try {
        registration = net.registerDmaBuf(comm, address, bytes, 0, descriptor);
      } finally {
        platform.descriptors().close(descriptor);
      }
    }
    owner.push(() -> net.deregister(registration, comm));
    return registration;
  }

  @Override
  public String toString() {
    return words;
  }
}
