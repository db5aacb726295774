package dev.muster.conformance.rules;

import dev.muster.conformance.lab.Job;
import dev.muster.conformance.lab.Lab;
import dev.muster.conformance.lab.Need;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;

/**
 * The property behind one rule.
 *
 * @param id its number in RULES.md
 * @param needs what a lab must have for it to apply
 * @param cases for a lab and the number of a try, what may be tried
 */
public record Rule(String id, List<Need> needs, BiFunction<Lab, Integer, Arbitrary<Case>> cases) {
  /** One input, with the check that throws an {@link AssertionError} if the rule is broken. */
  public record Case(String input, Runnable check) {}

  /** A check of a job and something more. */
  interface Check<V> {
    void run(Lab lab, Job job, V value);
  }

  /** Holds for every such job. */
  static Rule of(String id, Jobs jobs, BiConsumer<Lab, Job> check) {
    return new Rule(
        id,
        jobs.needs(),
        (lab, _) ->
            jobs.in(lab).map(job -> new Case(job.toString(), () -> check.accept(lab, job))));
  }

  /** Holds for every such job and value. */
  static <V> Rule of(String id, Jobs jobs, Arbitrary<V> values, Check<V> check) {
    return of(id, jobs, (IntFunction<Arbitrary<V>>) _ -> values, check);
  }

  /** Holds for every such job and each row of a table. The tries take the rows in turn. */
  static <V> Rule of(String id, Jobs jobs, List<V> rows, Check<V> check) {
    IntFunction<Arbitrary<V>> values = attempt -> Arbitraries.just(rows.get(attempt % rows.size()));
    return of(id, jobs, values, check);
  }

  /** The same, where the lab also has this. */
  Rule needing(Need need) {
    return new Rule(id, Stream.concat(Stream.of(need), needs.stream()).toList(), cases);
  }

  /** Why it does not apply in a lab, if it does not. */
  public Optional<String> obstacle(Lab lab) {
    return needs.stream().flatMap(need -> lab.lacks(need).stream()).findFirst();
  }

  private static <V> Rule of(
      String id, Jobs jobs, IntFunction<Arbitrary<V>> values, Check<V> check) {
    return new Rule(
        id,
        jobs.needs(),
        (lab, attempt) ->
            Combinators.combine(jobs.in(lab), values.apply(attempt))
                .as(
                    (job, value) ->
                        new Case(job + "; " + value, () -> check.run(lab, job, value))));
  }
}
