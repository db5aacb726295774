import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.Options;
import dev.muster.Window;
import dev.muster.cuda.HostBackend;
import dev.muster.cuda.Launcher;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Locale;

/** One rank under mpirun: times the node barrier as barrier.c does, and a get beside a copy. */
public final class NodeBench {
  private static final int BATCHES = 1_000;
  private static final int BATCH = 200;
  private static final int COPIES = 41;
  private static final long BYTES = 64 << 20;

  private NodeBench() {}

  public static void main(String[] arguments) {
    try (Backend backend = HostBackend.open();
        Communicator comm = Launcher.detect().join(backend, Options.defaults());
        Window window = comm.node().createWindow(BYTES);
        Arena arena = Arena.ofConfined()) {
      double[] barriers = barriers(comm);
      window.segment(comm.rank()).orElseThrow().fill((byte) 1);
      comm.barrier();
      if (comm.rank() == 0) {
        report("barrier", barriers);
        copies(window, comm.size() - 1, arena);
      }
      comm.barrier();
    }
  }

  /** The first half of the batches is the warm-up. */
  private static double[] barriers(Communicator comm) {
    double[] micros = new double[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
      micros[batch] = time(() -> barrierBatch(comm)) / BATCH;
    }
    return Arrays.copyOfRange(micros, BATCHES / 2, BATCHES);
  }

  private static void barrierBatch(Communicator comm) {
    for (int i = 0; i < BATCH; i++) {
      comm.node().barrier();
    }
  }

  /** They alternate, so that both meet the same machine. */
  private static void copies(Window window, int peer, Arena arena) {
    MemorySegment source = arena.allocate(BYTES, 4096).fill((byte) 2);
    MemorySegment target = arena.allocate(BYTES, 4096);
    double[] gets = new double[COPIES];
    double[] copies = new double[COPIES];
    for (int i = 0; i < COPIES; i++) {
      gets[i] = time(() -> window.get(peer, 0, target));
      copies[i] = time(() -> target.copyFrom(source));
    }
    report("get", gets);
    report("copy", copies);
  }

  private static double time(Runnable work) {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e3;
  }

  private static void report(String name, double[] micros) {
    Arrays.sort(micros);
    System.out.printf(Locale.ROOT, "%s %.3f %.3f%n", name, micros[micros.length / 2], micros[0]);
  }
}
