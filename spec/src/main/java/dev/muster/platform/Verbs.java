package dev.muster.platform;

import static dev.muster.platform.Errno.EACCES;
import static dev.muster.platform.Errno.EIO;
import static dev.muster.platform.Errno.EMFILE;
import static dev.muster.platform.Errno.ENETUNREACH;
import static dev.muster.platform.Errno.ENOMEM;
import static dev.muster.platform.Errno.ENOSYS;

import dev.muster.Internal;
import java.util.List;

/**
 * As much of libibverbs as reliable connections over InfiniBand and RoCE need. No call waits for a
 * peer. Every work request that is posted gives a completion, in the order of its queue.
 */
@Internal
public interface Verbs {
  /** A 128-bit address of a port. On RoCE it is an IP address, with IPv4 mapped into IPv6. */
  record Gid(long high, long low) {}

  /**
   * An entry of a port's table of GIDs.
   *
   * @param roceVersion 1 or 2; 1 on InfiniBand
   */
  record GidEntry(int index, Gid gid, int roceVersion) {}

  /**
   * The state of a port.
   *
   * @param ethernet whether it is RoCE, and not InfiniBand
   * @param needsGid whether packets must be addressed by GID, even within a subnet
   * @param mtu as {@code enum ibv_mtu}: from 1 for 256 bytes to 5 for 4096
   * @param speed in Mbit/s
   */
  record Port(boolean active, boolean ethernet, boolean needsGid, int lid, int mtu, int speed) {}

  /** Registered memory. */
  record MemoryRegion(long handle, int localKey, int remoteKey) {}

  /** One end of a reliable connection, and the number by which the other end addresses it. */
  record QueuePair(long handle, int number) {}

  /**
   * The way from a local port to a peer's queue pair.
   *
   * @param gidIndex that of the local GID; or -1, to address the peer by its LID alone
   */
  record Route(
      int port,
      int gidIndex,
      int lid,
      Gid gid,
      int queuePair,
      int mtu,
      int serviceLevel,
      int trafficClass) {}

  /** Bytes within a memory region, with the region's local or remote key. */
  record Span(long address, int bytes, int key) {
    /** What an empty message is sent from or received into. */
    public static final Span NONE = new Span(0, 0, 0);
  }

  /**
   * The end of a work request. After one that failed, the queue pair fails all others as {@link
   * #FLUSHED}, except that a receive that is posted later may never end.
   *
   * @param status as {@code enum ibv_wc_status}
   * @param bytes the size of the message, for a receive that succeeded
   */
  record Completion(long id, int status, int bytes) {
    public static final int SUCCESS = 0;
    public static final int LOCAL_LENGTH_ERROR = 1;
    public static final int LOCAL_OPERATION_ERROR = 2;
    public static final int LOCAL_PROTECTION_ERROR = 4;
    public static final int FLUSHED = 5;
    public static final int REMOTE_INVALID_REQUEST = 9;
    public static final int REMOTE_ACCESS_ERROR = 10;
    public static final int REMOTE_OPERATION_ERROR = 11;
    public static final int RETRIES_EXCEEDED = 12;
  }

  /**
   * The names of the devices for InfiniBand and RoCE.
   *
   * @throws PlatformException {@link Errno#ENOENT} without the library, and {@link Errno#ENOSYS}
   *     without the kernel's support
   */
  @Call(value = "ibv_get_device_list", os = ENOSYS)
  List<String> devices();

  /** Opens a device, and gives its context. */
  @Call(
      value = "ibv_open_device",
      os = {EACCES, EMFILE})
  @Acquires(Resource.VERBS_OBJECT)
  long open(String device);

  /** Closes a context in which nothing is left. */
  @Call("ibv_close_device")
  @Releases(Resource.VERBS_OBJECT)
  void close(long context);

  /** How many ports a device has. They are numbered from 1. */
  @Call(value = "ibv_query_device", os = EIO)
  int ports(long context);

  /** Describes a port. */
  @Call(value = "ibv_query_port", os = EIO)
  Port port(long context, int port);

