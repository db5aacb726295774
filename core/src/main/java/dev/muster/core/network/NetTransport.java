package dev.muster.core.network;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.context.Context;
import dev.muster.core.control.Activity;
import dev.muster.core.control.ControlLoop;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.PciPlace;
import dev.muster.core.executor.Compiler;
import dev.muster.core.executor.CpuExecutor;
import dev.muster.core.executor.Executor;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.plan.Fifos;
import dev.muster.core.plan.GpuFacts;
import dev.muster.core.plan.Plan;
import dev.muster.core.schedule.CallSchedule;
import dev.muster.core.settings.Variables;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WaitStrategy;
import dev.muster.core.wire.Secret;
import dev.muster.platform.Loop;
import dev.muster.platform.Platform;
import dev.muster.platform.Plugin;
import dev.muster.platform.Port;
import dev.muster.platform.Step;
import dev.muster.platform.Storage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's way to ranks in other nodes. To a kernel each of them is a port like any other, whose
 * far end is the proxy. Nothing connects or listens until an operation needs it.
 */
public final class NetTransport implements Compiler.Network {
  /** How long CollNet may take to connect, before the job goes on without it. */
  private static final Duration COLLNET_TIME = Duration.ofSeconds(10);

  private final RankResources resources;
  private final Context context;
  private final Activity activity;
  private final ControlLoop loop;
  private final Owner.Part threadPart;
  private final OpenNetwork network;
  private final int deviceIndex;
  private final Optional<GpuDirect> gpuDirect;
  private final Map<Integer, PeerMemory> peers = new ConcurrentHashMap<>();
  private final Set<Lane.Id> lanes = new HashSet<>();
  private @Nullable ProxyThread thread;
  private @Nullable Started started;

  private record Started(
      Fifos fifos, boolean separateHeaders, NetDevice device, Forwarder forwarder, Owner memory) {}

  /** Chooses the network, the rank's device in it, and whether that reaches the GPU itself. */
  public NetTransport(
      RankResources resources, Activity activity, ControlLoop loop, Secret secret, String usualIp) {
    this.resources = resources;
    this.context = resources.context();
    this.activity = activity;
    this.loop = loop;
    this.threadPart = resources.imports().part();
    this.network =
        OpenNetwork.open(
            context.join(),
            this::thread,
            resources.waits(),
            secret,
            Optional.of(usualIp),
            activity::networkMoved);
    this.deviceIndex = nearest(network.devices());
    this.gpuDirect =
        resources.processor() instanceof GpuProcessor gpu ? tryGpuDirect(gpu) : Optional.empty();
    context
        .log()
        .info(
            "the network is "
                + name()
                + ": "
                + network.description(deviceIndex)
                + gpuDirect.map(way -> ", with GPUDirect by " + way).orElse(""));
  }

  public String name() {
    return network.name();
  }

  /** Equal for ranks whose networks can talk to each other. */
  public String label() {
    return (network.sockets().isPresent() ? "the built-in network " : "the network ") + name();
  }

  public boolean usesGpuDirect() {
    return gpuDirect.isPresent();
  }

  /** The set of reductions that this rank's CollNet offers. */
  public long reductions() {
    return network.collNet().map(Choice.CollNet::reductions).orElse(0L);
  }

  /** The ranks to which a connection has been made, ascending. Any thread may ask. */
  public List<Integer> connected() {
    return peers.keySet().stream().filter(peer -> peer != context.rank()).sorted().toList();
  }

  /** Starts the proxy. With {@code separateHeaders}, some rank of the job uses GPUDirect. */
  public void start(Fifos fifos, boolean separateHeaders, Executor executor) {
    LongConsumer idle =
        network.sockets().isPresent() ? network.sockets().get()::await : this::sleep;
    Forwarder forwarder = new Forwarder(context.join(), activity, loop, idle);
    NetResources made;
    Owner memory;
    if (network.sockets().isPresent() && executor instanceof CpuExecutor cpu) {
      threadPart.close();
      memory = resources.imports().part().owner();
      NetResources inline = new NetResources();
      resources
          .imports()
          .push(() -> Failures.report(inline.release(), OptionalInt.of(context.rank())));
      made = inline;
      cpu.drive(forwarder);
    } else {
      made = thread().resources;
      memory = thread().memory;
      thread().serve(forwarder, context, activity);
    }
    NetDevice device =
        new NetDevice(
            context.join(), resources.processor(), loop, network.net(), deviceIndex, made);
    started = new Started(fifos, separateHeaders, device, forwarder, memory);
  }

