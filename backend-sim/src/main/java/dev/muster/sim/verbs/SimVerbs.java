package dev.muster.sim.verbs;

import dev.muster.platform.Errno;
import dev.muster.platform.Resource;
import dev.muster.platform.Verbs;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.AddressSpace;
import dev.muster.sim.memory.Mapping;
import dev.muster.sim.memory.Pages;
import dev.muster.sim.os.DescriptorTable;
import dev.muster.sim.process.Account;
import dev.muster.sim.process.Client;
import dev.muster.sim.verbs.SimQueuePair.Request;
import dev.muster.sim.verbs.SimQueuePair.State;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** One process's libibverbs. */
public final class SimVerbs implements Verbs {
  /** An open device. */
  static final class Context {
    final Card card;

    Context(Card card) {
      this.card = card;
    }
  }

  /** Completions that have not been polled. */
  final class CompletionQueue {
    private final Context context;
    private final int room;
    private final List<Completion> entries = new ArrayList<>();

    CompletionQueue(Context context, int room) {
      this.context = context;
      this.room = room;
    }

    void add(Completion completion) {
      if (entries.size() == room) {
        client.report(
            Violation.Kind.UNDEFINED_USE, "a completion queue of " + room + " overflowed");
      }
      entries.add(completion);
    }
  }

  private record Live(Object object, Account.Entry entry) {}

  private static final String PEER_MEMORY = "/sys/module/nvidia_peermem/version";
  private static final int MOST_ENTRIES = 32_767;

  private final Client client;
  private final Fabric fabric;
  private final int host;
  private final AddressSpace space;
  private final DescriptorTable descriptors;
  private final Map<Long, Live> objects = new LinkedHashMap<>();
  private long lockedBytes;

  public SimVerbs(
      Client client, Fabric fabric, int host, AddressSpace space, DescriptorTable descriptors) {
    this.client = client;
    this.fabric = fabric;
    this.host = host;
    this.space = space;
    this.descriptors = descriptors;
  }

  /** Takes back all that a process held when it ended. */
  public void reclaim() {
    all(SimQueuePair.class).forEach(SimQueuePair::destroy);
    objects.clear();
  }

  @Override
  public List<String> devices() {
    client.act("ibv_get_device_list");
    return fabric.names(host);
  }

  @Override
  public long open(String device) {
    client.act("ibv_open_device");
    client.require(fabric.names(host).contains(device), Errno.ENODEV);
    return add(Resource.VERBS_OBJECT, new Context(fabric.card(host, device)), 0, device);
  }

  @Override
  public void close(long context) {
    client.act("ibv_close_device");
    Context closed = get(context, Context.class);
    if (all(Domain.class).anyMatch(domain -> domain.context.equals(closed))
        || all(CompletionQueue.class).anyMatch(queue -> queue.context.equals(closed))) {
      client.undefined("closed a device that is in use");
    }
    remove(context);
  }

  @Override
  public int ports(long context) {
    client.act("ibv_query_device");
    get(context, Context.class);
    return 1;
  }

  @Override
  public Port port(long context, int port) {
    client.ask("ibv_query_port", context);
    client.require(port == 1, Errno.EINVAL);
    return get(context, Context.class).card.port();
  }

  @Override
  public List<GidEntry> gids(long context, int port) {
    client.act("ibv_query_gid");
    client.require(port == 1, Errno.EINVAL);
    return get(context, Context.class).card.gids();
  }

  @Override
  public long createDomain(long context) {
    client.act("ibv_alloc_pd");
    Domain domain = new Domain(get(context, Context.class), client, space);
    return add(Resource.VERBS_OBJECT, domain, 0, "protection domain");
  }

  @Override
  public void destroyDomain(long domain) {
    client.act("ibv_dealloc_pd");
    Domain destroyed = get(domain, Domain.class);
    client.require(
        destroyed.regions.isEmpty()
            && all(SimQueuePair.class).noneMatch(pair -> pair.domain.equals(destroyed)),
        Errno.EBUSY);
    remove(domain);
  }

  @Override
  public MemoryRegion register(long domain, long address, long bytes, boolean readable) {
    client.act("ibv_reg_mr");
    client.require(bytes > 0, Errno.EINVAL);
    Mapping mapping = client.found(space.find(address), Errno.EFAULT);
    client.require(
        bytes <= mapping.end() - address
            && (mapping.isOnHost() || fabric.machineOf(host).files().containsKey(PEER_MEMORY)),
        Errno.EFAULT);
    var region = new Domain.Region(get(domain, Domain.class), mapping, address, bytes, readable);
    client.require(
        locks(region) <= fabric.machineOf(host).limits().lockedBytes() - lockedBytes, Errno.ENOMEM);
    return add(region);
  }

  @Override
  public MemoryRegion registerDmaBuf(
      long domain, long address, long bytes, long offset, int descriptor) {
    client.act("ibv_reg_dmabuf_mr");
    if (!(client.found(descriptors.find(descriptor), Errno.EBADF) instanceof DmaBuf buffer)
        || offset + bytes > buffer.bytes
        || address != buffer.address + offset) {
      throw client.fail(Errno.EINVAL);
    }
    return add(new Domain.Region(get(domain, Domain.class), buffer.mapping, address, bytes, true));
  }

  @Override
  public void deregister(MemoryRegion region) {
    client.act("ibv_dereg_mr");
    Domain.Region ended = get(region.handle(), Domain.Region.class);
    ended.domain().context.card.finishWritesToGpus();
    ended.domain().regions.remove(region.localKey());
    lockedBytes -= locks(ended);
    remove(region.handle());
  }

