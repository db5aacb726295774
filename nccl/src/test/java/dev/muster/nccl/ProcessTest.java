package dev.muster.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A program is as it was, although a JVM has started inside it. The cases are in process.c. */
class ProcessTest {
  private static Program process(String name) {
    return new Program(Program.compiled("process"), name);
  }

  /** A status above 128 is death by a signal. */
  @ParameterizedTest
  @CsvSource({
    "earlier_handlers, 0",
    "later_handler, 0",
    "overflow_handler, 11",
    "blocked_signal, 0",
    "small_stacks, 0",
    "forks, 0",
    "limits_and_locale, 0",
    "exit_handlers, 42",
    "exit_from_handler, 14",
    "crash, 139",
    "broken_pipe, 141"
  })
  void theProgramEndsAsItWouldWithoutAJvm(String name, int status, @TempDir Path folder) {
    Program.Outcome outcome = process(name).in(folder).run();

    assertThat(outcome.status()).as(outcome.err()).isEqualTo(status);
    assertThat(outcome.out()).isEmpty();
    assertThat(folder).isEmptyDirectory();
  }

  @ParameterizedTest
  @CsvSource({"8192", "hard"})
  void theMainThreadKeepsItsStack(String limit) {
    new Program(
            "bash", "-c", "ulimit -s $1 && exec $0 deep_stack", Program.compiled("process"), limit)
        .run()
        .success();
  }

  @ParameterizedTest
  @CsvSource({
    "MUSTER_JAVA_HOME, /nowhere, set MUSTER_JAVA_HOME",
    "MUSTER_JAVA_OPTS, -XX:NoSuchFlag, did not start",
    "MUSTER_JAVA_OPTS, -Xmx1k, did not start",
    "MUSTER_CLASS_PATH, '', jars are not in",
    "MUSTER_CLASS_PATH, /nowhere, cannot load Muster"
  })
  void aJvmThatCannotStartIsAnErrorAndNotTheEnd(String variable, String value, String message) {
    assertThat(process("without_jvm").with(variable, value).run().success()).contains(message);
  }

  @Test
  void theLibrarySaysNothingUnasked() {
    assertThat(process("work").run()).isEqualTo(new Program.Outcome(0, "", ""));
  }
}
