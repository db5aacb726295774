package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.Failure;
import dev.muster.Link;
import dev.muster.Phase;
import dev.muster.core.context.Context;
import dev.muster.core.context.ControlBlock;
import dev.muster.core.context.JoinContext;
import dev.muster.core.context.Recorder;
import dev.muster.core.control.Activity;
import dev.muster.core.control.NodeExchange;
import dev.muster.core.device.CpuProcessor;
import dev.muster.core.device.CuMemChoice;
import dev.muster.core.device.DriverStart;
import dev.muster.core.device.GpuLocation;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.Gpus;
import dev.muster.core.device.PciPlace;
import dev.muster.core.device.Processor;
import dev.muster.core.executor.CpuExecutor;
import dev.muster.core.executor.Executor;
import dev.muster.core.executor.GpuExecutor;
import dev.muster.core.link.Linker;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.plan.GpuFacts;
import dev.muster.core.plan.GpuWiring;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Once;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.window.ShmNames;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import dev.muster.platform.StepList;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One rank's way from a started session to a communicator. Each stage needs only what all ranks
 * posted in earlier ones, so one thread can take many ranks through them side by side.
 */
public final class BringUp {
  /** Makes the control block reachable for a processor, and gives its address there. */
  public interface BlockPin {
    long pin(Processor processor, ControlBlock block, Owner owner);
  }

  /** Tells processes apart, where pids and host names cannot. */
  private record ProcessToken(Once<Long> value) {}

  private final Session session;
  private final JoinContext join;
  private final Platform platform;
  private final Joiner joiner;
  private final Gpus gpus;
  private final BlockPin blockPin;
  private final boolean bindCpus;
  private final Deque<Runnable> stages = new ArrayDeque<>();
  private final List<Phase> phases = new ArrayList<>();
  private Processor processor;
  private long phaseStart;
  private long scratch;
  private @Nullable Communicator communicator;

  public BringUp(Session session, Joiner joiner, BlockPin blockPin, boolean bindCpus) {
    this.session = session;
    this.join = session.context();
    this.platform = join.platform();
    this.joiner = joiner;
    this.gpus = joiner.sessions().gpus();
    this.blockPin = blockPin;
    this.bindCpus = bindCpus;
    this.processor = new CpuProcessor(platform.memory());
    this.phaseStart = platform.tasks().nanoTime();
    stages.add(this::introduce);
  }

  /** Runs one stage, and gives the communicator after the last. */
  public Optional<Communicator> advance() {
    try {
      stages.remove().run();
    } catch (RuntimeException e) {
      throw session.calls().fail(e);
    }
    return Optional.ofNullable(communicator);
  }

  private void introduce() {
    Settings settings = join.settings();
    join.failure().step("opening the device");
    Optional<GpuFacts> gpuFacts = settings.cpu() ? Optional.empty() : Optional.of(openGpu());
    long process = processToken();
    endPhase("device", Failure.JOINING);

    session.waits().forGuarded(() -> session.hasMetPeers() ? Activity.NOBODY : Activity.DEVICE);
    Context context = session.loop().context().orElseThrow();
    session.waits().alarmAt(context.block().alarm(context.localRank()));
    endPhase("rendezvous", "comparing settings");

    RankFacts facts =
        new RankFacts(
            context.localRank(),
            context.rank(),
            process,
            settings.bufferSize(),
            settings.ringOrder(),
            settings.maxBlocks(),
            settings.peerAccess(),
            settings.p2pLevel(),
            gpuFacts);
    exchange().post(Failure.JOINING, facts.toBytes());
    stages.add(() -> survey(context));
  }

  /** This costs no time, since the control task is meeting the others meanwhile. */
  private GpuFacts openGpu() {
    Settings settings = join.settings();
    DriverStart driver = DriverStart.of(platform, session.waits());
    GpuProcessor gpu =
        gpus.open(
            settings.device().orElseGet(() -> Gpus.currentOrdinal(platform.driver())),
            join.log(),
            session.waits());
    processor = gpu;
    CuMemChoice cuMem = CuMemChoice.of(gpu, driver, settings, session.waits(), session.imports());
    if (cuMem.needsAllContexts(driver.version())) {
      gpus.createAllContexts(gpu, join.log(), session.waits());
    }
    GpuProcessor.Identity identity = gpu.identity();
    join.log()
        .info("device " + identity.ordinal() + " has bus id " + identity.busId() + "; " + cuMem);
    scratch = DeviceBacking.allocate(gpu, StepList.SCRATCH_BYTES, session.imports());
    gpu.zero(scratch, StepList.SCRATCH_BYTES, session.waits());
    return new GpuFacts(
        identity.uuid(),
        identity.busId(),
        identity.placement().map(GpuLocation::nvmlIndex).orElse(-1),
        platform.driver().deviceCount(),
        cuMem.device().on(),
        cuMem.host().on(),
        identity.multiprocessors(),
        driver.launchBlocking() ? 0 : settings.hardwareQueues(),
        identity.streamWaits());
  }

