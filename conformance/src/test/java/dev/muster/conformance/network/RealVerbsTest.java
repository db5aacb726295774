package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Backend;
import dev.muster.Buffer;
import dev.muster.Communicator;
import dev.muster.DataType;
import dev.muster.Options;
import dev.muster.ReduceOp;
import dev.muster.UniqueId;
import dev.muster.conformance.differential.Comparison;
import dev.muster.conformance.differential.Differential;
import dev.muster.conformance.rules.OperationBatch;
import dev.muster.cuda.HostBackend;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

@EnabledIfSystemProperty(
    named = "muster.verbs",
    matches = "true",
    disabledReason = "needs an RDMA device and -Dmuster.verbs=true, as ci/vm-test verbs gives it")
class RealVerbsTest {
  private static final int RANKS = 3;
  private static final int SEQUENCES = Integer.getInteger("muster.sequences", 20);

  @Test
  void theSimulatorAnswersAsTheDeviceDoes() throws Exception {
    Comparison comparison = Differential.againstVerbs(1, SEQUENCES);
    System.out.println(comparison.toString().lines().findFirst().orElseThrow());
    // The calls that led to a difference are thousands of polls.
    assertThat(comparison.differences().stream().map(Comparison.Difference::summary)).isEmpty();
    assertThat(comparison.agreeing()).isEqualTo(SEQUENCES);
  }

  @Test
  void everyCollectiveIsRight() throws Exception {
    try (Backend backend = HostBackend.open();
        ExecutorService threads = Executors.newCachedThreadPool()) {
      UniqueId id = backend.newId();
      List<Callable<String>> ranks =
          IntStream.range(0, RANKS)
              .<Callable<String>>mapToObj(rank -> () -> operation(backend, id, rank))
              .toList();
      for (Future<String> rank : threads.invokeAll(ranks)) {
        assertThat(rank.get()).isEqualTo("IB");
      }
    }
  }

  private static String operation(Backend backend, UniqueId id, int rank) {
    try (Communicator comm = backend.join(id, rank, RANKS, Options.defaults().forceNetwork(true))) {
      for (int bytes : new int[] {8, 5000, 600_000}) {
        OperationBatch batch =
            OperationBatch.of(DataType.INT32, List.of(ReduceOp.SUM), RANKS, bytes, bytes, 1);
        try (Buffer buffer = batch.allocate(comm)) {
          batch.enqueue(comm, buffer.address(), comm.stream());
          batch.check(comm, buffer);
        }
      }
      return comm.network().orElse("");
    }
  }
}
