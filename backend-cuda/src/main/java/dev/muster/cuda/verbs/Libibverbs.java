package dev.muster.cuda.verbs;

import static dev.muster.cuda.ffi.ProcessMemory.ALL;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Verbs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** libibverbs, loaded at the first call. */
public final class Libibverbs implements Verbs {
  private static final String LIBRARY = "libibverbs.so.1";
  private static final int MOST_POLLED = 16;
  private static final int FOR_EVER = 7;
  private static final int RNR_640_MICROSECONDS = 12;
  private static final int MOST_HOPS = 255;

  /** By the bit of {@code active_width}, and of {@code active_speed}. */
  private static final List<Integer> LANES = List.of(1, 4, 8, 12, 2);

  private static final List<Integer> LANE_MBITS =
      List.of(2_500, 5_000, 10_000, 10_000, 14_000, 25_000, 50_000, 100_000);

  // Threads that race get the same answer from the loader.
  private volatile long library;

  @Override
  public List<String> devices() {
    return withDevices(devices -> List.copyOf(devices.keySet()));
  }

  @Override
  public long open(String device) {
    return withDevices(
        devices -> {
          Long found = devices.get(device);
          if (found == null) {
            throw failure("ibv_open_device", Errno.ENODEV.code());
          }
          return make("ibv_open_device", found);
        });
  }

  @Override
  public void close(long context) {
    run("ibv_close_device", context);
  }

  @Override
  public int ports(long context) {
    try (Frame frame = Frame.open()) {
      long attributes = frame.struct(VerbsAbi.DEVICE_ATTR_BYTES);
      run("ibv_query_device", context, attributes);
      return byteAt(frame, attributes + VerbsAbi.DEVICE_ATTR_PORTS);
    }
  }

  @Override
  public Port port(long context, int port) {
    try (Frame frame = Frame.open()) {
      long state = frame.struct(VerbsAbi.PORT_BYTES);
      run("ibv_query_port", context, port, state);
      return new Port(
          frame.getInt(state + VerbsAbi.PORT_STATE) == VerbsAbi.IBV_PORT_ACTIVE,
          byteAt(frame, state + VerbsAbi.PORT_LINK_LAYER) == VerbsAbi.IBV_LINK_LAYER_ETHERNET,
          (byteAt(frame, state + VerbsAbi.PORT_FLAGS) & VerbsAbi.IBV_QPF_GRH_REQUIRED) != 0,
          Short.toUnsignedInt(frame.getShort(state + VerbsAbi.PORT_LID)),
          frame.getInt(state + VerbsAbi.PORT_MTU),
          byBit(LANES, byteAt(frame, state + VerbsAbi.PORT_WIDTH))
              * byBit(LANE_MBITS, byteAt(frame, state + VerbsAbi.PORT_SPEED)));
    }
  }

  @Override
  public List<GidEntry> gids(long context, int port) {
    List<GidEntry> entries = new ArrayList<>();
    try (Frame frame = Frame.open()) {
      long state = frame.struct(VerbsAbi.PORT_BYTES);
      run("ibv_query_port", context, port, state);
      long raw = frame.struct(2 * Long.BYTES);
      for (int index = 0; index < frame.getInt(state + VerbsAbi.PORT_GIDS); index++) {
        // An entry that is unused, or is another network namespace's, fails or reads as zeros.
        boolean read =
            (int) frame.withAll(context, port, index, raw).call(find("ibv_query_gid")) == 0;
        Gid gid =
            new Gid(
                Long.reverseBytes(frame.getLong(raw)),
                Long.reverseBytes(frame.getLong(raw + Long.BYTES)));
        if (read && gid.low() != 0) {
          entries.add(new GidEntry(index, gid, roceVersion(context, port, index)));
        }
      }
    }
    return entries;
  }

  @Override
  public long createDomain(long context) {
    return make("ibv_alloc_pd", context);
  }

  @Override
  public void destroyDomain(long domain) {
    run("ibv_dealloc_pd", domain);
  }

  @Override
  public MemoryRegion register(long domain, long address, long bytes, boolean readable) {
    int access = VerbsAbi.IBV_ACCESS_LOCAL_WRITE | (readable ? VerbsAbi.IBV_ACCESS_REMOTE_READ : 0);
    return region(make("ibv_reg_mr", domain, address, bytes, access));
  }

