package dev.muster.cuda.verbs;

import dev.muster.cuda.ffi.InC;

/** The constants and struct layouts of {@code infiniband/verbs.h}. */
final class VerbsAbi {
  static final int IBV_TRANSPORT_IB = 0;
  static final int IBV_PORT_ACTIVE = 4;
  static final int IBV_LINK_LAYER_ETHERNET = 2;
  static final int IBV_QPF_GRH_REQUIRED = 1;
  static final int IBV_ACCESS_LOCAL_WRITE = 1;
  static final int IBV_ACCESS_REMOTE_READ = 4;
  static final int IBV_QPT_RC = 2;
  static final int IBV_QPS_INIT = 1;
  static final int IBV_QPS_RTR = 2;
  static final int IBV_QPS_RTS = 3;
  static final int IBV_WR_SEND = 2;
  static final int IBV_WR_RDMA_READ = 4;
  static final int IBV_SEND_SIGNALED = 2;

  @InC("IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS")
  static final int TO_INIT = 57;

  @InC(
      "IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER")
  static final int TO_RTR = 1216897;

  @InC(
      "IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC")
  static final int TO_RTS = 77313;

  @InC("offsetof(struct ibv_device, transport_type)")
  static final int DEVICE_TRANSPORT = 20;

  @InC("offsetof(struct ibv_device, name)")
  static final int DEVICE_NAME = 24;

  @InC("offsetof(struct ibv_device, ibdev_path)")
  static final int DEVICE_PATH = 408;

  @InC("offsetof(struct ibv_context, device)")
  static final int CONTEXT_DEVICE = 0;

  @InC("offsetof(struct ibv_context, ops.poll_cq)")
  static final int CONTEXT_POLL_CQ = 96;

  @InC("offsetof(struct ibv_context, ops.post_send)")
  static final int CONTEXT_POST_SEND = 208;

  @InC("offsetof(struct ibv_context, ops.post_recv)")
  static final int CONTEXT_POST_RECV = 216;

  @InC("sizeof(struct ibv_device_attr)")
  static final int DEVICE_ATTR_BYTES = 232;

  @InC("offsetof(struct ibv_device_attr, phys_port_cnt)")
  static final int DEVICE_ATTR_PORTS = 227;

  @InC("sizeof(struct ibv_port_attr)")
  static final int PORT_BYTES = 52;

  @InC("offsetof(struct ibv_port_attr, state)")
  static final int PORT_STATE = 0;

  @InC("offsetof(struct ibv_port_attr, active_mtu)")
  static final int PORT_MTU = 8;

  @InC("offsetof(struct ibv_port_attr, gid_tbl_len)")
  static final int PORT_GIDS = 12;

  @InC("offsetof(struct ibv_port_attr, lid)")
  static final int PORT_LID = 34;

  @InC("offsetof(struct ibv_port_attr, active_width)")
  static final int PORT_WIDTH = 43;

  @InC("offsetof(struct ibv_port_attr, active_speed)")
  static final int PORT_SPEED = 44;

  @InC("offsetof(struct ibv_port_attr, link_layer)")
  static final int PORT_LINK_LAYER = 46;

  @InC("offsetof(struct ibv_port_attr, flags)")
  static final int PORT_FLAGS = 47;

  @InC("offsetof(struct ibv_mr, lkey)")
  static final int MR_LKEY = 36;

  @InC("offsetof(struct ibv_mr, rkey)")
  static final int MR_RKEY = 40;

  @InC("offsetof(struct ibv_cq, context)")
  static final int CQ_CONTEXT = 0;

  @InC("offsetof(struct ibv_qp, context)")
  static final int QP_CONTEXT = 0;

  @InC("offsetof(struct ibv_qp, qp_num)")
  static final int QP_NUMBER = 52;

  @InC("sizeof(struct ibv_qp_init_attr)")
  static final int QP_INIT_BYTES = 64;

  @InC("offsetof(struct ibv_qp_init_attr, send_cq)")
  static final int QP_INIT_SEND_CQ = 8;

  @InC("offsetof(struct ibv_qp_init_attr, recv_cq)")
  static final int QP_INIT_RECV_CQ = 16;

  @InC("offsetof(struct ibv_qp_init_attr, cap.max_send_wr)")
  static final int QP_INIT_SENDS = 32;

  @InC("offsetof(struct ibv_qp_init_attr, cap.max_recv_wr)")
  static final int QP_INIT_RECEIVES = 36;

