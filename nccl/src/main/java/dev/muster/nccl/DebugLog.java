package dev.muster.nccl;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.platform.Platform;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.text.MessageFormat;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.ResourceBundle;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The log, where NCCL's users look for it: on standard output or in {@code NCCL_DEBUG_FILE}.
 * Without {@code NCCL_DEBUG}, the little that Muster always says goes to standard error.
 */
final class DebugLog implements System.Logger {
  private static final Set<String> WARNING_LEVELS = Set.of("WARN", "INFO", "TRACE", "ABORT");

  private final String prefix;
  private final boolean warns;
  private final PrintStream out;

  DebugLog(Platform platform, Variables variables) {
    String host = platform.storage().readText("/proc/sys/kernel/hostname").orElse("").strip();
    String pid = Long.toString(platform.self().pid());
    String level = variables.get(Setting.DEBUG).orElse("").toUpperCase(Locale.ROOT);
    prefix = host + ":" + pid + " NCCL ";
    warns = WARNING_LEVELS.contains(level);
    if (warns || level.equals("VERSION")) {
      out =
          open(
              variables.get(Setting.DEBUG_FILE).map(n -> n.replace("%h", host).replace("%p", pid)));
      out.println(
          prefix + "version 2.28.9+muster" + version() + " (this is Muster, not NVIDIA's NCCL)");
    } else {
      out = System.err;
    }
  }

  /** Logs a call that failed, as NCCL does from {@code WARN} up. */
  void failed(String call, String message) {
    if (warns) {
      log(Level.WARNING, call + ": " + message);
    }
  }

  @Override
  public String getName() {
    return "dev.muster";
  }

  @Override
  public boolean isLoggable(Level level) {
    return level.getSeverity() >= Level.INFO.getSeverity();
  }

  @Override
  public void log(
      Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable thrown) {
    if (isLoggable(level)) {
      String line = prefix + (level == Level.INFO ? "INFO" : "WARN") + " Muster: " + message;
      // One write, so that the lines of several ranks do not mix.
      out.writeBytes((line + (thrown == null ? "" : ": " + thrown) + "\n").getBytes(UTF_8));
      out.flush();
    }
  }

  @Override
  public void log(
      Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... values) {
    boolean plain = values == null || values.length == 0;
    log(level, bundle, plain ? format : MessageFormat.format(format, values), (Throwable) null);
  }

  private static PrintStream open(Optional<String> file) {
    try {
      if (file.isPresent()) {
        return new PrintStream(new FileOutputStream(file.get(), true), true, UTF_8);
      }
    } catch (IOException e) {
      System.err.println("muster: NCCL_DEBUG_FILE cannot be written: " + e.getMessage());
    }
    return new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);
  }

  private static String version() {
    try (InputStream file = Objects.requireNonNull(DebugLog.class.getResourceAsStream("version"))) {
      return new String(file.readAllBytes(), UTF_8).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