  @Override
  public MemoryRegion registerDmaBuf(
      long domain, long address, long bytes, long offset, int descriptor) {
    int access = VerbsAbi.IBV_ACCESS_LOCAL_WRITE | VerbsAbi.IBV_ACCESS_REMOTE_READ;
    return region(make("ibv_reg_dmabuf_mr", domain, offset, bytes, address, descriptor, access));
  }

  @Override
  public void deregister(MemoryRegion region) {
    run("ibv_dereg_mr", region.handle());
  }

  @Override
  public long createCompletionQueue(long context, int entries) {
    return make("ibv_create_cq", context, entries, 0, 0, 0);
  }

  @Override
  public void destroyCompletionQueue(long queue) {
    run("ibv_destroy_cq", queue);
  }

  @Override
  public QueuePair createQueuePair(long domain, long completionQueue, int depth) {
    try (Frame frame = Frame.open()) {
      long wanted = frame.struct(VerbsAbi.QP_INIT_BYTES);
      frame.putLong(wanted + VerbsAbi.QP_INIT_SEND_CQ, completionQueue);
      frame.putLong(wanted + VerbsAbi.QP_INIT_RECV_CQ, completionQueue);
      frame.putInt(wanted + VerbsAbi.QP_INIT_SENDS, depth);
      frame.putInt(wanted + VerbsAbi.QP_INIT_RECEIVES, depth);
      frame.putInt(wanted + VerbsAbi.QP_INIT_SEND_SGES, 1);
      frame.putInt(wanted + VerbsAbi.QP_INIT_RECV_SGES, 1);
      frame.putInt(wanted + VerbsAbi.QP_INIT_TYPE, VerbsAbi.IBV_QPT_RC);
      long pair = make("ibv_create_qp", domain, wanted);
      return new QueuePair(pair, ALL.get(JAVA_INT, pair + VerbsAbi.QP_NUMBER));
    }
  }

  @Override
  public void destroyQueuePair(QueuePair pair) {
    run("ibv_destroy_qp", pair.handle());
  }

  @Override
  public void toInit(QueuePair pair, int port, boolean allowsReads) {
    try (Frame frame = Frame.open()) {
      long attributes = attributes(frame, VerbsAbi.IBV_QPS_INIT);
      putByte(frame, attributes + VerbsAbi.ATTR_PORT, port);
      frame.putInt(
          attributes + VerbsAbi.ATTR_ACCESS, allowsReads ? VerbsAbi.IBV_ACCESS_REMOTE_READ : 0);
      run("ibv_modify_qp", pair.handle(), attributes, VerbsAbi.TO_INIT);
    }
  }

  @Override
  public void toReadyToReceive(QueuePair pair, Route route) {
    try (Frame frame = Frame.open()) {
      long attributes = attributes(frame, VerbsAbi.IBV_QPS_RTR);
      frame.putInt(attributes + VerbsAbi.ATTR_MTU, route.mtu());
      frame.putInt(attributes + VerbsAbi.ATTR_PEER, route.queuePair());
      putByte(frame, attributes + VerbsAbi.ATTR_READS_IN, 1);
      putByte(frame, attributes + VerbsAbi.ATTR_RNR_TIMER, RNR_640_MICROSECONDS);
      putByte(frame, attributes + VerbsAbi.ATTR_PATH_PORT, route.port());
      putByte(frame, attributes + VerbsAbi.ATTR_SERVICE_LEVEL, route.serviceLevel());
      frame.putShort(attributes + VerbsAbi.ATTR_LID, route.lid());
      if (route.gidIndex() >= 0) {
        putByte(frame, attributes + VerbsAbi.ATTR_IS_GLOBAL, 1);
        frame.putLong(attributes + VerbsAbi.ATTR_GID, Long.reverseBytes(route.gid().high()));
        frame.putLong(
            attributes + VerbsAbi.ATTR_GID + Long.BYTES, Long.reverseBytes(route.gid().low()));
        putByte(frame, attributes + VerbsAbi.ATTR_GID_INDEX, route.gidIndex());
        putByte(frame, attributes + VerbsAbi.ATTR_HOP_LIMIT, MOST_HOPS);
        putByte(frame, attributes + VerbsAbi.ATTR_TRAFFIC_CLASS, route.trafficClass());
      }
      run("ibv_modify_qp", pair.handle(), attributes, VerbsAbi.TO_RTR);
    }
  }

