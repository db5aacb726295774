package dev.muster.cuda.plugin;

/** The fields of {@code ncclNetProperties_t} in order, with the version that added each. */
enum Property {
  NAME(8, 1, 4),
  PCI_PATH(8, 1, 4),
  GUID(8, 1, 4),
  PTR_SUPPORT(4, 1, 4),
  REG_IS_GLOBAL(4, 1, 8),
  FORCE_FLUSH(4, 1, 9),
  SPEED(4, 1, 4),
  PORT(4, 1, 4),
  LATENCY(4, 1, 5),
  MAX_COMMS(4, 1, 4),
  MAX_RECVS(4, 1, 5),
  NET_DEVICE_TYPE(4, 1, 7),
  NET_DEVICE_VERSION(4, 1, 7),
  /** A count and four devices. */
  V_PROPS(4, 5, 9),
  /** Room for four more. */
  MORE_V_PROPS(4, 4, 12),
  MAX_P2P_BYTES(8, 1, 9);

  /** More than the whole struct in any version. */
  static final int STRUCT_BYTES = 256;

  private final int width;
  private final int count;
  private final int since;

  Property(int width, int count, int since) {
    this.width = width;
    this.count = count;
    this.since = since;
  }

  boolean isIn(int version) {
    return version >= since;
  }

  int offsetIn(int version) {
    int offset = 0;
    for (Property earlier : values()) {
      if (earlier.compareTo(this) < 0 && earlier.isIn(version)) {
        offset = earlier.aligned(offset) + earlier.width * earlier.count;
      }
    }
    return aligned(offset);
  }

  private int aligned(int offset) {
    return Math.ceilDiv(offset, width) * width;
  }
}