  @Override
  public long createCompletionQueue(long context, int entries) {
    client.act("ibv_create_cq");
    client.require(entries > 0 && entries <= MOST_ENTRIES, Errno.EINVAL);
    var queue = new CompletionQueue(get(context, Context.class), entries);
    return add(Resource.VERBS_OBJECT, queue, 0, "completion queue");
  }

  @Override
  public void destroyCompletionQueue(long queue) {
    client.act("ibv_destroy_cq");
    CompletionQueue destroyed = get(queue, CompletionQueue.class);
    client.require(
        all(SimQueuePair.class).noneMatch(pair -> pair.completions.equals(destroyed)), Errno.EBUSY);
    remove(queue);
  }

  @Override
  public QueuePair createQueuePair(long domain, long completionQueue, int depth) {
    client.act("ibv_create_qp");
    client.require(depth >= 0 && depth <= MOST_ENTRIES, Errno.EINVAL);
    var pair =
        new SimQueuePair(
            fabric,
            client.scheduler(),
            get(domain, Domain.class),
            get(completionQueue, CompletionQueue.class),
            depth);
    return new QueuePair(add(Resource.QUEUE_PAIR, pair, 0, ""), pair.number);
  }

  @Override
  public void destroyQueuePair(QueuePair pair) {
    client.act("ibv_destroy_qp");
    get(pair.handle(), SimQueuePair.class).destroy();
    remove(pair.handle());
  }

  @Override
  public void toInit(QueuePair pair, int port, boolean allowsReads) {
    SimQueuePair moved = modify(pair, State.RESET, State.INIT);
    client.require(port == 1, Errno.EINVAL);
    moved.allowsReads = allowsReads;
    moved.state = State.INIT;
  }

  @Override
  public void toReadyToReceive(QueuePair pair, Route route) {
    SimQueuePair moved = modify(pair, State.INIT);
    Card card = moved.domain.context.card;
    client.require(
        route.port() == 1
            && (route.gidIndex() >= 0 || !card.port().needsGid())
            && route.gidIndex() < card.gids().size(),
        Errno.EINVAL);
    moved.route = route;
    moved.state = State.READY_TO_RECEIVE;
  }

  @Override
  public void toReadyToSend(QueuePair pair, int timeout, int retries) {
    SimQueuePair moved = modify(pair, State.READY_TO_RECEIVE);
    moved.retryFor(timeout, retries);
    moved.state = State.READY_TO_SEND;
  }

  @Override
  public void postSend(QueuePair pair, long id, Span data) {
    client.act("ibv_post_send");
    SimQueuePair sender = get(pair.handle(), SimQueuePair.class);
    post(sender, State.READY_TO_SEND, sender.sends, new Request(id, data, null));
  }

  @Override
  public void postRead(QueuePair pair, long id, Span into, Span from) {
    client.act("ibv_post_send");
    SimQueuePair reader = get(pair.handle(), SimQueuePair.class);
    post(reader, State.READY_TO_SEND, reader.sends, new Request(id, into, from));
  }

  @Override
  public void postReceive(QueuePair pair, long id, Span into) {
    client.act("ibv_post_recv");
    SimQueuePair receiver = get(pair.handle(), SimQueuePair.class);
    post(receiver, State.INIT, receiver.receives, new Request(id, into, null));
  }

  @Override
  public List<Completion> poll(long completionQueue) {
    client.ask("ibv_poll_cq", completionQueue);
    List<Completion> entries = get(completionQueue, CompletionQueue.class).entries;
    List<Completion> polled = List.copyOf(entries);
    entries.clear();
    return polled;
  }

  private void post(SimQueuePair pair, State earliest, Deque<Request> queue, Request request) {
    if (pair.state.compareTo(earliest) < 0) {
      // Some drivers refuse this, and others post it.
      client.undefined("was given a queue pair that is not ready");
      throw client.fail(Errno.EINVAL);
    }
    client.require(queue.size() < pair.depth, Errno.ENOMEM);
    queue.add(request);
    pair.posted();
  }

  private SimQueuePair modify(QueuePair pair, State... from) {
    client.act("ibv_modify_qp");
    SimQueuePair found = get(pair.handle(), SimQueuePair.class);
    client.require(List.of(from).contains(found.state), Errno.EINVAL);
    return found;
  }

  /** Whole pages count, as often as they are registered. A GPU's do not. */
  private static long locks(Domain.Region region) {
    return region.mapping().isOnHost()
        ? Pages.roundUp(region.address() % Pages.PAGE + region.bytes(), Pages.PAGE)
        : 0;
  }

  private MemoryRegion add(Domain.Region region) {
    int key = (int) add(Resource.MEMORY_REGION, region, region.bytes(), "");
    region.domain().regions.put(key, region);
    lockedBytes += locks(region);
    return new MemoryRegion(key, key, key);
  }

  private long add(Resource kind, Object object, long bytes, String detail) {
    long handle = fabric.newNumber();
    objects.put(handle, new Live(object, client.acquire(kind, handle, bytes, detail)));
    return handle;
  }

  private void remove(long handle) {
    client.found(objects.remove(handle), Errno.EINVAL).entry.release();
  }

  /** A handle is a pointer, so a stale one crashes. */
  private <T> T get(long handle, Class<T> type) {
    Live live = objects.get(handle);
    if (live == null || !type.isInstance(live.object)) {
      client.undefined("was given a handle that is not a live " + type.getSimpleName());
      throw client.crash();
    }
    return type.cast(live.object);
  }

  private <T> Stream<T> all(Class<T> type) {
    return objects.values().stream().map(Live::object).filter(type::isInstance).map(type::cast);
  }
}
