package dev.muster.cli.bench;

import dev.muster.cli.console.BackendKind;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Units;
import dev.muster.cli.console.WrongCall;
import dev.muster.cli.job.JobFlags;
import dev.muster.cli.job.JobSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say what to time, as a mixin. */
final class PlanFlags {
  private static final List<Long> SIZES = List.of(128L, 64L << 10, 1L << 20, 64L << 20);
  private static final List<Long> SIMULATED_SIZES = SIZES.subList(0, 3);
  private static final int GPU_CALLS = 100;
  private static final int SIMULATED_CALLS = 2;

  /** Between CPUs, the barrier that ends a batch takes as long as a hundred small calls. */
  private static final int CPU_CALLS = 1000;

  @Option(
      names = "--op",
      paramLabel = "OP",
      split = ",",
      description = "Time only these, and no bring-up: ${COMPLETION-CANDIDATES}.")
  private List<Op> ops = new ArrayList<>();

  @Option(
      names = "--type",
      paramLabel = "TYPE",
      split = ",",
      description = "With --op: float32 (the default) or bfloat16.")
  private List<ElementType> types = new ArrayList<>();

  @Option(
      names = "--memory",
      paramLabel = "KIND",
      split = ",",
      description = "With --op: ordinary (the default), registered or buffer.")
  private List<MemoryKind> memories = new ArrayList<>();

  @Option(
      names = "--sizes",
      paramLabel = "SIZE",
      split = ",",
      converter = Units.Size.class,
      description = "Several sizes of the larger operand, in place of --bytes.")
  private List<Long> sizes = new ArrayList<>();

  @Option(
      names = "--time",
      paramLabel = "TIME",
      description = "About how long to time each figure for. Default: 250ms.")
  private Duration time = Duration.ofMillis(250);

  @Option(
      names = "--warm-up",
      paramLabel = "TIME",
      description = "How long to make untimed calls for, in each kind of memory. Default: 2s.")
  private @Nullable Duration warmUp;

  /** Checks these flags and the job's. */
  BenchPlan resolve(Console console, JobFlags flags) {
    boolean overview = ops.isEmpty();
    if (overview && !(types.isEmpty() && memories.isEmpty())) {
      throw new WrongCall("--type and --memory are for an operation. Add one: --op allReduce.");
    } else if (flags.hasBytes() && !sizes.isEmpty()) {
      throw new WrongCall("--bytes and --sizes both give the size. Leave one out.");
    }
    sizes.forEach(JobFlags::checkedBytes);
    JobSpec job = flags.resolve(console, Collections.max(or(sizes, SIMULATED_SIZES)));
    boolean simulated = job.backend() == BackendKind.SIM;
    List<Long> usual =
        flags.hasBytes() ? List.of(job.bytes()) : simulated ? SIMULATED_SIZES : SIZES;
    List<Workload> workloads = new ArrayList<>();
    for (ElementType type : or(types, List.of(ElementType.FLOAT32))) {
      for (Op op : or(ops, List.of(Op.ALL_REDUCE))) {
        for (long bytes : or(sizes, usual)) {
          workloads.add(checked(new Workload(op, type, bytes), job.ranks()));
        }
      }
    }
    return new BenchPlan(
        job,
        overview,
        overview
            ? List.of(MemoryKind.BUFFER, MemoryKind.ORDINARY)
            : or(memories, List.of(MemoryKind.ORDINARY)),
        workloads,
        simulated ? SIMULATED_CALLS : job.onGpus() ? GPU_CALLS : CPU_CALLS,
        simulated ? Duration.ZERO : time,
        simulated ? Duration.ZERO : Objects.requireNonNullElse(warmUp, Duration.ofSeconds(2)));
  }

  private static Workload checked(Workload workload, int ranks) {
    if (workload.op().hasBlocks() && workload.count() < ranks) {
      throw new WrongCall(
          "The %s has no element for each of %d ranks. Give --bytes %d or more."
              .formatted(workload, ranks, ranks * Float.BYTES));
    }
    return workload;
  }

  private static <T> List<T> or(List<T> given, List<T> otherwise) {
    return given.isEmpty() ? otherwise : given;
  }
}
