package dev.muster.cuda.launch;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The environments with which this process and its ancestors were started. */
final class Ancestors {
  private Ancestors() {}

  /** This process first, and then as many as this user may read. */
  static List<Environment> read() {
    List<Environment> found = new ArrayList<>(List.of(new Environment(System.getenv())));
    Optional<ProcessHandle> next = ProcessHandle.current().parent();
    try {
      for (; next.isPresent(); next = next.get().parent()) {
        found.add(environmentOf(next.get().pid()));
      }
    } catch (IOException anotherUsers) {
      // Such as slurmstepd or sshd, which pass nothing of their own environment on.
    }
    return found;
  }

  private static Environment environmentOf(long pid) throws IOException {
    byte[] bytes = Files.readAllBytes(Path.of("/proc/" + pid + "/environ"));
    Map<String, String> values = new HashMap<>();
    for (String entry : new String(bytes, StandardCharsets.UTF_8).split("\0", -1)) {
      int equals = entry.indexOf('=');
      if (equals > 0) {
        values.putIfAbsent(entry.substring(0, equals), entry.substring(equals + 1));
      }
    }
    return new Environment(values);
  }
}
