package dev.muster.spark;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.platform.Platform;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.resource.ResourceInformation;

/**
 * Joins the tasks of a barrier stage into a communicator, in which a task's rank is its partition.
 *
 * {@snippet :
 * rdd.barrier().mapPartitions(rows -> {
 *   try (Backend backend = CudaBackend.open();
 *       Communicator comm = BarrierTasks.join(BarrierTaskContext.get(), backend, Options.defaults())) {
 *     return train(comm, rows);
 *   }
 * }, false, tag);
 * }
 *
 * <p>Each join has a new id, so a stage that Spark tries again never meets its earlier attempt. The
 * id passes through the driver.
 */
public final class BarrierTasks {
  private static final String GPU = "gpu";

  private BarrierTasks() {}

  /**
   * Joins, once all tasks of the stage have called. Unless the options name a device or the CPU,
   * the rank takes the first GPU that Spark assigned to the task, if there is one.
   *
   * @throws dev.muster.MusterException as {@link Backend#join(Bootstrap, Options)} does; {@code
   *     TIMEOUT} if a task does not call; {@code INVALID_DEVICE_INDEX} if the process cannot see
   *     its GPU
   */
  public static Communicator join(BarrierTaskContext task, Backend backend, Options options) {
    Platform platform = backend.platform();
    ResourceInformation gpus = task.resourcesJMap().get(GPU);
    boolean placed = options.device().isPresent() || options.cpu().orElse(false);
    return backend.join(
        new StageBootstrap(task, backend.timeout(options)),
        placed || gpus == null || gpus.addresses().length == 0
            ? options
            : options.device(GpuAddress.ordinalOf(gpus.addresses()[0], platform)));
  }
}
