package dev.muster.harness.junit;

import dev.muster.harness.Breach;
import dev.muster.harness.Scenario;
import dev.muster.harness.fault.FaultKind;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Makes a method a test that runs as every rank of a simulated job, many times over, and fails if
 * any run breaks a promise. The method takes a {@link dev.muster.harness.Rank}, and any parameters
 * that JUnit resolves.
 *
 * {@snippet :
 * @Simulated(topology = "dgx-h100", ranks = 8, faults = EVERY_CALL)
 * void myStartUpCleansUpAfterAnyFailure(Rank rank) {
 *   try (var engine =
 *       MyEngine.start(rank.backend(), rank.id(), rank.index(), rank.count(), rank.options())) {}
 * }
 * }
 *
 * <p>Join with {@link dev.muster.harness.Rank#options}: the rank's device, time-out, root and
 * generation travel through them alone.
 *
 * <p>All ranks and runs share the test's instance, and runs go side by side. So keep state in local
 * variables.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Test
@ExtendWith(SimulatedExtension.class)
public @interface Simulated {
  /**
   * Where the ranks run: {@code sim}, or in real processes on {@code host} or {@code cuda}. There
   * each rank calls the method on a new instance of its class, which JUnit has not set up, and the
   * method may take only the rank. See {@link Scenario#onHost}.
   */
  String backend() default "sim";

  /** A preset's name, or the path of a machine's description. */
  String topology() default Scenario.DEFAULT_TOPOLOGY;

  /** The number of ranks. */
  int ranks() default 2;

  /** How many consecutive ranks are threads of one process. */
  int ranksPerProcess() default 1;

  /** How hard to try. */
  Faults faults() default Faults.NONE;

  /** The kinds of fault to try; if none are given, all that can happen to the job. */
  FaultKind[] kinds() default {};

  /**
   * Faults for every run, as {@link dev.muster.harness.fault.Fault#parse} reads them. Each must
   * strike.
   */
  String[] inject() default {};

  /** The seed from which all runs follow. */
  long seed() default 0;

  /** Under how many schedules {@link Faults#EVERY_CALL} tries each fault. */
  int schedules() default 1;

  /** How many random runs to make. A test that is free-running or real makes none. */
  int runs() default 100;

  /** Breaches to let pass. */
  Breach.Kind[] ignoring() default {};

  /** Whether threads run freely: see {@link Scenario#freeRunning}. */
  boolean freeRunning() default false;

  /**
   * The name of a method of the test that takes the {@link Scenario} and returns another: for
   * options, kernels' stand-ins, restarts and checks on each {@link dev.muster.harness.Run}.
   */
  String with() default "";

  /**
   * A failure's replay line, to make that one run and no other. The system property {@code
   * muster.replay} does the same.
   */
  String replay() default "";
}
