package dev.muster.core.rank;

import dev.muster.Communicator;
import dev.muster.Link;
import dev.muster.Phase;
import dev.muster.Ring;
import dev.muster.RingOrder;
import dev.muster.core.collective.CpuEngine;
import dev.muster.core.collective.Engine;
import dev.muster.core.collective.GpuEngine;
import dev.muster.core.collective.NodeCollectives;
import dev.muster.core.control.Job;
import dev.muster.core.control.Mesh;
import dev.muster.core.device.Cpu;
import dev.muster.core.device.CuMemChoice;
import dev.muster.core.device.DriverStart;
import dev.muster.core.device.Gpu;
import dev.muster.core.device.Gpus;
import dev.muster.core.device.Placement;
import dev.muster.core.device.Processor;
import dev.muster.core.link.Heritage;
import dev.muster.core.link.Holdings;
import dev.muster.core.link.Linker;
import dev.muster.core.link.Links;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.plan.GpuFacts;
import dev.muster.core.plan.Plan;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.plan.Turns;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Once;
import dev.muster.core.support.Owner;
import dev.muster.core.window.Leftovers;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import dev.muster.platform.StepList;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One rank's way from a started session to a communicator. Each stage needs only what all ranks
 * posted in earlier ones, so one thread can take many ranks through them side by side.
 */
public final class BringUp {
  /** Makes the board reachable for a processor, and gives its address there. */
  public interface BoardPin {
    long pin(Processor processor, Owner owner);
  }

  /** Tells processes apart, where pids and host names cannot. */
  private record ProcessToken(Once<Long> value) {}

  private final Session session;
  private final Job job;
  private final Platform platform;
  private final Joiner joiner;
  private final Gpus gpus;
  private final Optional<Heritage> heritage;
  private final BoardPin boardPin;
  private final boolean bindCpus;
  private final Deque<Runnable> stages = new ArrayDeque<>();
  private final List<Phase> phases = new ArrayList<>();
  private long phaseStart;
  private long scratch;
  private @Nullable Communicator communicator;

  public BringUp(
      Session session,
      Joiner joiner,
      BoardPin boardPin,
      boolean bindCpus,
      Optional<Heritage> heritage) {
    this.session = session;
    this.job = session.job();
    this.platform = job.platform();
    this.joiner = joiner;
    this.heritage = heritage;
    this.gpus = joiner.sessions().gpus();
    this.boardPin = boardPin;
    this.bindCpus = bindCpus;
    this.phaseStart = platform.tasks().nanoTime();
    stages.add(this::introduce);
  }

  /** Runs one stage, and gives the communicator after the last. */
  public Optional<Communicator> advance() {
    try {
      stages.remove().run();
    } catch (RuntimeException e) {
      throw job.fail(e);
    }
    return Optional.ofNullable(communicator);
  }

  private void introduce() {
    Settings settings = job.settings();
    job.step("opening the device");
    Processor processor = new Cpu(platform.memory());
    Optional<GpuFacts> gpuFacts = Optional.empty();
    if (!settings.cpu()) {
      DriverStart driver = DriverStart.of(platform, session.waits());
      Gpu gpu =
          gpus.open(
              settings.device().orElseGet(() -> Gpus.currentOrdinal(platform.driver())),
              job.log(),
              session.waits());
      processor = gpu;
      gpuFacts = Optional.of(describe(gpu, driver));
      // Here it costs no time, since the control task is meeting the others meanwhile.
      scratch = DeviceBacking.allocate(gpu, StepList.SCRATCH_BYTES, session.borrowed());
      gpu.zero(scratch, StepList.SCRATCH_BYTES, session.waits());
    }
    long process = processToken();
    endPhase("device", "joining");
    session.waits().forRendezvous();
    endPhase("rendezvous", "comparing settings");
    RankFacts facts =
        new RankFacts(
            job.rank(),
            job.members().self(),
            process,
            settings.bufferSize(),
            settings.ringOrder(),
            settings.peerAccess(),
            gpuFacts);
    session.exchange().post("joining", facts.toBytes());
    Processor chosen = processor;
    stages.add(() -> plan(chosen));
  }

