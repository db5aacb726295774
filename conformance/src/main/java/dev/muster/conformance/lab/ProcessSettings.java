package dev.muster.conformance.lab;

import dev.muster.harness.Rank;
import dev.muster.platform.Platform;
import dev.muster.platform.Self;
import dev.muster.platform.Storage;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ResourceBundle;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The settings and the log of one process of a job, in the rule's hands. So a process can serve
 * many jobs, and no variable or file of the user's changes what a rule expects. Thread-safe.
 */
public final class ProcessSettings {
  /** What the log shows where Muster asked to end the process. */
  public static final String ABORTED = "ABORTED";

  private final Map<String, String> variables = new ConcurrentHashMap<>();
  private final Map<String, String> files = new ConcurrentHashMap<>();
  private final List<String> log = new CopyOnWriteArrayList<>();
  private volatile boolean inherited;

  private ProcessSettings() {}

  /** Those of a rank's process. */
  public static ProcessSettings of(Rank rank) {
    return of(rank.platform());
  }

  /** The platform for the backend of a process. */
  public static Platform around(Platform probed) {
    ProcessSettings own = of(probed);
    System.Logger logger = own.new Log();
    Platform platform =
        Overlay.ofPart(
            probed,
            Self.class,
            probed.self(),
            Map.of(
                "environment", (_, name) -> own.variable(probed, (String) name[0]),
                "variableNames", (_, _) -> own.names(probed),
                "logger", (_, _) -> logger,
                "abort", (_, _) -> own.log.add(ABORTED)));
    return Overlay.ofPart(
        platform,
        Storage.class,
        probed.storage(),
        Map.of("readText", (_, path) -> own.text(probed, (String) path[0])));
  }

  /** Sets a variable. */
  public void set(String name, String value) {
    variables.put(name, value);
  }

  /** Sets a variable, or with nothing unsets it. */
  public void set(String name, Optional<String> value) {
    variables.compute(name, (_, _) -> value.orElse(null));
  }

  /** Gives a settings file its text. */
  public void write(String path, String text) {
    files.put(path, text);
  }

  /** Lets Muster see the user's own variables and files. */
  public void inherit() {
    inherited = true;
  }

  /** The lines logged since this was last called, each after its level. */
  public synchronized String takeLog() {
    List<String> taken = List.copyOf(log);
    taken.forEach(log::remove);
    return String.join("\n", taken);
  }

  private static ProcessSettings of(Platform probed) {
    return probed.self().once(ProcessSettings.class, ProcessSettings::new);
  }

  private Optional<String> variable(Platform probed, String name) {
    boolean hidden = !inherited && (name.startsWith("NCCL_") || name.startsWith("MUSTER_"));
    return Optional.ofNullable(variables.get(name))
        .or(() -> hidden ? Optional.empty() : probed.self().environment(name));
  }

  private Set<String> names(Platform probed) {
    return Stream.concat(variables.keySet().stream(), probed.self().variableNames().stream())
        .filter(name -> variable(probed, name).isPresent())
        .collect(Collectors.toSet());
  }

  private Optional<String> text(Platform probed, String path) {
    boolean hidden = !inherited && path.endsWith("nccl.conf");
    return Optional.ofNullable(files.get(path))
        .or(() -> hidden ? Optional.empty() : probed.storage().readText(path));
  }

  private final class Log implements System.Logger {
    @Override
    public String getName() {
      return "dev.muster";
    }

    @Override
    public boolean isLoggable(Level level) {
      return true;
    }

    @Override
    public void log(
        Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable thrown) {
      log.add(level + " " + message);
    }

    @Override
    public void log(
        Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... values) {
      log.add(level + " " + format);
    }
  }
}
