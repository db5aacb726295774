package dev.muster.core.settings;

import java.util.List;

/**
 * The variables that Muster reads. To add one, list it here, read it with {@link Variables#get},
 * and describe it in {@code docs/settings.md}. An {@code NCCL_} variable that is not listed is
 * reported as ignored.
 */
public enum Setting {
  TIMEOUT(Origin.MUSTER),
  RING(Origin.MUSTER),
  GENERATION(Origin.MUSTER),
  SOCKET_DIR(Origin.MUSTER),
  ROOT(Origin.MUSTER),
  FORCE_NETWORK(Origin.MUSTER),
  ZERO_COPY(Origin.MUSTER),
  NCCL_BACKEND(Origin.MUSTER),
  COMM_BLOCKING(Origin.NCCL),
  COMM_ID(Origin.NCCL),
  DEBUG(Origin.NCCL),
  DEBUG_FILE(Origin.NCCL),
  BUFFSIZE(Origin.NCCL),
  MAX_CTAS(Origin.NCCL),
  P2P_DISABLE(Origin.NCCL),
  P2P_LEVEL(Origin.NCCL),
  CUMEM_ENABLE(Origin.NCCL),
  CUMEM_HOST_ENABLE(Origin.NCCL),
  NET(Origin.NCCL),
  NET_PLUGIN(Origin.NCCL),
  SOCKET_IFNAME(Origin.NCCL),
  COLLNET_ENABLE(Origin.NCCL),
  IB_DISABLE(Origin.NCCL),
  IB_HCA(Origin.NCCL),
  IB_GID_INDEX(Origin.NCCL),
  IB_ADDR_FAMILY(Origin.NCCL),
  IB_ADDR_RANGE(Origin.NCCL),
  IB_ROCE_VERSION_NUM(Origin.NCCL),
  IB_TIMEOUT(Origin.NCCL),
  IB_RETRY_CNT(Origin.NCCL),
  IB_SL(Origin.NCCL),
  IB_TC(Origin.NCCL),
  NET_GDR_LEVEL(Origin.NCCL),
  DMABUF_ENABLE(Origin.NCCL);

  private enum Origin {
    MUSTER,
    NCCL
  }

  private final Origin origin;

  Setting(Origin origin) {
    this.origin = origin;
  }

  /** The names by which it can be set. The first that is set wins. */
  List<String> names() {
    return origin == Origin.NCCL
        ? List.of("MUSTER_" + name(), "NCCL_" + name())
        : List.of("MUSTER_" + name());
  }
}
