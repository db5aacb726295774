package dev.muster.harness.worker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cuda.HostBackend;
import dev.muster.platform.Platform;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(value = OS.LINUX, disabledReason = "the census reads /proc")
class CensusTest {
  @Test
  void seesEachKindOfGrowth() throws InterruptedException {
    Platform platform = HostBackend.platform();
    Census before = withFreeBytes(100);
    int file = platform.storage().createAnonymous("census");
    long mapping = platform.memory().mapShared(file, 4096);
    Census after = withFreeBytes(99);
    platform.memory().unmap(mapping, 4096);
    platform.descriptors().close(file);

    assertThat(String.join("\n", after.growthSince(before)))
        .contains("free device bytes went from 100 to 99", "descriptors", "shared mappings");
    assertThat(before.growthSince(before)).isEmpty();
  }

  private static Census withFreeBytes(long bytes) {
    return Census.total(
        List.of(Census.take(), new Census(Map.of(Census.Kind.FREE_DEVICE_BYTES, bytes))));
  }
}
