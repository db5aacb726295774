package dev.muster.sim.memory;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/**
 * Bytes that segments of several arenas share. Mapping one file into each arena is the only way to
 * that which needs no native access, and so no JVM flag.
 */
final class SharedFile {
  private final FileChannel file;

  /** An empty file that has no name, where the system allows that. */
  SharedFile() {
    try {
      Path path = Files.createTempFile("muster-sim-", ".memory");
      file = FileChannel.open(path, READ, WRITE, DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw noRoom(e);
    }
  }

  /** Maps a range, and extends the file to it with zeros. */
  MemorySegment map(long offset, long bytes, Arena arena) {
    // An interrupt of the thread that maps would close the file, and ranks do get interrupted.
    return CompletableFuture.supplyAsync(
            () -> {
              try {
                return file.map(FileChannel.MapMode.READ_WRITE, offset, bytes, arena);
              } catch (IOException e) {
                throw noRoom(e);
              }
            },
            Thread.ofPlatform().name("muster-sim-mapper").daemon()::start)
        .join();
  }

  /** What has been mapped stays. */
  void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static UncheckedIOException noRoom(IOException e) {
    return new UncheckedIOException(
        "the simulator keeps host windows in java.io.tmpdir, which must be writable", e);
  }
}