  @Override
  public void toReadyToSend(QueuePair pair, int timeout, int retries) {
    try (Frame frame = Frame.open()) {
      long attributes = attributes(frame, VerbsAbi.IBV_QPS_RTS);
      putByte(frame, attributes + VerbsAbi.ATTR_TIMEOUT, timeout);
      putByte(frame, attributes + VerbsAbi.ATTR_RETRIES, retries);
      putByte(frame, attributes + VerbsAbi.ATTR_RNR_RETRIES, FOR_EVER);
      putByte(frame, attributes + VerbsAbi.ATTR_READS_OUT, 1);
      run("ibv_modify_qp", pair.handle(), attributes, VerbsAbi.TO_RTS);
    }
  }

  @Override
  public void postSend(QueuePair pair, long id, Span data) {
    postToSendQueue(pair, id, VerbsAbi.IBV_WR_SEND, data, Span.NONE);
  }

  @Override
  public void postRead(QueuePair pair, long id, Span into, Span from) {
    postToSendQueue(pair, id, VerbsAbi.IBV_WR_RDMA_READ, into, from);
  }

  @Override
  public void postReceive(QueuePair pair, long id, Span into) {
    try (Frame frame = Frame.open()) {
      post("ibv_post_recv", VerbsAbi.CONTEXT_POST_RECV, pair, frame, workRequest(frame, id, into));
    }
  }

  @Override
  public List<Completion> poll(long completionQueue) {
    try (Frame frame = Frame.open()) {
      long entries = frame.buffer(MOST_POLLED * VerbsAbi.WC_BYTES);
      frame.with(completionQueue).with(MOST_POLLED).with(entries);
      int count =
          (int)
              frame.call(
                  operation(completionQueue + VerbsAbi.CQ_CONTEXT, VerbsAbi.CONTEXT_POLL_CQ));
      if (count < 0) {
        throw failure("ibv_poll_cq", Errno.EIO.code());
      }
      List<Completion> polled = count == 0 ? List.of() : new ArrayList<>(count);
      for (long entry = entries; polled.size() < count; entry += VerbsAbi.WC_BYTES) {
        polled.add(
            new Completion(
                frame.getLong(entry + VerbsAbi.WC_ID),
                frame.getInt(entry + VerbsAbi.WC_STATUS),
                frame.getInt(entry + VerbsAbi.WC_LENGTH)));
      }
      return polled;
    }
  }

  private static void postToSendQueue(
      QueuePair pair, long id, int opcode, Span local, Span remote) {
    try (Frame frame = Frame.open()) {
      long request = workRequest(frame, id, local);
      frame.putInt(request + VerbsAbi.SEND_OPCODE, opcode);
      frame.putInt(request + VerbsAbi.SEND_FLAGS, VerbsAbi.IBV_SEND_SIGNALED);
      frame.putLong(request + VerbsAbi.SEND_REMOTE_ADDRESS, remote.address());
      frame.putInt(request + VerbsAbi.SEND_REMOTE_KEY, remote.key());
      post("ibv_post_send", VerbsAbi.CONTEXT_POST_SEND, pair, frame, request);
    }
  }

  /** The request for a receive is the start of that for a send. */
  private static long workRequest(Frame frame, long id, Span span) {
    long entry = frame.struct(VerbsAbi.SGE_BYTES);
    frame.putLong(entry + VerbsAbi.SGE_ADDRESS, span.address());
    frame.putInt(entry + VerbsAbi.SGE_LENGTH, span.bytes());
    frame.putInt(entry + VerbsAbi.SGE_KEY, span.key());
    long request = frame.struct(VerbsAbi.SEND_BYTES);
    frame.putLong(request + VerbsAbi.WR_ID, id);
    frame.putLong(request + VerbsAbi.WR_SGES, entry);
    // To some cards an entry of no bytes means 2 GiB.
    frame.putInt(request + VerbsAbi.WR_SGE_COUNT, span.bytes() == 0 ? 0 : 1);
    return request;
  }

