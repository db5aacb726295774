package dev.muster.conformance;

import dev.muster.Link;
import dev.muster.LinkKind;
import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import dev.muster.conformance.lab.ProcessSettings;
import dev.muster.conformance.lab.RankSpec;
import dev.muster.conformance.lab.Route;
import dev.muster.conformance.lab.SimLab;
import dev.muster.conformance.rules.Rule;
import dev.muster.harness.Run;
import dev.muster.harness.jobs.StandardJob;
import dev.muster.sim.machine.Container;
import dev.muster.sim.machine.Machine;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Holds a machine to the file that describes it. Jobs are compared with the same jobs on the file's
 * simulation, so the gate needs no second account of when links fall back.
 */
public final class Gate {
  private static final long BYTES = 1 << 20;

  private final Lab lab;
  private final Machine machine;
  private final SimLab model;

  /** A gate for the machine of a lab, which should be like this one. */
  public Gate(Lab lab, Machine expected) {
    this.lab = lab;
    this.machine = expected;
    this.model = SimLab.on(expected, List.of());
  }

  /**
   * Fails on each way in which the node, as {@code muster doctor} captures it, is less.
   *
   * @param tolerance the fraction by which a speed may fall short
   */
  public void checkCapture(Machine node, double tolerance, Consumer<Verdict> listener) {
    Shortfalls less = new Shortfalls(node, machine);
    listener.accept(check("expect.devices", "No GPU is less than in the file", less::ofDevices));
    listener.accept(check("expect.links", "No link is less than in the file", less::ofLinks));
    listener.accept(
        check("expect.driver", "The driver is no older than the file's", less::ofSoftware));
    listener.accept(check("expect.host", "The host has what the file's has", less::ofHost));
    listener.accept(
        check("expect.health", "No GPU has a fault that the file lacks", less::ofHealth));
    listener.accept(
        check(
            "expect.speeds",
            "Copies are as fast as the file says",
            () -> less.ofSpeeds(tolerance)));
  }

  /**
   * Counts the GPUs, and proves each alone and each pair, between threads and between processes.
   */
  public void checkGpus(Consumer<Verdict> listener) {
    int found = lab.equipment().gpus().size();
    int expected = model.equipment().gpus().size();
    listener.accept(
        check(
            "expect.gpus",
            "Every GPU of the file is there",
            () ->
                found == expected
                    ? List.of()
                    : List.of(
                        "%s has %d GPUs, but %d are here"
                            .formatted(machine.name(), expected, found))));
    for (int first = 0; first < Math.min(found, expected); first++) {
      for (int second = first; second < Math.min(found, expected); second++) {
        List<RankSpec> specs = List.of(new RankSpec(0, first, 0), new RankSpec(0, second, 0));
        listener.accept(
            check(
                "expect." + first + "-" + second,
                first == second
                    ? "GPU " + first + " works"
                    : "GPUs " + first + " and " + second + " link as the file says",
                () ->
                    Stream.of(false, true)
                        .flatMap(apart -> fallback(specs, apart).stream())
                        .toList()));
      }
    }
  }

  /** Fails on each of these rules that was skipped for want of something that the file has. */
  public Verdict checkSkips(List<Rule> rules) {
    return check(
        "expect.skips",
        "The file explains every skipped rule",
        () ->
            rules.stream()
                .filter(rule -> rule.needs().stream().noneMatch(this::explains))
                .flatMap(rule -> rule.obstacle(lab).map(why -> rule.id() + " " + why).stream())
                .toList());
  }

  private boolean explains(Need need) {
    return switch (need) {
      case MADE_TO_ORDER -> true;
      case HUGE_PAGES -> machine.limits().hugePages() < Need.FREE_HUGE_PAGES;
      // A file does not list mounts.
      case HUGETLBFS -> true;
      // A container can seldom make others.
      case CONTAINERS, HOSTS, ONE_HOST ->
          !machine.defaultProcess().container().equals(Container.HOST);
      case GPU, SECOND_GPU, NVML -> model.lacks(need).isPresent();
    };
  }

  private Optional<String> fallback(List<RankSpec> specs, boolean apart) {
    String between = apart ? "between processes" : "between threads";
    Run promised = pair(model, specs, apart);
    if (!promised.succeeded()) {
      // Two processes cannot share an exclusive GPU, say.
      return Optional.empty();
    }
    Run found = pair(lab, specs, apart);
    if (!found.succeeded() || !found.breaches().isEmpty()) {
      return Optional.of(between + ":\n" + found);
    }
    Link link = linkOf(found);
    LinkKind kind = linkOf(promised).kind();
    return link.kind() == kind || link.reason().isEmpty()
        ? Optional.empty()
        : Optional.of(
            "%s the link is %s, not %s: %s".formatted(between, link.kind(), kind, link.reason()));
  }

  private static Run pair(Lab lab, List<RankSpec> specs, boolean apart) {
    Job job = Job.of(lab.sites().getFirst(), specs, Route.BEST, 0);
    return lab.run(
        apart ? job.asProcesses() : job,
        rank -> {
          ProcessSettings.of(rank).inherit();
          new StandardJob(BYTES).run(rank);
        });
  }

  private static Link linkOf(Run run) {
    return run.outcome(0).joined().orElseThrow().links().stream()
        .filter(link -> link.to() == 1)
        .findFirst()
        .orElseThrow();
  }

  private static Verdict check(String id, String title, Supplier<List<String>> problems) {
    long start = System.nanoTime();
    String reason = String.join("\n", problems.get());
    Verdict.Status status = reason.isEmpty() ? Verdict.Status.PASSED : Verdict.Status.FAILED;
    return new Verdict(id, title, status, 1, reason, Duration.ofNanos(System.nanoTime() - start));
  }
}