  /**
   * Connects the nodes' lowest ranks in CollNet, together with all other ranks, and says which
   * reductions it can do. If any cannot connect in time, there are none.
   *
   * @param reductions those that every rank offers
   */
  public BiPredicate<DataType, ReduceOp> connectCollNet(long reductions) {
    if (reductions == 0) {
      return (_, _) -> false;
    }
    Optional<CollNetJoin> own =
        context.localRank() != 0
            ? Optional.empty()
            : Optional.of(
                new CollNetJoin(
                    resources,
                    network.collNet().orElseThrow(),
                    nearest(network.collNet().orElseThrow().devices()),
                    Objects.requireNonNull(started).fifos(),
                    Collections.min(
                        List.of(COLLNET_TIME, context.settings().timeout().dividedBy(4)))));
    List<byte[]> all =
        loop.gather("finding CollNet", own.map(CollNetJoin::listen).orElse(new byte[0])).get();
    List<byte[]> handles = context.table().leaders().stream().map(all::get).toList();
    boolean fails =
        handles.stream().anyMatch(handle -> handle.length == 0)
            || own.filter(join -> !join.connect(handles)).isPresent();
    if (loop.gather("joining CollNet", new byte[fails ? 1 : 0]).get().stream()
        .anyMatch(failed -> failed.length > 0)) {
      if (context.rank() == 0) {
        context.log().always("going on without CollNet, which has not connected on every host");
      }
      return (_, _) -> false;
    }
    own.ifPresent(
        join ->
            peers.put(
                context.rank(),
                join.serve(new Forwarder(context.join(), activity, loop, this::sleep), activity)));
    return (type, op) ->
        CollNetReduction.of(type, op).filter(each -> (reductions & each.bit()) != 0).isPresent();
  }

  @Override
  public Port port(int peer, CallSchedule.Kernel kernel) {
    Started now = Objects.requireNonNull(started);
    PeerMemory memory = peers.get(peer);
    if (memory == null) {
      memory =
          new PeerMemory(
              context.platform(),
              resources.processor(),
              peer,
              now.fifos(),
              gpuDirect,
              now.memory());
      peers.put(peer, memory);
    }
    for (Lane.Id lane : peer == context.rank() ? List.<Lane.Id>of() : lanesTo(peer, kernel)) {
      if (lanes.add(lane)) {
        now.forwarder().add(new NetLane(lane, now.device(), memory, now.separateHeaders()));
      }
    }
    return memory.onProcessor;
  }

  private static List<Lane.Id> lanesTo(int peer, CallSchedule.Kernel kernel) {
    List<Lane.Id> used = new ArrayList<>();
    for (Loop loop : kernel.tracks().stream().flatMap(List::stream).toList()) {
      for (Step step : loop.steps()) {
        for (int block = 0; block < loop.blocks() && step.kind() != Step.Kind.FLUSH; block++) {
          if (step.sends().contains(peer)) {
            used.add(new Lane.Id(peer, step.fifo(), block, true));
          }
          if (step.receives().contains(peer)) {
            used.add(new Lane.Id(peer, step.fifo(), block, false));
          }
        }
      }
    }
    return used;
  }

  private int nearest(List<Plugin.Properties> devices) {
    if (devices.size() == 1) {
      return 0;
    }
    Plan plan = resources.plan();
    Storage storage = context.platform().storage();
    List<NearestDevice.User> users =
        plan.ranks().stream()
            .map(
                rank ->
                    new NearestDevice.User(
                        plan.wiring().get(rank.localRank()).place(),
                        rank.gpu()
                            .map(GpuFacts::nvmlIndex)
                            .filter(index -> index >= 0)
                            .orElse(rank.rank())))
            .toList();
    return NearestDevice.of(
        devices.stream().map(device -> NearestDevice.Card.of(storage, device)).toList(),
        users,
        context.localRank());
  }

  private Optional<GpuDirect> tryGpuDirect(GpuProcessor gpu) {
    Platform platform = context.platform();
    Plugin.Properties device = network.devices().get(deviceIndex);
    List<GpuDirect> ways =
        GpuDirect.candidates(
            new Variables(platform),
            device,
            PciPlace.at(platform.storage(), device.pciPath()),
            resources.plan().wiring().get(context.localRank()).place());
    if (ways.isEmpty()) {
      return Optional.empty();
    }
    long bytes = GpuDirectTrial.BYTES;
    long address =
        Math.ceilDiv(DeviceBacking.allocate(gpu, 2 * bytes, thread().memory), bytes) * bytes;
    WaitStrategy wait = thread()::await;
    GpuDirectTrial.Scratch scratch =
        new GpuDirectTrial.Scratch(
            address,
            source -> gpu.write(address, source, wait),
            target -> gpu.read(address, target, wait));
    List<GpuDirect> proved = new ArrayList<>();
    thread()
        .call(
            resources.waits(),
            () ->
                GpuDirectTrial.firstThatWorks(
                        platform, network.net(), deviceIndex, ways, scratch, context.log()::warn)
                    .ifPresent(proved::add));
    return proved.stream().findFirst();
  }

  private ProxyThread thread() {
    if (thread == null) {
      thread = new ProxyThread(context.join(), resources.processor(), "net", threadPart.owner());
    }
    return thread;
  }

  private void sleep(long nanos) {
    Interrupts.sleep(context.platform().tasks(), nanos);
  }
}
