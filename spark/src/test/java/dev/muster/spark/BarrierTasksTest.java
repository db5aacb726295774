package dev.muster.spark;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.eq;
import static org.mockito.Mockito.RETURNS_DEEP_STUBS;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import dev.muster.Backend;
import dev.muster.Options;
import dev.muster.cuda.HostBackend;
import dev.muster.platform.Platform;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BarrierTasksTest {
  private static final String SECOND = "00000000-0000-0000-0000-000000000001";

  private final BarrierTaskContext task = mock();
  private final Backend backend = mock(Backend.class, RETURNS_DEEP_STUBS);

  @ParameterizedTest
  @CsvSource({"1, , 1", "5, '4, 5', 1", "0, '4,5', 0", "GPU-" + SECOND + ", , 1"})
  void theRankTakesTheGpuThatSparkAssigned(String address, String visible, int ordinal) {
    assign(address, visible);
    var _ = BarrierTasks.join(task, backend, Options.defaults());
    verify(backend).join(any(), eq(Options.defaults().device(ordinal)));
  }

  @Test
  void theCallersDeviceWins() {
    assign("1", null);
    var _ = BarrierTasks.join(task, backend, Options.defaults().device(0));
    verify(backend).join(any(), eq(Options.defaults().device(0)));
  }

  @Test
  void aGpuThatCannotBeSeenIsNamed() {
    assign("GPU-other", null);
    assertThatThrownBy(() -> BarrierTasks.join(task, backend, Options.defaults()))
        .hasMessageContainingAll("INVALID_DEVICE_INDEX", "GPU-other");
  }

  @Test
  void aTaskThatNeverComesIsATimeOut() {
    when(task.numPartitions()).thenReturn(2);
    when(task.allGather(any()))
        .then(
            _ -> {
              new CountDownLatch(1).await();
              return new String[0];
            });
    try (Backend host = HostBackend.open()) {
      Options brief = Options.defaults().timeout(Duration.ofMillis(50));
      assertThatThrownBy(() -> BarrierTasks.join(task, host, brief))
          .hasMessageContainingAll("TIMEOUT", "every task");
    }
  }

  private void assign(String address, @Nullable String visible) {
    when(task.resourcesJMap())
        .thenReturn(Map.of("gpu", new ResourceInformation("gpu", new String[] {address})));
    when(backend.timeout(any())).thenReturn(Duration.ofMinutes(1));
    Platform platform = backend.platform();
    when(platform.self().environment("CUDA_VISIBLE_DEVICES"))
        .thenReturn(Optional.ofNullable(visible));
    when(platform.driver().deviceCount()).thenReturn(2);
    when(platform.driver().uuid(0)).thenReturn(new UUID(0, 0));
    when(platform.driver().uuid(1)).thenReturn(UUID.fromString(SECOND));
  }
}
