package dev.muster.standin.run;

import dev.muster.harness.Breach;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.nccl.Installation;
import dev.muster.sim.Report;
import dev.muster.sim.Violation;
import dev.muster.standin.calls.MachineState;
import dev.muster.standin.calls.ProcessState;
import dev.muster.standin.calls.ProgramLedger;
import dev.muster.standin.client.ClientProcess;
import dev.muster.standin.wire.ProgramListener;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs a program once, on a machine of its own. */
public final class ProgramRunner {
  /** How long a program has to end, once the thread that runs it is interrupted. */
  private static final Duration GRACE = Duration.ofSeconds(5);

  private final Launch launch;
  private final MachineState machine;
  private final ProgramInjector injector;
  private final List<Copy> copies;
  private final List<Problem> problems = new ArrayList<>();
  private final long start = System.nanoTime();
  private boolean interrupted;

  private ProgramRunner(Launch launch) {
    this.launch = launch;
    this.machine = new MachineState(launch.machine(), launch.kernels());
    this.injector = new ProgramInjector(machine, launch.faults());
    this.copies =
        Stream.generate(() -> new Copy(launch.command().getFirst()))
            .limit(launch.ranks().orElse(1))
            .toList();
  }

  /**
   * Returns once nothing of the program is left. An interrupt sends it SIGTERM, and stays set.
   *
   * @throws IllegalArgumentException if it cannot be started
   */
  public static Observed run(Launch launch) {
    Libraries.folder();
    try {
      return new ProgramRunner(launch).run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  private Observed run() throws IOException {
    List<Problem> crashes;
    try (var trace = new ProgramTrace(launch.trace());
        var server =
            new Server(
                machine,
                injector,
                trace,
                (channel, hello) -> copies.get((int) hello.word(0)).supervise(channel))) {
      try {
        startCopies(server.name());
        if (!awaitCopies(
            launch.timeout().orElse(Effect.MAX_TIME).minusNanos(System.nanoTime() - start))) {
          String headline =
              "the program had not ended after "
                  + launch.timeout().orElseThrow().toMillis() / 1e3
                  + " s";
          problems.add(new Problem(Breach.Kind.HANG, headline, server.threads()));
        }
      } catch (InterruptedException _) {
        interrupted = true;
        terminateCopies();
      } finally {
        crashes = server.crashes();
        copies.forEach(Copy::finish);
      }
    }
    Observed observed = observed(machine.finish(), crashes);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return observed;
  }

  private void startCopies(String server) throws IOException, InterruptedException {
    Map<String, String> launcher =
        launch.ranks().isPresent() ? torchrunVariables(server) : Map.of();
    List<Integer> order =
        IntStream.range(0, copies.size())
            .boxed()
            .sorted(Comparator.comparing(this::lateness))
            .toList();
    for (int rank : order) {
      if (atStart(rank).anyMatch(Effect.Absent.class::isInstance)) {
        copies.get(rank).exit.complete(Optional.empty());
        continue;
      }
      Thread.sleep(lateness(rank).minusNanos(System.nanoTime() - start));
      List<String> command =
          new ArrayList<>(
              List.of(
                  Libraries.folder().resolve(Libraries.SUPERVISOR).toString(),
                  Integer.toString(rank)));
      command.addAll(launch.command());
      var builder = new ProcessBuilder(command);
      Map<String, String> variables = builder.environment();
      variables.putAll(launcher);
      if (!launcher.isEmpty()) {
        List.of("RANK", "LOCAL_RANK").forEach(name -> variables.put(name, Integer.toString(rank)));
      }
      variables.putAll(launch.environment());
      variables.put(ProgramListener.VARIABLE, server);
      if (!launch.ownNccl()) {
        Installation.addTo(variables);
      }
      if (launch.simulated()) {
        Libraries.addTo(variables);
      }
      copies
          .get(rank)
          .start(
              launch.inheritIo()
                  ? builder.inheritIO()
                  : builder.redirectErrorStream(true).redirectInput(new File("/dev/null")));
    }
  }

  private Map<String, String> torchrunVariables(String runId) throws IOException {
    String size = Integer.toString(copies.size());
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return Map.of(
          "WORLD_SIZE",
          size,
          "LOCAL_WORLD_SIZE",
          size,
          "GROUP_RANK",
          "0",
          "MASTER_ADDR",
          free.getInetAddress().getHostAddress(),
          "MASTER_PORT",
          Integer.toString(free.getLocalPort()),
          "TORCHELASTIC_RUN_ID",
          runId);
    }
  }

  private Stream<Effect> atStart(int rank) {
    return launch.faults().stream()
        .filter(each -> each.call().equals(Fault.START) && each.fault().rank() == rank)
        .map(each -> each.fault().effect());
  }

  private Duration lateness(int rank) {
    return atStart(rank)
        .map(effect -> effect instanceof Effect.Delay(Duration time) ? time : Duration.ZERO)
        .reduce(Duration.ZERO, Duration::plus);
  }

  private boolean awaitCopies(Duration limit) throws InterruptedException {
    try {
      CompletableFuture.allOf(
              copies.stream().map(copy -> copy.exit).toArray(CompletableFuture<?>[]::new))
          .get(limit.toNanos(), TimeUnit.NANOSECONDS);
      return true;
    } catch (TimeoutException _) {
      return false;
    } catch (ExecutionException e) {
      throw new CompletionException(e.getCause());
    }
  }

  private void terminateCopies() {
    copies.forEach(Copy::terminate);
    try {
      awaitCopies(GRACE);
    } catch (InterruptedException _) {
      // Then it is killed at once.
    }
  }

  private Observed observed(Report report, List<Problem> seen) {
    List<Problem> races = new ArrayList<>();
    Stream.concat(report.violations().stream(), machine.violations().stream())
        .forEach(
            each ->
                (each.kind() == Violation.Kind.DATA_RACE ? races : problems).add(Problem.of(each)));
    for (Report.Uncaught each : report.uncaught()) {
      problems.add(
          new Problem(
              Breach.Kind.WRONG_RESULT,
              each.process() + ": " + each.thread() + " threw " + each.thrown(),
              List.of()));
    }
    List<Optional<Observed.Exit>> exits = copies.stream().map(copy -> copy.exit.join()).toList();
    List<Problem> crashes = new ArrayList<>(seen);
    for (int rank = 0; rank < exits.size(); rank++) {
      int signal = exits.get(rank).map(Observed.Exit::signal).orElse(0);
      String death = " died of " + Server.signalName(signal);
      if (signal != 0
          && !wasSent(signal)
          && seen.stream().noneMatch(crash -> crash.headline().contains(death))) {
        crashes.add(
            new Problem(
                Breach.Kind.CRASH,
                (exits.size() == 1 ? "the program" : "rank " + rank) + death,
                List.of()));
      }
    }
    return new Observed(
        exits,
        injector.points(),
        machine.processes().stream().flatMap(ProgramRunner::leaks).toList(),
        List.copyOf(problems),
        races,
        crashes,
        injector.missed(),
        machine.skippedKernels(),
        machine.unsupported(),
        machine.advice(),
        copies.stream().map(Copy::output).collect(Collectors.joining()),
        Duration.ofNanos(System.nanoTime() - start));
  }

  /** Whether Muster sent a signal. A launcher may pass its child's on to itself or to the rest. */
  private boolean wasSent(int signal) {
    return (signal == ClientProcess.SIGKILL || signal == ClientProcess.SIGTERM)
        && (interrupted
            || launch.faults().stream()
                .map(each -> each.fault().effect())
                .anyMatch(
                    effect -> effect instanceof Effect.Kill || effect instanceof Effect.Terminate));
  }

  private static Stream<Observed.Left> leaks(ProcessState process) {
    Map<List<Object>, Observed.Left> bySite = new LinkedHashMap<>();
    for (ProgramLedger.Item item : process.leaks()) {
      bySite.merge(
          List.of(item.resource(), item.site()),
          new Observed.Left(process.rank(), item.resource(), item.site(), 1, item.bytes()),
          (some, one) ->
              new Observed.Left(
                  one.rank(),
                  one.resource(),
                  one.site(),
                  some.count() + 1,
                  some.bytes() + one.bytes()));
    }
    return bySite.values().stream();
  }
}
