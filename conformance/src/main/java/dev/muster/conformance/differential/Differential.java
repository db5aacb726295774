package dev.muster.conformance.differential;

import dev.muster.conformance.differential.play.ImageMoves;
import dev.muster.conformance.differential.play.MoveRunner;
import dev.muster.conformance.differential.play.Sequence;
import dev.muster.conformance.differential.play.StreamMoves;
import dev.muster.conformance.differential.play.Theme;
import dev.muster.sim.KernelStandIn;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.Wiring;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;

/**
 * Holds the simulator to Linux, to the driver and NVML, or to a recording of those two.
 *
 * <p>Sequences are a function of the seed alone. A real machine plays them in worker JVMs, so a
 * call that crashes or hangs there becomes a difference and does not harm the caller.
 */
public final class Differential {
  /** Each has two processes with a context, of about 500 MiB. */
  private static final int MOST_RECORDERS = 6;

  private Differential() {}

  /** Compares with this machine's Linux, and shrinks what differs. */
  public static Comparison againstLinux(long seed, int sequences) throws InterruptedException {
    return live(Machine.preset("no-gpu"), Theme.LINUX, seed, sequences);
  }

  /** Compares with the first port of this machine's first RDMA device, and shrinks what differs. */
  public static Comparison againstVerbs(long seed, int sequences) throws InterruptedException {
    Machine plain = Machine.preset("no-gpu");
    Wiring oneCard = plain.wiring().withNics(List.of(Nic.of("card", List.of())));
    return live(plain.withGpus(plain.gpus(), oneCard), List.of(Theme.VERBS), seed, sequences);
  }

  /**
   * Compares with this machine's driver and NVML, and shrinks what differs.
   *
   * @param machine the description of this machine
   */
  public static Comparison againstGpus(Machine machine, long seed, int sequences)
      throws InterruptedException {
    return live(withGpus(machine), Theme.GPU, seed, sequences);
  }

  /**
   * Records the answers of this machine's driver and NVML.
   *
   * @param machine the description of this machine, which the recording keeps
   * @param limit no sequence starts after this time, so fewer may be recorded
   * @param progress is told the number recorded, after each
   * @throws IllegalArgumentException if the machine has no GPU
   */
  public static Recording record(
      Machine machine, long seed, int sequences, Duration limit, IntConsumer progress)
      throws InterruptedException {
    long start = System.nanoTime();
    Machine described = withGpus(machine);
    AtomicInteger next = new AtomicInteger();
    Map<Integer, List<String>> answers = new TreeMap<>();
    Callable<Boolean> recorder =
        () -> {
          try (RealSequenceRunner real = new RealSequenceRunner(described)) {
            while (Duration.ofNanos(System.nanoTime() - start).compareTo(limit) < 0) {
              int number = next.getAndIncrement();
              if (number >= sequences) {
                break;
              }
              List<String> played = real.play(Sequence.generate(Theme.GPU, seed, number));
              synchronized (answers) {
                answers.put(number, played);
                progress.accept(answers.size());
              }
            }
            return true;
          }
        };
    int recorders = Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, MOST_RECORDERS);
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      for (Future<Boolean> result : threads.invokeAll(Collections.nCopies(recorders, recorder))) {
        result.get();
      }
    } catch (ExecutionException e) {
      throw new IllegalStateException("recording failed: " + e.getCause(), e);
    }
    String system =
        "Linux " + System.getProperty("os.version") + " on " + System.getProperty("os.arch");
    return new Recording(machine, system, seed, List.copyOf(answers.values()));
  }

  /** Compares with a recording, on the machine that it describes. It needs no GPU. */
  public static Comparison against(Recording recording) {
    return against(recording, recording.sequences());
  }

  /** As {@link #against(Recording)}, for no more than the first few sequences. */
  public static Comparison against(Recording recording, int sequences) {
    Tally tally = new Tally(new SimulatedSequenceRunner(recording.machine()));
    for (int number = 0; number < Math.min(sequences, recording.sequences()); number++) {
      tally.add(number, recording.sequence(number), recording.answers(number));
    }
    return tally.comparison();
  }

  /**
   * Plays every {@code stride}th sequence of a recording on this machine's driver and NVML, which
   * should be those of the recording's machine, and compares as far as the recorded processes
   * lived.
   */
  public static Comparison replay(Recording recording, int stride) throws InterruptedException {
    Tally tally = new Tally(new SimulatedSequenceRunner(recording.machine()));
    try (RealSequenceRunner real = new RealSequenceRunner(recording.machine())) {
      for (int number = 0; number < recording.sequences(); number += stride) {
        Sequence sequence = recording.sequence(number);
        List<String> recorded = recording.answers(number);
        int lived = 0;
        while (lived < recorded.size()
            && (sequence.moves().get(lived).isFatal()
                || !recorded.get(lived).equals(MoveRunner.DEAD))) {
          lived++;
        }
        tally.add(number, sequence, real.play(sequence).subList(0, lived));
      }
    }
    return tally.comparison();
  }

  /** What the simulator runs in place of the sequences' kernels. */
  public static Map<String, KernelStandIn> kernels() {
    return Map.of(
        StreamMoves.KERNEL, launch -> launch.setLong(launch.argument(0), launch.argument(1)),
        ImageMoves.SUM, ImageMoves::sum,
        ImageMoves.FAIL, launch -> launch.assertTrue(false));
  }

  private static Comparison live(Machine machine, List<Theme> themes, long seed, int sequences)
      throws InterruptedException {
    Tally tally = new Tally(new SimulatedSequenceRunner(machine));
    try (RealSequenceRunner real = new RealSequenceRunner(machine)) {
      for (int number = 0; number < sequences; number++) {
        Sequence sequence = Sequence.generate(themes, seed, number);
        tally.add(number, sequence, real.play(sequence));
      }
      tally.shrink(real::play);
    }
    return tally.comparison();
  }

  private static Machine withGpus(Machine machine) {
    if (SimulatedSequenceRunner.busIds(machine).isEmpty()) {
      throw new IllegalArgumentException(
          machine.name() + " has no GPU to ask. Run this where nvidia-smi lists one.");
    }
    return machine;
  }
}
