package dev.muster.cuda.plugin;

/** The functions in a plugin's tables, by the names that faults and traces give them. */
enum Member {
  INIT("netInit"),
  DEVICES("netDevices"),
  GET_PROPERTIES("netGetProperties"),
  LISTEN("netListen"),
  CONNECT("netConnect"),
  ACCEPT("netAccept"),
  REG_MR("netRegMr"),
  /** From version 6. Muster registers no device memory that would need it. */
  REG_MR_DMA_BUF("netRegMrDmaBuf"),
  DEREG_MR("netDeregMr"),
  ISEND("netIsend"),
  IRECV("netIrecv"),
  IFLUSH("netIflush"),
  TEST("netTest"),
  CLOSE_SEND("netCloseSend"),
  CLOSE_RECV("netCloseRecv"),
  CLOSE_LISTEN("netCloseListen"),
  COLL_CONNECT("collNetConnect"),
  REDUCE_SUPPORT("collNetReduceSupport"),
  IALLREDUCE("collNetIallreduce"),
  COLL_IFLUSH("collNetIflush"),
  CLOSE_COLL("collNetCloseColl");

  final String call;

  Member(String call) {
    this.call = call;
  }
}