  private long processToken() {
    Self self = platform.self();
    return self.once(ProcessToken.class, () -> new ProcessToken(new Once<>(platform.tasks())))
        .value()
        .get(session.waits(), () -> ByteBuffer.wrap(self.random(Long.BYTES)).getLong());
  }

  /** Finds out how the GPUs are wired, if that can matter. */
  private void survey(Context context) {
    List<RankFacts> ranks = exchange().collect().stream().map(RankFacts::fromBytes).toList();
    long distinct = Plan.distinctGpus(ranks);
    if (distinct < (context.table().nodes() > 1 ? 1 : 2)) {
      plan(context, Plan.of(ranks, Collections.nCopies(ranks.size(), GpuWiring.UNKNOWN)));
      return;
    }
    GpuWiring own =
        processor instanceof GpuProcessor gpu
            ? GpuWiring.of(
                distinct > 1 ? gpu.nvLinks(join.log(), session.imports()) : List.of(),
                PciPlace.ofGpu(platform.storage(), gpu.identity().busId()))
            : GpuWiring.UNKNOWN;
    exchange().post("comparing GPUs", own.write().toBytes());
    stages.add(
        () ->
            plan(
                context,
                Plan.of(
                    ranks,
                    exchange().collect().stream()
                        .map(WireReader::new)
                        .map(GpuWiring::read)
                        .toList())));
  }

  private void plan(Context context, Plan plan) {
    RankFacts self = plan.rank(context.localRank());
    BitSet elsewhere = new BitSet();
    plan.ranks().forEach(other -> elsewhere.set(other.localRank(), !other.sharesProcess(self)));
    session.loop().watch(elsewhere);
    plan.needlessSharer(context.localRank())
        .ifPresent(
            other ->
                join.log()
                    .warn(
                        "ranks "
                            + plan.rank(other).rank()
                            + " and "
                            + context.rank()
                            + " share a GPU while others stand idle; give each rank its own device"));
    endPhase("plan", "linking");

    RankResources resources =
        new RankResources(
            context,
            session.waits(),
            exchange(),
            plan,
            processor,
            gpus,
            session.exports(),
            session.imports());
    Executor executor =
        processor instanceof GpuProcessor gpu
            ? new GpuExecutor(
                resources,
                session.activity(),
                session.loop(),
                blockPin.pin(gpu, context.block(), session.imports()),
                scratch)
            : new CpuExecutor(resources, session.activity());
    session.calls().use(executor);
    Linker linker = new Linker(resources, executor::copy, bindCpus);
    stages.addAll(linker.stages());
    stages.add(() -> finish(resources, linker.links(), executor));
  }

  private void finish(RankResources resources, Links links, Executor executor) {
    if (resources.context().localRank() == 0) {
      new ShmNames(resources).sweep();
    }
    DataPlane data = DataPlane.open(session, resources, links, executor);
    endPhase("links", "between calls");
    communicator =
        new RankCommunicator(session, resources, data, executor, joiner, List.copyOf(phases));
    join.log()
        .info(
            "buffer size "
                + join.settings().bufferSize()
                + ", ring "
                + resources.plan().ring().ranks().stream()
                    .map(resources.context().node()::rankOf)
                    .toList()
                + ", ring-direct "
                + communicator.isRingDirect());
    for (Link link : communicator.links()) {
      join.log()
          .info(
              "link to rank "
                  + link.to()
                  + " is "
                  + link.kind()
                  + (link.reason().isEmpty() ? "" : ": " + link.reason()));
    }
    session.loop().watchdog().joined();
    session.activity().history().end(0);
  }

  private NodeExchange exchange() {
    return session.loop().exchange();
  }

  private void endPhase(String name, String nextStep) {
    long now = platform.tasks().nanoTime();
    phases.add(new Phase(name, Duration.ofNanos(now - phaseStart)));
    Recorder.bringUp(join, phases.getLast());
    phaseStart = now;
    join.failure().step(nextStep);
  }
}