  @InC("offsetof(struct ibv_qp_init_attr, cap.max_send_sge)")
  static final int QP_INIT_SEND_SGES = 40;

  @InC("offsetof(struct ibv_qp_init_attr, cap.max_recv_sge)")
  static final int QP_INIT_RECV_SGES = 44;

  @InC("offsetof(struct ibv_qp_init_attr, qp_type)")
  static final int QP_INIT_TYPE = 52;

  @InC("sizeof(struct ibv_qp_attr)")
  static final int ATTR_BYTES = 144;

  @InC("offsetof(struct ibv_qp_attr, qp_state)")
  static final int ATTR_STATE = 0;

  @InC("offsetof(struct ibv_qp_attr, path_mtu)")
  static final int ATTR_MTU = 8;

  @InC("offsetof(struct ibv_qp_attr, dest_qp_num)")
  static final int ATTR_PEER = 28;

  @InC("offsetof(struct ibv_qp_attr, qp_access_flags)")
  static final int ATTR_ACCESS = 32;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.grh.dgid)")
  static final int ATTR_GID = 56;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.grh.sgid_index)")
  static final int ATTR_GID_INDEX = 76;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.grh.hop_limit)")
  static final int ATTR_HOP_LIMIT = 77;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.grh.traffic_class)")
  static final int ATTR_TRAFFIC_CLASS = 78;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.dlid)")
  static final int ATTR_LID = 80;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.sl)")
  static final int ATTR_SERVICE_LEVEL = 82;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.is_global)")
  static final int ATTR_IS_GLOBAL = 85;

  @InC("offsetof(struct ibv_qp_attr, ah_attr.port_num)")
  static final int ATTR_PATH_PORT = 86;

  @InC("offsetof(struct ibv_qp_attr, max_rd_atomic)")
  static final int ATTR_READS_OUT = 126;

  @InC("offsetof(struct ibv_qp_attr, max_dest_rd_atomic)")
  static final int ATTR_READS_IN = 127;

  @InC("offsetof(struct ibv_qp_attr, min_rnr_timer)")
  static final int ATTR_RNR_TIMER = 128;

  @InC("offsetof(struct ibv_qp_attr, port_num)")
  static final int ATTR_PORT = 129;

  @InC("offsetof(struct ibv_qp_attr, timeout)")
  static final int ATTR_TIMEOUT = 130;

  @InC("offsetof(struct ibv_qp_attr, retry_cnt)")
  static final int ATTR_RETRIES = 131;

  @InC("offsetof(struct ibv_qp_attr, rnr_retry)")
  static final int ATTR_RNR_RETRIES = 132;

  @InC("sizeof(struct ibv_sge)")
  static final int SGE_BYTES = 16;

  @InC("offsetof(struct ibv_sge, addr)")
  static final int SGE_ADDRESS = 0;

  @InC("offsetof(struct ibv_sge, length)")
  static final int SGE_LENGTH = 8;

  @InC("offsetof(struct ibv_sge, lkey)")
  static final int SGE_KEY = 12;

  @InC("sizeof(struct ibv_send_wr)")
  static final int SEND_BYTES = 128;

  @InC("offsetof(struct ibv_send_wr, opcode)")
  static final int SEND_OPCODE = 28;

  @InC("offsetof(struct ibv_send_wr, send_flags)")
  static final int SEND_FLAGS = 32;

  @InC("offsetof(struct ibv_send_wr, wr.rdma.remote_addr)")
  static final int SEND_REMOTE_ADDRESS = 40;

  @InC("offsetof(struct ibv_send_wr, wr.rdma.rkey)")
  static final int SEND_REMOTE_KEY = 48;

  @InC("offsetof(struct ibv_recv_wr, wr_id)")
  static final int WR_ID = 0;

  @InC("offsetof(struct ibv_recv_wr, sg_list)")
  static final int WR_SGES = 16;

  @InC("offsetof(struct ibv_recv_wr, num_sge)")
  static final int WR_SGE_COUNT = 24;

  @InC("sizeof(struct ibv_wc)")
  static final int WC_BYTES = 48;

  @InC("offsetof(struct ibv_wc, wr_id)")
  static final int WC_ID = 0;

  @InC("offsetof(struct ibv_wc, status)")
  static final int WC_STATUS = 8;

  @InC("offsetof(struct ibv_wc, byte_len)")
  static final int WC_LENGTH = 20;

  private VerbsAbi() {}
}
