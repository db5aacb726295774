package dev.muster.harness.probe;

import dev.muster.harness.LedgerEntry;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.harness.fault.Intrusion;
import dev.muster.harness.fault.NativeCalls;
import dev.muster.platform.CudaError;
import dev.muster.platform.Endpoint;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.Resource;
import dev.muster.platform.Sockets;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Makes one process's faults happen. Thread-safe. */
final class Injector {
  // A caller that retries a lasting error must see time pass, or it never reaches its deadline.
  private static final long RETRY_COST_NANOS = 5_000_000;

  private final Platform platform;
  private final List<Fault> faults;
  private final ProcessControl processControl;
  private final Ledger ledger;
  private final Map<Fault, InjectedFault> injectedFaults = new LinkedHashMap<>();
  private final Map<Integer, Runnable> interrupters = new TreeMap<>();

  /** The errors that should have ended a real context, and which its rank goes on getting. */
  private final Map<Integer, Effect> stickyErrors = new ConcurrentHashMap<>();

  private final BitSet locks = new BitSet();
  private final BitSet addressed = new BitSet();
  private final BitSet answered = new BitSet();
  private volatile @Nullable Endpoint endpoint;
  private volatile boolean over;

  Injector(Platform platform, List<Fault> faults, ProcessControl processControl, Ledger ledger) {
    this.platform = platform;
    this.faults = List.copyOf(faults);
    this.processControl = processControl;
    this.ledger = ledger;
  }

  boolean countsAnyCall() {
    return faults.stream().anyMatch(fault -> fault.point().equals(Fault.ANY));
  }

  synchronized void onInterrupt(int rank, Runnable action) {
    interrupters.put(rank, action);
  }

  void meetsAt(Endpoint endpoint) {
    if (!(endpoint instanceof Endpoint.Inet inet && inet.port() == 0)) {
      this.endpoint = endpoint;
    }
  }

  /**
   * Follows the calls that {@link InjectedFault#known} and {@link InjectedFault#locking} depend on.
   */
  void noteResult(Occurrence site, Object[] arguments, @Nullable Object result) {
    if (!faults.isEmpty()) {
      follow(site, arguments, result);
    }
  }

  private synchronized void follow(Occurrence site, Object[] arguments, @Nullable Object result) {
    if (result instanceof Sockets.Received received && received.bytes() > 0) {
      addressed.set(site.rank());
    } else if (result instanceof Integer sent && sent > 0 && site.point().equals("sendmsg")) {
      answered.set(site.rank(), addressed.get(site.rank()));
    } else if (site.point().equals("flock") || site.point().equals("close")) {
      locks.set((Integer) arguments[0], Boolean.TRUE.equals(result));
    }
  }

  void end() {
    over = true;
  }

  synchronized List<InjectedFault> injectedFaults() {
    return List.copyOf(injectedFaults.values());
  }

  /**
   * Lets each fault strike that is due here.
   *
   * @return the effect that the caller must carry out on the call itself, if there is one
   */
  @Nullable Effect pass(Occurrence site) {
    Effect onCall =
        stickyErrors.isEmpty() || !needsContext(site.point())
            ? null
            : stickyErrors.get(site.rank());
    for (Fault fault : faults) {
      if (fault.rank() == site.rank()
          && (fault.lasting()
              ? site.nthFor(fault) >= fault.nth()
              : site.nthFor(fault) == fault.nth())
          && fault.point().equals(site.point())
          && hasTarget(fault.effect())) {
        note(fault);
        Effect left = inject(fault, site.nthFor(fault) > fault.nth());
        onCall = onCall instanceof Effect.Fail || left == null ? onCall : left;
      }
    }
    return onCall;
  }

  private static boolean needsContext(String call) {
    return call.matches("cu(?!Init|Driver|Device|Ctx.etCurrent|CtxGetDevice|Pointer|Thread).*");
  }

  /** An outsider cannot meddle with a socket before the process has named one. */
  private boolean hasTarget(Effect effect) {
    return !(effect instanceof Effect.Intrude(Intrusion how)
        && how != Intrusion.UNLINK
        && endpoint == null);
  }

  private void note(Fault fault) {
    long now = processControl.nanoTime();
    synchronized (this) {
      injectedFaults.putIfAbsent(
          fault, new InjectedFault(fault, now, answered.get(fault.rank()), !locks.isEmpty()));
    }
  }

  private @Nullable Effect inject(Fault fault, boolean again) {
    switch (fault.effect()) {
      case Effect.Fail(NativeError error) -> {
        if (again && NativeCalls.isTransient(fault.point(), error)) {
          holdUp(RETRY_COST_NANOS);
        } else if (error instanceof CudaError cuda
            && cuda.isSticky()
            && !processControl.failContext(fault.rank(), cuda)) {
          stickyErrors.putIfAbsent(fault.rank(), fault.effect());
        }
        return fault.effect();
      }
      case Effect.Shorten _, Effect.Absent _ -> {
        return fault.effect();
      }
      case Effect.Delay(Duration time) -> holdUp(time.toNanos());
      case Effect.Stall _ -> processControl.stall();
      case Effect.Kill _ -> processControl.kill();
      case Effect.Terminate(Duration grace) -> {
        processControl.killAfter(grace);
        interrupters(_ -> true).forEach(Runnable::run);
      }
      case Effect.Interrupt _ -> interrupters(rank -> rank == fault.rank()).forEach(Runnable::run);
      case Effect.LoseGpu _ -> processControl.loseGpu(fault.rank());
      case Effect.Outage outage -> processControl.suffer(outage);
      case Effect.Intrude(Intrusion how) -> intrude(how);
    }
    return null;
  }

  private synchronized List<Runnable> interrupters(IntPredicate ofRank) {
    return interrupters.entrySet().stream()
        .filter(entry -> ofRank.test(entry.getKey()))
        .map(Map.Entry::getValue)
        .toList();
  }

  private void intrude(Intrusion how) {
    Endpoint target = endpoint;
    if (how == Intrusion.UNLINK) {
      Intruder.remove(
          processControl.outsider(),
          ledger.held().stream()
              .filter(held -> held.resource() == Resource.NAME)
              .map(LedgerEntry::handle)
              .toList());
    } else if (target != null) {
      Intruder.meddle(processControl.outsider(), how, target, () -> over);
    }
  }

  private void holdUp(long nanos) {
    Tasks tasks = platform.tasks();
    long end = tasks.nanoTime() + nanos;
    boolean interrupted = false;
    for (long left = nanos; left > 0; left = end - tasks.nanoTime()) {
      try {
        tasks.sleep(left);
      } catch (InterruptedException _) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