  private GpuFacts describe(Gpu gpu, DriverStart driver) {
    Settings settings = job.settings();
    CuMemChoice cuMem = CuMemChoice.of(gpu, driver, settings, session.waits(), session.borrowed());
    if (cuMem.needsAllContexts(driver.version())) {
      gpus.createAllContexts(gpu, job.log(), session.waits());
    }
    Gpu.Identity identity = gpu.identity();
    job.log()
        .info("device " + identity.ordinal() + " has bus id " + identity.busId() + "; " + cuMem);
    return new GpuFacts(
        identity.uuid(),
        identity.busId(),
        identity.placement().map(Placement::nvmlIndex).orElse(-1),
        platform.driver().deviceCount(),
        cuMem.device().on(),
        cuMem.host().on(),
        driver.launchBlocking() ? 0 : settings.hardwareQueues(),
        settings.ringOrder() == RingOrder.FASTEST_LINKS
            ? Placement.nvLinks(platform.nvml(), identity.busId(), job.log(), session.borrowed())
            : List.of());
  }

  private long processToken() {
    Self self = platform.self();
    return self.once(ProcessToken.class, () -> new ProcessToken(new Once<>(platform.tasks())))
        .value()
        .get(session.waits(), () -> ByteBuffer.wrap(self.random(Long.BYTES)).getLong());
  }

  private void plan(Processor processor) {
    Plan plan = Plan.of(session.exchange().collect().stream().map(RankFacts::fromBytes).toList());
    BitSet elsewhere = new BitSet();
    plan.ranks()
        .forEach(other -> elsewhere.set(other.rank(), !other.sharesProcess(plan.rank(job.rank()))));
    Mesh.watch(job, elsewhere);
    plan.needlessSharer(job.rank())
        .ifPresent(
            other ->
                job.log()
                    .warn(
                        "ranks "
                            + plan.rank(other).name()
                            + " and "
                            + job.members().self()
                            + " share a GPU while others stand idle; give each rank its own device"));
    endPhase("plan", "linking");
    Engine engine =
        processor instanceof Gpu gpu
            ? startEngine(gpu, plan)
            : new CpuEngine(job, session.waits(), Turns.of(plan));
    Holdings holdings =
        new Holdings(
            job, session.waits(), plan, processor, gpus, session.lent(), session.borrowed());
    if (heritage.isPresent()) {
      Links links = heritage.get().claim(holdings);
      session.exchange().post("clearing an annex", new byte[0]);
      stages.add(session.exchange()::collect);
      stages.add(() -> finish(holdings, links, engine));
      return;
    }
    Linker linker = new Linker(holdings, session.exchange(), engine::runAlone, bindCpus);
    stages.addAll(linker.stages());
    stages.add(() -> finish(holdings, linker.links(), engine));
  }

  private Engine startEngine(Gpu gpu, Plan plan) {
    long board = boardPin.pin(gpu, session.borrowed());
    Engine engine = new GpuEngine(job, session.waits(), gpu, Turns.of(plan), board, scratch);
    session.use(engine);
    return engine;
  }

  private void finish(Holdings holdings, Links links, Engine engine) {
    engine.connect(links);
    if (job.rank() == 0) {
      new Leftovers(holdings).sweep();
    }
    Ring ring = holdings.plan().ring();
    OneNode node =
        new OneNode(
            session.exchange(),
            ring,
            links.isRingDirect(),
            links.describe(),
            new NodeCollectives(job, session.waits(), links, ring.ranks(), engine));
    World world =
        job.members().spansNodes()
            ? new ManyNodes(holdings, session.cluster().orElseThrow(), node)
            : node;
    endPhase("links", "between calls");
    communicator =
        new RankCommunicator(session, holdings, links, engine, world, joiner, List.copyOf(phases));
    job.log()
        .info(
            "buffer size "
                + job.settings().bufferSize()
                + ", ring "
                + ring.ranks().stream().map(job.members()::rankOf).toList()
                + ", ring-direct "
                + communicator.isRingDirect());
    for (Link link : communicator.links()) {
      job.log()
          .info(
              "link to rank "
                  + link.to()
                  + " is "
                  + link.kind()
                  + (link.reason().isEmpty() ? "" : ": " + link.reason()));
    }
    session.waits().joined();
    session.exchange().end();
  }

  private void endPhase(String name, String nextStep) {
    long now = platform.tasks().nanoTime();
    phases.add(new Phase(name, Duration.ofNanos(now - phaseStart)));
    phaseStart = now;
    job.step(nextStep);
  }
}
