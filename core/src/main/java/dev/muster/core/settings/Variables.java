package dev.muster.core.settings;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Self;
import dev.muster.platform.Storage;
import dev.muster.platform.internal.Syntax;
import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Settings by name, from the environment or else NCCL's configuration files. */
public final class Variables {
  /** A variable that is set, under the name that the user gave it. */
  public record Variable(String name, String value) {
    @Override
    public String toString() {
      return name + "=" + value;
    }
  }

  /** These set nothing: the first names a file of settings, the rest describe an installation. */
  private static final Pattern NOT_A_SETTING =
      Pattern.compile(
          "NCCL_(CONF_FILE|VERSION|HOME|ROOT|PATH|(ROOT_|INCLUDE_|LIB_)?DIR|LIBRARY|INSTALL_PATH)");

  /** What a process has already said about its variables. */
  private record Notices(Set<String> given) {}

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

  /** The variable that gives a setting. The environment wins over files; a blank value is unset. */
  public Optional<Variable> find(Setting setting) {
    return first(setting, self::environment)
        .or(() -> first(setting, name -> Optional.ofNullable(files.get(name))))
        .filter(variable -> !variable.value().isEmpty());
  }

  /** A setting's text. */
  public Optional<String> get(Setting setting) {
    return find(setting).map(Variable::value);
  }

  /**
   * A setting's value. A bad one under a {@code MUSTER_} name is an error. Under an {@code NCCL_}
   * name it may be meant for NCCL, so it is reported and counts as unset.
   */
  public <T> Optional<T> get(Setting setting, Syntax<T> syntax) {
    return find(setting).flatMap(variable -> valueOf(variable, syntax));
  }

  /** Whether a switch that is off by default has been turned on. */
  public boolean isOn(Setting setting) {
    return get(setting, Syntax.SWITCH).orElse(false);
  }

  /** Names the {@code NCCL_} variables that are set and that Muster does not read. */
  void reportIgnored() {
    Set<String> ignored = new TreeSet<>(self.variableNames());
    ignored.addAll(files.keySet());
    ignored.removeIf(name -> !name.startsWith("NCCL_") || NOT_A_SETTING.matcher(name).matches());
    if (ignored.isEmpty()) {
      return;
    }
    for (Setting setting : Setting.values()) {
      setting.names().forEach(ignored::remove);
    }
    ignored.removeIf(name -> !isNews(name));
    if (!ignored.isEmpty()) {
      warn(
          "Muster ignores "
              + String.join(", ", ignored)
              + ". Only a network plugin may read that.");
    }
  }

  private <T> Optional<T> valueOf(Variable variable, Syntax<T> syntax) {
    Optional<T> value = syntax.read(variable.value());
    if (value.isEmpty()) {
      String remedy = "Set it to " + syntax.expected() + ", or unset it.";
      if (variable.name().startsWith("MUSTER_")) {
        throw new MusterException(
            Result.INVALID_ARGUMENT, "reading settings", variable + " is not understood", remedy);
      }
      if (isNews(variable.toString())) {
        warn("Muster ignores " + variable + ", which it does not understand. " + remedy);
      }
    }
    return value;
  }

  private boolean isNews(String subject) {
    return self.once(Notices.class, () -> new Notices(ConcurrentHashMap.newKeySet()))
        .given()
        .add(subject);
  }

  /** At every level of NCCL_DEBUG: whoever set the variable believes that it is in force. */
  private void warn(String message) {
    self.logger().log(Level.WARNING, message);
  }

  private static Optional<Variable> first(
      Setting setting, Function<String, Optional<String>> source) {
    for (String name : setting.names()) {
      Optional<String> value = source.apply(name);
      if (value.isPresent()) {
        return Optional.of(new Variable(name, value.get().strip()));
      }
    }
    return Optional.empty();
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
