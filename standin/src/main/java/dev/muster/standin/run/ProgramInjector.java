package dev.muster.standin.run;

import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import dev.muster.standin.calls.Caller;
import dev.muster.standin.calls.MachineState;
import dev.muster.standin.calls.ProcessState;
import dev.muster.standin.calls.ProgramSite;
import dev.muster.standin.client.ClientProcess;
import dev.muster.standin.client.NativeStack;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramMessage;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToLongBiFunction;

/** Counts a run's calls by their sites, and carries its faults out. */
final class ProgramInjector {
  /** A site of one rank. */
  private static final class Counter {
    final int order;
    final ProgramSite site;
    final int rank;
    final List<Armed> faults;
    final AtomicInteger passes = new AtomicInteger();

    Counter(int order, int rank, ProgramSite site, List<Armed> faults) {
      this.order = order;
      this.rank = rank;
      this.site = site;
      this.faults = faults;
    }
  }

  private record Armed(CallFault fault, AtomicInteger passes) {
    boolean strikes() {
      int pass = passes.incrementAndGet();
      return fault.fault().lasting() ? pass >= fault.fault().nth() : pass == fault.fault().nth();
    }
  }

  private record Key(int rank, String call, NativeStack stack) {}

  private final MachineState machine;
  private final List<Armed> armed;
  private final Map<Key, Counter> counters = new ConcurrentHashMap<>();
  private final AtomicInteger sites = new AtomicInteger();

  ProgramInjector(MachineState machine, List<CallFault> faults) {
    this.machine = machine;
    this.armed =
        faults.stream()
            .filter(fault -> !fault.call().equals(Fault.START))
            .map(fault -> new Armed(fault, new AtomicInteger()))
            .toList();
  }

  /** Makes calls from a site, with whatever faults strike there. */
  ToLongBiFunction<Caller, ProgramMessage> at(int rank, ProgramSite site) {
    Counter counter =
        counters.computeIfAbsent(
            new Key(rank, site.entry().call(), site.stack()),
            _ -> {
              String id = armed.isEmpty() ? "" : site.stack().id();
              return new Counter(
                  sites.getAndIncrement(),
                  rank,
                  site,
                  armed.stream().filter(each -> each.fault.matches(rank, site, id)).toList());
            });
    return (caller, message) -> {
      counter.passes.incrementAndGet();
      NativeError error = null;
      for (Armed each : counter.faults) {
        if (each.strikes()) {
          Effect effect = each.fault.fault().effect();
          error = effect instanceof Effect.Fail fail ? fail.error() : error;
          carryOut(effect, caller);
        }
      }
      if (error == null) {
        return caller.call(site, message);
      }
      caller.process().ledger().excuse(site.entry(), message.word(0));
      return caller.fail(site.entry(), message, error.code());
    };
  }

  /** Each site that was passed, in the order of first passes. */
  List<Observed.Point> points() {
    return counters.values().stream()
        .sorted(Comparator.comparingInt(counter -> counter.order))
        .map(counter -> new Observed.Point(counter.rank, counter.site, counter.passes.get()))
        .toList();
  }

  /** The faults whose calls never came. */
  List<CallFault> missed() {
    return armed.stream()
        .filter(each -> each.passes.get() < each.fault.fault().nth())
        .map(Armed::fault)
        .toList();
  }

  private void carryOut(Effect effect, Caller caller) {
    ProcessState process = caller.process();
    switch (effect) {
      case Effect.Fail(CudaError error) when error.isSticky() -> caller.failContext(error);
      case Effect.Delay(Duration time) -> process.awaitEnd(time);
      case Effect.Stall _ -> process.client().signal(ClientProcess.SIGSTOP);
      case Effect.Kill _ -> {
        process.client().signal(ClientProcess.SIGKILL);
        throw new ProgramChannel.Closed();
      }
      case Effect.Terminate(Duration grace) -> {
        process.client().signal(ClientProcess.SIGTERM);
        Thread.startVirtualThread(
            () -> {
              if (!process.awaitEnd(grace)) {
                process.client().signal(ClientProcess.SIGKILL);
              }
            });
      }
      case Effect.LoseGpu _ -> {
        List<Integer> gpus = process.gpus();
        if (!gpus.isEmpty()) {
          machine
              .simulation()
              .loseGpu(gpus.get(caller.device().orElse(process.rank()) % gpus.size()));
        }
      }
      default -> {}
    }
  }
}
