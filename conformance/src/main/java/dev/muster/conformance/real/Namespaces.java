package dev.muster.conformance.real;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Containers made of Linux namespaces, by util-linux's {@code unshare}. */
final class Namespaces {
  private static final String FURNISH =
      "mount -t tmpfs -o size=64m shm /dev/shm && hostname muster && exec \"$@\"";
  private static final int TRIAL_SECONDS = 20;

  private Namespaces() {}

  /** A command that runs this one as pid 1, with no network and a {@code /dev/shm} of 64 MB. */
  static List<String> around(List<String> command) {
    List<String> all = new ArrayList<>();
    all.addAll(List.of("unshare", "--user", "--map-root-user", "--net", "--pid", "--ipc", "--uts"));
    all.addAll(
        List.of("--mount", "--mount-proc", "--fork", "--kill-child", "sh", "-c", FURNISH, "sh"));
    all.addAll(command);
    return all;
  }

  /** Why this process cannot make them, if it cannot. */
  static Optional<String> refusal() throws InterruptedException {
    String said;
    try {
      Process trial = new ProcessBuilder(around(List.of("true"))).redirectErrorStream(true).start();
      if (!trial.waitFor(TRIAL_SECONDS, TimeUnit.SECONDS)) {
        trial.destroyForcibly();
        said = "unshare did not end";
      } else if (trial.exitValue() == 0) {
        return Optional.empty();
      } else {
        said = new String(trial.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
      }
    } catch (IOException e) {
      said = String.valueOf(e.getMessage());
    }
    return Optional.of(
        "needs Linux namespaces (" + said.lines().findFirst().orElse("refused") + ")");
  }
}
