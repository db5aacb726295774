package dev.muster.core.settings;

import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Self;
import dev.muster.platform.Storage;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Settings by name, from the environment or else NCCL's configuration files. */
public final class Variables {
  /** A variable that is set, under the name that the user gave it. */
  public record Variable(String name, String value) {
    /**
     * The leading C integer: plain text counts as 0, and an empty or overflowing value as unset.
     */
    public OptionalLong leadingInteger() {
      Matcher number = C_INTEGER.matcher(value);
      if (!number.lookingAt()) {
        return value.isEmpty() ? OptionalLong.empty() : OptionalLong.of(0);
      }
      int group = number.group(2) != null ? 2 : number.group(3) != null ? 3 : 4;
      int radix = group == 2 ? 16 : group == 3 ? 8 : 10;
      try {
        return OptionalLong.of(Long.parseLong(number.group(1) + number.group(group), radix));
      } catch (NumberFormatException overflow) {
        return OptionalLong.empty();
      }
    }

    @Override
    public String toString() {
      return name + "=" + value;
    }
  }

  private static final Pattern C_INTEGER =
      Pattern.compile("\\s*([+-]?)(?:0[xX](\\p{XDigit}+)|(0[0-7]*)|(\\d+))");

  private final Self self;
  private final Map<String, String> files = new HashMap<>();

  public Variables(Platform platform) {
    self = platform.self();
    self.environment("NCCL_CONF_FILE")
        .filter(path -> !path.isEmpty())
        .or(() -> self.environment("HOME").map(home -> home + "/.nccl.conf"))
        .ifPresent(path -> read(platform.storage(), path));
    read(platform.storage(), "/etc/nccl.conf");
  }

  /** {@code MUSTER_name}. */
  public Optional<Variable> own(String name) {
    return inEnvironment("MUSTER_" + name).or(() -> inFiles("MUSTER_" + name));
  }

  /**
   * {@code MUSTER_name} or else {@code NCCL_name}. Either, in the environment, wins over a file.
   */
  public Optional<Variable> shared(String name) {
    return inEnvironment("MUSTER_" + name)
        .or(() -> inEnvironment("NCCL_" + name))
        .or(() -> inFiles("MUSTER_" + name))
        .or(() -> inFiles("NCCL_" + name));
  }

  public Optional<Variable> inEnvironment(String name) {
    return self.environment(name).map(value -> new Variable(name, value));
  }

  private Optional<Variable> inFiles(String name) {
    return Optional.ofNullable(files.get(name)).map(value -> new Variable(name, value));
  }

  private void read(Storage storage, String path) {
    String text;
    try {
      text = storage.readText(path).orElse("");
    } catch (PlatformException unreadable) {
      // As in NCCL: a machine-wide file that this user may not read must not stop the job.
      return;
    }
    for (String line : text.replace("\ufeff", "").lines().map(String::strip).toList()) {
      int equals = line.indexOf('=');
      if (equals > 0 && !line.startsWith("#")) {
        String name = line.substring(0, equals).replaceFirst("^export\\s", "").strip();
        String value = line.substring(equals + 1).replaceFirst("\\s#.*", "").strip();
        files.putIfAbsent(name, value.replaceFirst("^([\"'])(.*)\\1$", "$2"));
      }
    }
  }
}
