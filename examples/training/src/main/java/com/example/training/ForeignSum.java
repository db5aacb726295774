package com.example.training;

import static dev.muster.DataType.INT32;
import static dev.muster.ReduceOp.SUM;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.LocalRanks;
import dev.muster.Options;
import dev.muster.cuda.CudaBackend;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** An all-reduce in memory and on streams that another library made, checked in every element. */
final class ForeignSum {
  private static final int COUNT = 1_000_003;

  private ForeignSum() {}

  /** Runs ranks that share GPU 0, and gives the number of wrong elements over all of them. */
  static long countWrong(int ranks) {
    try (Cuda cuda = new Cuda()) {
      long[] pointers = LongStream.generate(() -> cuda.allocate(4L * COUNT)).limit(ranks).toArray();
      long[] streams = LongStream.generate(cuda::newStream).limit(ranks).toArray();
      try (Backend backend = CudaBackend.open();
          LocalRanks local = backend.initAll(Collections.nCopies(ranks, 0), Options.defaults())) {
        return local
            .each(comm -> countWrong(comm, cuda, pointers[comm.rank()], streams[comm.rank()]))
            .stream()
            .reduce(0L, Long::sum);
      }
    }
  }

  private static long countWrong(Communicator comm, Cuda cuda, long pointer, long stream) {
    int[] own = IntStream.range(0, COUNT).map(i -> i * (comm.rank() + 1)).toArray();
    MemorySegment values = Arena.ofAuto().allocateFrom(JAVA_INT, own);

    cuda.makeCurrent();
    cuda.upload(values, pointer, stream);
    comm.allReduce(pointer, pointer, COUNT, INT32, SUM, stream);
    comm.await(stream);
    cuda.download(pointer, values);

    int factor = comm.size() * (comm.size() + 1) / 2;
    return IntStream.range(0, COUNT)
        .filter(i -> values.getAtIndex(JAVA_INT, i) != i * factor)
        .count();
  }
}
