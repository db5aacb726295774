package dev.muster.harness.worker;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.function.Consumer;

/**
 * Messages over a pipe, one marked line each. Native code may print to the same pipe, so lines
 * without the mark go to standard error.
 */
final class Pipe {
  private static final char MARK = '\1';

  private Pipe() {}

  /** Writes a message, and says whether anyone was there to take it. */
  static boolean write(OutputStream pipe, String message) {
    String encoded = Base64.getEncoder().encodeToString(message.getBytes(StandardCharsets.UTF_8));
    try {
      pipe.write((MARK + encoded + "\n").getBytes(StandardCharsets.US_ASCII));
      pipe.flush();
      return true;
    } catch (IOException closed) {
      return false;
    }
  }

  /** Starts a daemon thread that delivers each message, and then the end of the pipe. */
  static void listen(InputStream pipe, Consumer<String> onMessage, Runnable onEnd) {
    Thread.ofPlatform()
        .daemon()
        .name("worker-pipe")
        .start(
            () -> {
              drain(pipe, onMessage);
              onEnd.run();
            });
  }

  private static void drain(InputStream pipe, Consumer<String> onMessage) {
    try (BufferedReader lines =
        new BufferedReader(new InputStreamReader(pipe, StandardCharsets.UTF_8))) {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        int mark = line.indexOf(MARK);
        if (mark != 0) {
          System.err.println(mark < 0 ? line : line.substring(0, mark));
        }
        if (mark >= 0) {
          byte[] message = Base64.getDecoder().decode(line.substring(mark + 1));
          onMessage.accept(new String(message, StandardCharsets.UTF_8));
        }
      }
    } catch (IOException | IllegalArgumentException expected) {
      // The other end died, perhaps in the middle of a line.
    }
  }
}