  private static void post(String call, int slot, QueuePair pair, Frame frame, long request) {
    frame.with(pair.handle()).with(request).with(frame.word());
    int code = (int) frame.call(operation(pair.handle() + VerbsAbi.QP_CONTEXT, slot));
    if (code != 0) {
      throw failure(call, Math.abs(code));
    }
  }

  /** The calls of the data path are inline in the header, and go through the context's table. */
  private static MemorySegment operation(long contextPointer, int slot) {
    return MemorySegment.ofAddress(ALL.get(JAVA_LONG, ALL.get(JAVA_LONG, contextPointer) + slot));
  }

  /** Leaves out iWARP and EFA, which cannot connect queue pairs in this way. */
  private <T> T withDevices(Function<Map<String, Long>, T> use) {
    long list = make("ibv_get_device_list", 0);
    try (Frame frame = Frame.open()) {
      Map<String, Long> devices = new LinkedHashMap<>();
      for (long at = list; ALL.get(JAVA_LONG, at) != 0; at += Long.BYTES) {
        long device = ALL.get(JAVA_LONG, at);
        if (ALL.get(JAVA_INT, device + VerbsAbi.DEVICE_TRANSPORT) == VerbsAbi.IBV_TRANSPORT_IB) {
          devices.put(ALL.getString(device + VerbsAbi.DEVICE_NAME), device);
        }
      }
      try {
        return use.apply(devices);
      } finally {
        frame.with(list).call(find("ibv_free_device_list"));
      }
    }
  }

  /** Only sysfs tells this in every version of the library. */
  private static int roceVersion(long context, int port, int index) {
    String device =
        ALL.getString(ALL.get(JAVA_LONG, context + VerbsAbi.CONTEXT_DEVICE) + VerbsAbi.DEVICE_PATH);
    try {
      Path type = Path.of(device, "ports/" + port + "/gid_attrs/types/" + index);
      return Files.readString(type).contains("v2") ? 2 : 1;
    } catch (IOException notRoce) {
      return 1;
    }
  }

  private static MemoryRegion region(long handle) {
    return new MemoryRegion(
        handle,
        ALL.get(JAVA_INT, handle + VerbsAbi.MR_LKEY),
        ALL.get(JAVA_INT, handle + VerbsAbi.MR_RKEY));
  }

  private static long attributes(Frame frame, int state) {
    long attributes = frame.struct(VerbsAbi.ATTR_BYTES);
    frame.putInt(attributes + VerbsAbi.ATTR_STATE, state);
    return attributes;
  }

  private static int byBit(List<Integer> values, int bit) {
    return values.get(Math.min(Integer.numberOfTrailingZeros(bit), values.size() - 1));
  }

  private static int byteAt(Frame frame, long address) {
    return Byte.toUnsignedInt(frame.getBytes(address, 1)[0]);
  }

  private static void putByte(Frame frame, long address, int value) {
    frame.putBytes(address, new byte[] {(byte) value});
  }

  /** Calls a function that gives a pointer, or else null and {@code errno}. */
  private long make(String call, long... arguments) {
    MemorySegment function = find(call);
    try (Frame frame = Frame.open()) {
      long made = frame.withAll(arguments).call(function);
      if (made == 0) {
        throw failure(call, frame.errno());
      }
      return made;
    }
  }

  /** Calls a function that gives 0, an error's number, or -1 and {@code errno}. */
  private void run(String call, long... arguments) {
    MemorySegment function = find(call);
    try (Frame frame = Frame.open()) {
      int code = (int) frame.withAll(arguments).call(function);
      if (code != 0) {
        throw failure(call, code > 0 ? code : frame.errno());
      }
    }
  }

  private MemorySegment find(String call) {
    try {
      library = library == 0 ? Loader.open(LIBRARY) : library;
    } catch (UnsatisfiedLinkError e) {
      throw new PlatformException(
          call, NativeError.Source.OS, Errno.ENOENT.code(), String.valueOf(e.getMessage()));
    }
    MemorySegment function = Loader.find(library, call);
    if (function == null) {
      throw new PlatformException(
          call, NativeError.Source.OS, Errno.EOPNOTSUPP.code(), LIBRARY + " is too old to have it");
    }
    return function;
  }

  private static PlatformException failure(String call, int errno) {
    return new PlatformException(call, NativeError.Source.OS, errno, "");
  }
}
