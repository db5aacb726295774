package dev.muster.standin.calls;

import dev.muster.platform.Resource;
import dev.muster.sim.AttachedProcess;
import dev.muster.sim.RealProcess;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.ProcessSetup;
import dev.muster.standin.client.ClientProcess;
import dev.muster.standin.wire.ProgramChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the stand-in libraries keep for one process. */
public final class ProcessState {
  private static final long FIRST_HANDLE = 0x6d75_0000_0000_0000L;

  final MachineState machine;
  final ClientProcess client;
  final boolean forkedAfterInit;

  /** The context of each device on which the runtime has a reference. */
  final Map<Integer, Long> runtimeContexts = new ConcurrentHashMap<>();

  /** The device of each context that the process has had. */
  final Map<Long, Integer> contextDevices = new ConcurrentHashMap<>();

  /** How often each device's context has been reset or destroyed. */
  final Map<Integer, Integer> contextLives = new ConcurrentHashMap<>();

  /** What each descriptor that the process exported is called, and the call that made it. */
  final Map<String, Throwable> descriptors = new ConcurrentHashMap<>();

  volatile boolean initialized;
  volatile boolean hasExportedIpc;

  private final int rank;
  private final ProgramLedger ledger = new ProgramLedger(this::acquisitions);
  private final Map<Class<?>, Object> parts = new ConcurrentHashMap<>();
  private final AtomicLong handles = new AtomicLong(FIRST_HANDLE);
  private final Callbacks callbacks;
  private volatile @Nullable AttachedProcess driver;
  private volatile @Nullable AttachedProcess nvml;
  private volatile boolean exiting;
  private final CountDownLatch end = new CountDownLatch(1);
  private List<ProgramLedger.Item> leaks = List.of();

  ProcessState(MachineState machine, ClientProcess client, int rank, boolean forkedAfterInit) {
    this.machine = machine;
    this.client = client;
    this.rank = rank;
    this.forkedAfterInit = forkedAfterInit;
    this.callbacks = new Callbacks(client);
  }

  public int rank() {
    return rank;
  }

  public ClientProcess client() {
    return client;
  }

  public ProgramLedger ledger() {
    return ledger;
  }

  public Callbacks callbacks() {
    return callbacks;
  }

  /** What reports call it. */
  public String name() {
    return "rank " + rank;
  }

  /** The driver reads CUDA_VISIBLE_DEVICES as it starts, which may be long after NVML has. */
  AttachedProcess driver() {
    AttachedProcess known = driver;
    return known != null ? known : attachDriver();
  }

  private synchronized AttachedProcess attachDriver() {
    if (driver == null) {
      driver = attach(client.memory());
    }
    return driver;
  }

  synchronized AttachedProcess nvml() {
    if (nvml == null) {
      nvml = attach(client.memory());
    }
    return nvml;
  }

  private AttachedProcess attach(RealProcess real) {
    if (hasEnded()) {
      throw new ProgramChannel.Closed();
    }
    return machine.simulation.attach(rank, name(), client.environment(), real);
  }

  /** The GPUs that the process sees, as places in the machine's list, by ordinal. */
  public List<Integer> gpus() {
    Machine described = machine.simulation.machine();
    ProcessSetup stated = described.process(rank);
    var variables = new HashMap<>(stated.environment());
    variables.putAll(client.environment());
    return described
        .view(new ProcessSetup(stated.container(), OptionalInt.of(0), variables))
        .cudaDevices();
  }

  /** The state that one group of calls keeps for the process. */
  <T> T part(Class<T> type, Supplier<T> maker) {
    return type.cast(parts.computeIfAbsent(type, _ -> maker.get()));
  }

  /** A handle for something that only the stand-in knows. */
  long newHandle() {
    return handles.addAndGet(Long.BYTES);
  }

  /** As on a real machine, a child that is forked once the driver has started cannot use it. */
  boolean poisonsForks() {
    return initialized || forkedAfterInit;
  }

  /** Notes that the process is exiting of its own accord, so that what it holds is left behind. */
  public void exiting() {
    if (!exiting && !descriptors.isEmpty()) {
      client.openFiles().stream()
          .distinct()
          .map(descriptors::get)
          .filter(Objects::nonNull)
          .forEach(site -> ledger.add(Resource.DESCRIPTOR, 0, site));
    }
    exiting = true;
  }

  public boolean hasEnded() {
    return end.getCount() == 0;
  }

  /** Waits for its end, for no longer than this, and says whether it came. */
  public boolean awaitEnd(Duration time) {
    try {
      return end.await(time.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      return hasEnded();
    }
  }

  /** Takes back all that the process held. */
  public void end() {
    List<ProgramLedger.Item> held = exiting && !hasEnded() ? ledger.items() : List.of();
    synchronized (this) {
      if (!hasEnded()) {
        leaks = held;
        attached().forEach(each -> each.process().exit());
        callbacks.cancel();
        client.close();
        end.countDown();
      }
    }
  }

  /** What it left behind, once it has ended. A process that was killed leaves nothing. */
  public synchronized List<ProgramLedger.Item> leaks() {
    return leaks;
  }

  private List<AttachedProcess.Acquisition> acquisitions() {
    return attached().flatMap(each -> each.acquisitions().stream()).toList();
  }

  private Stream<AttachedProcess> attached() {
    return Stream.of(driver, nvml).filter(Objects::nonNull);
  }
}