  /** The entries of a port's table that are in use. */
  @Call(value = "ibv_query_gid", os = EIO)
  List<GidEntry> gids(long context, int port);

  /** Makes a protection domain, within which queue pairs can use memory regions. */
  @Call(value = "ibv_alloc_pd", os = ENOMEM)
  @Acquires(Resource.VERBS_OBJECT)
  long createDomain(long context);

  /** Fails with {@link Errno#EBUSY} while anything is left in the domain. */
  @Call("ibv_dealloc_pd")
  @Releases(Resource.VERBS_OBJECT)
  void destroyDomain(long domain);

  /**
   * Pins memory, which counts against the limit on locked memory. A GPU's memory needs the kernel
   * module {@code nvidia_peermem}, and gives {@link Errno#EFAULT} without it.
   *
   * @param readable whether a queue pair that allows reads may read it
   */
  @Call(value = "ibv_reg_mr", os = ENOMEM)
  @Acquires(Resource.MEMORY_REGION)
  MemoryRegion register(long domain, long address, long bytes, boolean readable);

  /** Registers part of a dma-buf, readable, to be addressed from {@code address}. */
  @Call(value = "ibv_reg_dmabuf_mr", os = Errno.EOPNOTSUPP)
  @Acquires(Resource.MEMORY_REGION)
  MemoryRegion registerDmaBuf(long domain, long address, long bytes, long offset, int descriptor);

  /** Ends a registration. */
  @Call("ibv_dereg_mr")
  @Releases(Resource.MEMORY_REGION)
  void deregister(MemoryRegion region);

  /** Makes a completion queue. Its user must see that it never has to hold more entries. */
  @Call(value = "ibv_create_cq", os = ENOMEM)
  @Acquires(Resource.VERBS_OBJECT)
  long createCompletionQueue(long context, int entries);

  /** Fails with {@link Errno#EBUSY} while a queue pair uses the queue. */
  @Call("ibv_destroy_cq")
  @Releases(Resource.VERBS_OBJECT)
  void destroyCompletionQueue(long queue);

  /** Makes a queue pair with room for {@code depth} sends and as many receives. */
  @Call(value = "ibv_create_qp", os = ENOMEM)
  @Acquires(Resource.QUEUE_PAIR)
  QueuePair createQueuePair(long domain, long completionQueue, int depth);

  /** Destroys a queue pair. The card then no longer touches the memory of its requests. */
  @Call("ibv_destroy_qp")
  @Releases(Resource.QUEUE_PAIR)
  void destroyQueuePair(QueuePair pair);

  /** Moves a new queue pair to INIT, where receives can be posted. */
  @Call(value = "ibv_modify_qp", os = ENOMEM)
  void toInit(QueuePair pair, int port, boolean allowsReads);

  /** Moves it from INIT to RTR, where it receives from one peer. */
  @Call(value = "ibv_modify_qp", os = ENETUNREACH)
  void toReadyToReceive(QueuePair pair, Route route);

  /**
   * Moves it from RTR to RTS, where it sends too. It waits for ever for its peer to post a receive.
   *
   * @param timeout an unanswered packet is sent again after 4.096 us times 2 to this power; never,
   *     for 0
   */
  @Call(value = "ibv_modify_qp", os = ENOMEM)
  void toReadyToSend(QueuePair pair, int timeout, int retries);

  /** Posts a send. */
  @Call(value = "ibv_post_send", os = EIO)
  void postSend(QueuePair pair, long id, Span data);

  /** Posts an RDMA read, which also waits for the card's earlier writes to that memory. */
  @Call(value = "ibv_post_send", os = EIO)
  void postRead(QueuePair pair, long id, Span into, Span from);

  /** Posts a receive. */
  @Call(value = "ibv_post_recv", os = EIO)
  void postReceive(QueuePair pair, long id, Span into);

  /** Takes some of the completions that are in a queue; none only if it is empty. */
  @Call(value = "ibv_poll_cq", os = EIO)
  List<Completion> poll(long completionQueue);
}
