package dev.muster.core.plan;

/**
 * The shape of every link's data FIFOs, which all ranks of a communicator share.
 *
 * @param blocks how many blocks have one
 * @param slots how many slots each has
 */
public record Fifos(int blocks, int slots, int slotBytes) {
  /** A slot and its header must make one message that every network takes. */
  private static final int MAX_HOST_SLOT_BYTES = (256 << 10) - 128;

  private static final int MAX_DEVICE_SLOT_BYTES = 1 << 28;

  /** What a pipelined loop needs. */
  private static final int SLOTS = 4;

  /** Across hosts each block costs connections, and a few fill any network. */
  private static final int MAX_BLOCKS_ACROSS_HOSTS = 8;

  /** Fewer blocks are better than slots that are smaller than this. */
  private static final int GOOD_SLOT_BYTES = 4096;

  private static final int LEAST_SLOT_BYTES = 16;
  private static final int LINE_BYTES = 128;

  /**
   * Divides a link buffer.
   *
   * @param blocks the most that every node allows
   * @param hasCpuRank whether any node has one
   */
  public static Fifos of(long bufferSize, RankTable table, int blocks, boolean hasCpuRank) {
    boolean throughHost = hasCpuRank || table.nodes() > 1;
    long room = roomForPeer(bufferSize, table.largestNode(), hasCpuRank);

    int most = table.nodes() > 1 ? Math.min(blocks, MAX_BLOCKS_ACROSS_HOSTS) : blocks;
    int used = Math.clamp(room / SLOTS / GOOD_SLOT_BYTES, 1, most);
    int bytes =
        (int)
            Math.min(
                room / SLOTS / used, throughHost ? MAX_HOST_SLOT_BYTES : MAX_DEVICE_SLOT_BYTES);
    return new Fifos(used, SLOTS, bytes & -(bytes < LINE_BYTES ? LEAST_SLOT_BYTES : LINE_BYTES));
  }

  /** The part of a rank's link buffer that one peer fills. Even a tiny buffer size leaves some. */
  public static long roomForPeer(long bufferSize, int localSize, boolean hasCpuRank) {
    long room =
        Math.max(
            bufferSize / Math.max(1, localSize - 1) & -LINE_BYTES, (long) SLOTS * LEAST_SLOT_BYTES);
    // A CPU rank has one block, which cannot use more.
    return hasCpuRank ? Math.min(room, (long) SLOTS * MAX_HOST_SLOT_BYTES) : room;
  }
}
