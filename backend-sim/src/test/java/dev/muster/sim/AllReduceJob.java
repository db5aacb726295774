package dev.muster.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Link;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.UniqueId;
import dev.muster.core.Backends;
import dev.muster.platform.Platform;
import java.util.function.Consumer;

/** Ranks that join, check one all-reduce and close. */
record AllReduceJob(int ranks, int ranksPerProcess, Options options) {
  private static final int COUNT = 67;
  private static final UniqueId ID = UniqueId.withSecret(new byte[UniqueId.SECRET_BYTES]);

  /** Runs the job, with ranks dealt to GPUs in turn, and tells the links that rank 0 knows. */
  Report run(Simulation simulation, Consumer<Link> links) {
    int gpus = simulation.machine().gpus().size();
    for (int first = 0; first < ranks; first += ranksPerProcess) {
      SimulatedProcess process = simulation.newProcess();
      for (int next = first; next < first + ranksPerProcess; next++) {
        int rank = next;
        Options own = gpus == 0 ? options.cpu(true) : options.device(rank % gpus);
        process.start("rank " + rank, () -> runRank(process.platform(), rank, own, links));
      }
    }
    return simulation.run().requireClean();
  }

  private void runRank(Platform platform, int rank, Options own, Consumer<Link> links) {
    try (Backend backend = Backends.onGpus(platform);
        Communicator communicator = backend.join(ID, rank, ranks, own);
        Buffer buffer = communicator.allocate(4 * COUNT)) {
      buffer.write(multiples(rank + 1));
      long stream = communicator.stream();
      communicator.allReduce(buffer, buffer, COUNT, DataType.FLOAT32, ReduceOp.SUM, stream);
      communicator.await(stream);
      assertThat(buffer.readFloats(COUNT)).isEqualTo(multiples(ranks * (ranks + 1) / 2));
      if (rank == 0) {
        communicator.links().forEach(links);
      }
    }
  }

  private static float[] multiples(int factor) {
    float[] values = new float[COUNT];
    for (int i = 0; i < COUNT; i++) {
      values[i] = (float) factor * (i + 1);
    }
    return values;
  }
}
