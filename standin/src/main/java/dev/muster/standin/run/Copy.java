package dev.muster.standin.run;

import dev.muster.platform.Errno;
import dev.muster.standin.client.ClientProcess;
import dev.muster.standin.wire.Notice;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramMessage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One copy of a program, under a supervisor that kills what is left of it once it is let go. */
final class Copy {
  private static final int KEPT_OUTPUT_BYTES = 16 * 1024;

  /** Empty if the copy never starts, or is let go before it has ended. */
  final CompletableFuture<Optional<Observed.Exit>> exit = new CompletableFuture<>();

  private final CompletableFuture<Optional<ProgramChannel>> connection = new CompletableFuture<>();
  private final String program;
  private @Nullable Process supervisor;
  private @Nullable Thread reader;
  private volatile byte[] output = {};

  Copy(String program) {
    this.program = program;
  }

  void start(ProcessBuilder builder) throws IOException {
    Process started = builder.start();
    supervisor = started;
    if (builder.redirectOutput().equals(ProcessBuilder.Redirect.PIPE)) {
      reader = Thread.ofPlatform().daemon().start(() -> keepEndOf(started.getInputStream()));
    }
    var _ =
        started
            .onExit()
            .thenRun(
                () -> {
                  if (connection.complete(Optional.empty())) {
                    exit.completeExceptionally(
                        new IllegalStateException("the supervisor could not reach the simulator"));
                  }
                });
  }

  /** Serves the supervisor's connection, until it closes. */
  void supervise(ProgramChannel channel) {
    connection.complete(Optional.of(channel));
    for (ProgramMessage news = channel.receive(); news != null; news = channel.receive()) {
      if (news.is(Notice.ENDED)) {
        exit.complete(Optional.of(new Observed.Exit((int) news.word(0), (int) news.word(1))));
      } else {
        String why =
            news.word(0) == Errno.ENOENT.code()
                ? "was not found. Check its path, and write ./NAME for a program in this folder."
                : news.word(0) == Errno.EACCES.code()
                    ? "is not executable. Check its permissions."
                    : "could not be started: errno " + news.word(0) + ".";
        exit.completeExceptionally(
            new IllegalArgumentException("The program '" + program + "' " + why));
      }
    }
    exit.complete(Optional.of(new Observed.Exit(0, ClientProcess.SIGKILL)));
  }

  /** Sends the program SIGTERM. */
  void terminate() {
    if (supervisor != null) {
      supervisor.toHandle().destroy();
    }
  }

  /** Kills what is left, and waits for that. */
  void finish() {
    exit.complete(Optional.empty());
    if (supervisor != null) {
      connection.join().ifPresent(ProgramChannel::hangUp);
      supervisor.onExit().join();
    }
  }

  String output() {
    try {
      if (reader != null) {
        reader.join(Duration.ofSeconds(1));
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    return new String(output, StandardCharsets.UTF_8);
  }

  private void keepEndOf(InputStream stream) {
    try (stream) {
      byte[] buffer = new byte[2 * KEPT_OUTPUT_BYTES];
      while (true) {
        int kept = output.length;
        System.arraycopy(output, 0, buffer, 0, kept);
        int count = stream.read(buffer, kept, KEPT_OUTPUT_BYTES);
        if (count < 0) {
          return;
        }
        output =
            Arrays.copyOfRange(buffer, Math.max(0, kept + count - KEPT_OUTPUT_BYTES), kept + count);
      }
    } catch (IOException _) {
      // The output ends here.
    }
  }
}
