package dev.muster.cli.bench;

import dev.muster.cli.job.StagingLibc;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/**
 * The very barrier that the baseline uses, in a mapped file, so that it adds the same to both. It
 * has no deadline: the command ends all workers when one fails.
 */
final class PthreadMeeting implements Meeting {
  private static final int PROCESS_SHARED = 1;
  private static final int SERIAL_THREAD = -1;
  private static final long ROOM = 128;
  private static final MethodHandle WAIT =
      StagingLibc.link("pthread_barrier_wait", ValueLayout.ADDRESS);

  /** The barrier, its attributes and the notice, in {@link #ROOM} bytes each. */
  private final MemorySegment page;

  PthreadMeeting(Path file) throws IOException {
    try (FileChannel channel =
        FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      page = channel.map(FileChannel.MapMode.READ_WRITE, 0, 3 * ROOM, Arena.ofAuto());
    }
  }

  /** Sets the barrier up. One process does so before any meets. */
  void prepare(int ranks) {
    MemorySegment attributes = page.asSlice(ROOM);
    call("pthread_barrierattr_init", attributes);
    call("pthread_barrierattr_setpshared", attributes, PROCESS_SHARED);
    call("pthread_barrier_init", page, attributes, ranks);
  }

  @Override
  public void meet() {
    int result;
    try {
      result = (int) WAIT.invokeExact(page);
    } catch (Throwable e) {
      throw new LinkageError("pthread_barrier_wait", e);
    }
    check("pthread_barrier_wait", result == SERIAL_THREAD ? 0 : result);
  }

  @Override
  public MemorySegment notice() {
    return page.asSlice(2 * ROOM, NOTICE_BYTES);
  }

  private static void call(String name, Object... arguments) {
    check(name, StagingLibc.call(name, arguments));
  }

  private static void check(String name, int error) {
    if (error != 0) {
      throw new PlatformException(name, NativeError.Source.OS, error, "");
    }
  }
}
