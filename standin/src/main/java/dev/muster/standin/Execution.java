package dev.muster.standin;

import dev.muster.Internal;
import dev.muster.harness.Breach;
import dev.muster.platform.Resource;
import dev.muster.standin.client.Symbols;
import dev.muster.standin.run.Observed;
import dev.muster.standin.run.Problem;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What one run of a program did.
 *
 * @param exits each copy's exit status, or 128 and its signal; -1 if it never started or never
 *     ended
 * @param calls how many it made of the driver, NVML and the runtime
 * @param leaks what its processes held as they exited. That is no failure
 * @param breaches its hang, crashes and violations
 * @param races accesses by two streams that nothing orders, with both stacks. They are no failure,
 *     since a kernel that was skipped may be what orders them
 * @param skippedKernels the kernels that it launched and that had no stand-in
 * @param unsupported the calls that failed because the stand-in lacks them
 * @param notes what else the user should know, in sentences
 * @param output the last 16 KiB of each copy's standard output and error
 */
public record Execution(
    List<Integer> exits,
    long calls,
    List<Leak> leaks,
    List<Breach> breaches,
    List<String> races,
    List<String> skippedKernels,
    List<String> unsupported,
    List<String> notes,
    String output,
    Duration time) {
  /**
   * What a rank got from one place in its code, and never released.
   *
   * @param stack the frames of the call, innermost first, such as {@code start (server.c:41)}
   */
  public record Leak(
      int rank, Resource resource, String call, int count, long bytes, List<String> stack) {
    /** It may gain components. */
    @Internal
    public Leak {}
  }

  /** It may gain components. */
  @Internal
  public Execution {}

  static Execution of(Observed run) {
    var symbols = new Symbols();
    symbols.learn(run.leaks().stream().map(left -> left.site().stack()).toList());
    // A program that succeeds has dealt with the crash of its child.
    Stream<Problem> grave =
        Stream.concat(
            run.problems().stream(), run.succeeded() ? Stream.empty() : run.crashes().stream());
    List<String> notes = new ArrayList<>(run.advice());
    if (run.succeeded()) {
      run.crashes().stream()
          .map(crash -> "The program went on after " + crash.headline() + ".")
          .distinct()
          .forEach(notes::add);
    }
    run.missed()
        .forEach(
            fault ->
                notes.add("The fault " + fault + " did not strike, because that call never came."));
    Set<String> causes = new HashSet<>();
    return new Execution(
        run.exits().stream().map(exit -> exit.map(Observed.Exit::code).orElse(-1)).toList(),
        run.calls(),
        run.leaks().stream()
            .map(
                left ->
                    new Leak(
                        left.rank(),
                        left.resource(),
                        left.site().entry().call(),
                        left.count(),
                        left.bytes(),
                        symbols.describe(left.site().stack())))
            .toList(),
        grave
            .filter(problem -> causes.add(problem.cause(symbols)))
            .map(problem -> problem.toBreach(symbols))
            .toList(),
        run.races().stream()
            .filter(race -> causes.add(race.cause(symbols)))
            .map(race -> race.toBreach(symbols).detail())
            .toList(),
        run.skippedKernels(),
        run.unsupported(),
        List.copyOf(notes),
        run.output(),
        run.time());
  }

  /** Whether every copy exited with 0, and there was no breach. */
  public boolean ok() {
    return breaches.isEmpty() && exits.stream().allMatch(exit -> exit == 0);
  }

  /**
   * Returns this if it is {@link #ok}.
   *
   * @throws AssertionError with the breaches and the output, if not
   */
  public Execution requireOk() {
    if (!ok()) {
      throw new AssertionError(
          Stream.of(
                  List.of("The program ended with " + exits + "."),
                  breaches,
                  notes,
                  List.of(output))
              .flatMap(List::stream)
              .map(Object::toString)
              .collect(Collectors.joining("\n")));
    }
    return this;
  }
}
