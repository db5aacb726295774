package dev.muster.nccl;

import dev.muster.UniqueId;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Path;

/**
 * The run from which the JVM makes the library's start-up cache. It makes a program's first calls,
 * with ranks as threads and as processes. {@code ci/assemble} runs it on simulated GPUs.
 */
final class Rehearsal {
  private static final int FLOAT32 = 7;
  private static final int SUM = 0;

  private Rehearsal() {}

  /** With an id as its argument, it is the second process. */
  public static void main(String[] args) throws IOException, InterruptedException {
    long id = place(UniqueId.BYTES);
    if (args.length == 1) {
      Pointers.putBytes(id, UniqueId.parse(args[0]).bytes());
      work(join(id, 1));
      return;
    }
    Exports.ncclGetUniqueId(id);
    Process peer =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                Installation.classPath(),
                Rehearsal.class.getName(),
                Pointers.getString(id))
            .inheritIO()
            .start();
    work(join(id, 0));

    Exports.ncclGetUniqueId(id);
    Exports.ncclGroupStart();
    long[] sharingAGpu = {join(id, 0), join(id, 1)};
    Exports.ncclGroupEnd();
    work(sharingAGpu);
    System.exit(peer.waitFor());
  }

  private static long join(long id, int rank) {
    long comm = place(Long.BYTES);
    Exports.ncclCommInitRank(comm, 2, id, rank);
    return comm;
  }

  private static void work(long... places) {
    Exports.ncclGroupStart();
    for (long place : places) {
      long comm = Pointers.getLong(place);
      long data = NcclLibrary.get().devices().allocate(128);
      Exports.ncclAllReduce(data, data, 32, FLOAT32, SUM, comm, Comm.of(comm).ready().stream());
    }
    Exports.ncclGroupEnd();
    for (long place : places) {
      Exports.ncclCommDestroy(Pointers.getLong(place));
    }
  }

  private static long place(int bytes) {
    return Arena.global().allocate(bytes).address();
  }
}
