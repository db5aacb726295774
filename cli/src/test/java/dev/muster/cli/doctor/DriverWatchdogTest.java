package dev.muster.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class DriverWatchdogTest {
  @Test
  void aStepThatNeverEndsBecomesAFailedCheck() {
    CompletableFuture<String> wedged = new CompletableFuture<>();
    DriverWatchdog.Stuck stuck =
        catchThrowableOfType(
            DriverWatchdog.Stuck.class,
            () -> DriverWatchdog.run(Duration.ofMillis(50), _ -> wedged.join()));
    wedged.complete("released");
    assertThat(stuck.check().status()).isEqualTo(Check.Status.FAILED);
    assertThat(stuck.check().remedy()).contains("dmesg");
  }

  @Test
  void whatTheWorkThrowsComesThroughAsItIs() {
    RuntimeException thrown = new IllegalStateException();
    assertThatThrownBy(
            () ->
                DriverWatchdog.<String>run(
                    Duration.ofMinutes(1),
                    _ -> {
                      throw thrown;
                    }))
        .isSameAs(thrown);
  }
}
