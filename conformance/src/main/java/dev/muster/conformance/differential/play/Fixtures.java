package dev.muster.conformance.differential.play;

import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Platform;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What is too slow to make for each sequence, and so lasts as long as its process. */
public final class Fixtures implements AutoCloseable {
  /** The step kernel on device 0, its scratch memory, and a pinned page at two addresses. */
  record Bench(long module, long scratch, long page, long pageOnDevice) {
    static final int PAGE_BYTES = 4096;
  }

  final Platform platform;
  private final Map<Integer, Long> contexts = new TreeMap<>();
  private @Nullable Bench bench;

  /** None yet. */
  public Fixtures(Platform platform) {
    this.platform = platform;
  }

  long keepContext(int device) {
    return contexts.computeIfAbsent(device, platform.driver()::retainPrimaryContext);
  }

  /** Needs device 0's context to be current the first time. */
  Bench bench() {
    if (bench == null) {
      DeviceMemory memory = platform.deviceMemory();
      long page = platform.memory().mapAnonymous(Bench.PAGE_BYTES);
      memory.registerHost(page, Bench.PAGE_BYTES);
      long scratch = memory.allocate(StepList.SCRATCH_BYTES);
      memory.fill(scratch, 0, StepList.SCRATCH_BYTES / Integer.BYTES);
      platform.streams().synchronize(Streams.DEFAULT);
      bench = new Bench(platform.kernels().loadSteps(), scratch, page, memory.hostOnDevice(page));
    }
    return bench;
  }

  /** Releases all of it. The fixtures can be used again afterwards. */
  @Override
  public void close() {
    if (bench != null) {
      platform.driver().setCurrentContext(keepContext(0));
      platform.kernels().unload(bench.module());
      platform.deviceMemory().free(bench.scratch());
      platform.deviceMemory().unregisterHost(bench.page());
      platform.memory().unmap(bench.page(), Bench.PAGE_BYTES);
      platform.driver().setCurrentContext(0);
      bench = null;
    }
    contexts.keySet().forEach(platform.driver()::releasePrimaryContext);
    contexts.clear();
  }
}
