package dev.muster.platform;

/** The kinds of thing that a process can leak. */
public enum Resource {
  /** A reference to a device's primary context. */
  CONTEXT,
  /** One context's access to another's memory. */
  PEER_ACCESS,
  /** An allocation of device memory. */
  DEVICE_MEMORY,
  /** Another process's device memory, opened by its IPC handle. */
  IPC_MAPPING,
  /** Host memory pinned for devices. */
  HOST_REGISTRATION,
  /** A reference to a cuMem allocation. */
  CUMEM_HANDLE,
  /** A reserved range of device addresses. */
  ADDRESS_RANGE,
  /** A cuMem allocation mapped into a reserved range. */
  CUMEM_MAPPING,
  /** A stream. */
  STREAM,
  /** An executable CUDA graph. */
  GRAPH,
  /** Loaded device code. */
  MODULE,
  /** An initialisation of NVML. */
  NVML_SESSION,
  /** A mapping of host memory. */
  MAPPING,
  /** A held robust mutex. */
  ROBUST_MUTEX,
  /** A file descriptor. */
  DESCRIPTOR,
  /** A name in a file system, or a System V segment that has not been removed. */
  NAME,
  /** A network plugin's listener, connection or group. */
  NET_COMM,
  /** Memory registered with a network plugin. */
  NET_REGISTRATION,
  /** A running thread. */
  TASK,
  /** A CUDA event. */
  EVENT,
  /** Pinned host memory that the driver allocated. */
  PINNED_MEMORY,
  /** A memory pool. */
  MEMORY_POOL,
  /** An open RDMA device, a protection domain or a completion queue. */
  VERBS_OBJECT,
  /** One end of a connection over InfiniBand or RoCE. */
  QUEUE_PAIR,
  /** Memory registered with an RDMA device. */
  MEMORY_REGION
}
