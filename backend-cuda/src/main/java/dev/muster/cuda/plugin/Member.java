package dev.muster.cuda.plugin;

import java.util.EnumSet;
import java.util.List;

/**
 * The functions in a plugin's tables, each with the name that faults and traces give it and the
 * version that added it. Those that follow the last that Muster calls are left out.
 */
enum Member {
  INIT("netInit", 4),
  DEVICES("netDevices", 4),
  GET_PROPERTIES("netGetProperties", 4),
  LISTEN("netListen", 4),
  CONNECT("netConnect", 4),
  ACCEPT("netAccept", 4),
  REG_MR("netRegMr", 4),
  REG_MR_DMA_BUF("netRegMrDmaBuf", 6),
  DEREG_MR("netDeregMr", 4),
  ISEND("netIsend", 4),
  IRECV("netIrecv", 4),
  IFLUSH("netIflush", 4),
  TEST("netTest", 4),
  CLOSE_SEND("netCloseSend", 4),
  CLOSE_RECV("netCloseRecv", 4),
  CLOSE_LISTEN("netCloseListen", 4),
  GET_DEVICE_MR("netGetDeviceMr", 7),
  IRECV_CONSUMED("netIrecvConsumed", 7),
  COLL_CONNECT("collNetConnect", 4),
  REDUCE_SUPPORT("collNetReduceSupport", 4),
  IALLREDUCE("collNetIallreduce", 4),
  IALLGATHER("collNetIallgather", 8),
  IREDUCESCATTER("collNetIreducescatter", 8),
  COLL_IFLUSH("collNetIflush", 4),
  CLOSE_COLL("collNetCloseColl", 4);

  /** {@code ncclNet_t}, after its name. */
  static final List<Member> NET = List.copyOf(EnumSet.range(INIT, IRECV_CONSUMED));

  /** {@code ncclCollNet_t}, after its name. */
  static final List<Member> COLL_NET =
      List.of(
          INIT,
          DEVICES,
          GET_PROPERTIES,
          LISTEN,
          COLL_CONNECT,
          REDUCE_SUPPORT,
          REG_MR,
          REG_MR_DMA_BUF,
          DEREG_MR,
          IALLREDUCE,
          IALLGATHER,
          IREDUCESCATTER,
          COLL_IFLUSH,
          TEST,
          CLOSE_COLL,
          CLOSE_LISTEN);

  final String call;
  final int since;

  Member(String call, int since) {
    this.call = call;
    this.since = since;
  }
}
