package dev.muster.conformance.protocol;

import static dev.muster.conformance.protocol.SimulatedJob.ID;
import static dev.muster.conformance.protocol.SimulatedJob.OPTIONS;
import static dev.muster.conformance.protocol.SimulatedJob.numbers;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.Backend;
import dev.muster.LocalRanks;
import dev.muster.Options;
import dev.muster.PendingJoin;
import dev.muster.core.Backends;
import dev.muster.platform.Platform;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What no signature declares, thrown on one of Muster's own threads, must not end it silently. */
class UndeclaredTest {
  @ParameterizedTest
  @CsvSource({"environment, false", "loadSteps, false", "tryLock, false", "resolve, true"})
  void aFullHeapFailsAJoinAtOnceAndLeavesNothing(String call, boolean rooted) {
    Options options = (rooted ? OPTIONS.root("localhost:5000") : OPTIONS).device(0);
    SimulatedJob job =
        new SimulatedJob("dgx-a100", 1)
            .process(
                backend -> {
                  Platform platform =
                      (Platform)
                          failingOnce(
                              Platform.class, backend.platform(), call, new AtomicBoolean());
                  try (Backend failing = Backends.onGpus(platform);
                      PendingJoin join = failing.startJoin(ID, 0, 1, options)) {
                    join.await().close();
                  }
                });
    job.run();
    assertThat(job.endings.getFirst().thrown())
        .hasCauseInstanceOf(OutOfMemoryError.class)
        .hasMessageContaining("-Xmx");
    assertThat(job.endings.getFirst().at()).isLessThan(Duration.ofSeconds(5));
  }

  @Test
  void aCheckedExceptionInEachAbortsTheJob() {
    IOException checked = new IOException("as Scala throws it");
    new SimulatedJob("dgx-a100", 1)
        .process(
            backend -> {
              try (LocalRanks ranks = backend.initAll(numbers("0 1"), OPTIONS)) {
                assertThatThrownBy(
                        () ->
                            ranks.each(
                                comm -> {
                                  if (comm.rank() == 1) {
                                    UndeclaredTest.<RuntimeException>throwUndeclared(checked);
                                  }
                                  comm.barrier();
                                  return true;
                                }))
                    .hasCause(checked);
              }
            })
        .succeed();
  }

  @SuppressWarnings("unchecked")
  private static <E extends Exception> void throwUndeclared(Exception e) throws E {
    throw (E) e;
  }

  /** The platform, or one of its parts, with a call that runs out of memory the first time. */
  private static Object failingOnce(
      Class<?> type, Object target, String call, AtomicBoolean failed) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (_, method, arguments) -> {
          if (method.getName().equals(call) && !failed.getAndSet(true)) {
            throw new OutOfMemoryError("Java heap space");
          }
          try {
            Object result = method.invoke(target, arguments);
            return type == Platform.class
                ? failingOnce(method.getReturnType(), result, call, failed)
                : result;
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }
}
