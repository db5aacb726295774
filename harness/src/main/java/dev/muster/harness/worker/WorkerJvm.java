package dev.muster.harness.worker;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A JVM on this one's runtime and class path, whose {@code main} calls {@link Parent#connect}. It
 * shares this process's standard error, and does not outlive it. Thread-safe.
 */
public final class WorkerJvm implements AutoCloseable {
  /** The launcher names its start-up cache here, so that workers can use it too. */
  private static final String CACHE_PROPERTY = "muster.cache";

  private static final Duration EXIT_TIME = Duration.ofSeconds(10);

  private final Process process;
  private final BlockingQueue<Optional<String>> inbox = new LinkedBlockingQueue<>();

  private WorkerJvm(Process process) {
    this.process = process;
  }

  /** Starts a worker, without waiting for it. Messages may be sent at once. */
  public static WorkerJvm start(Class<?> main) {
    return start(main, Map.of(), List.of());
  }

  /**
   * As {@link #start(Class)}, with more variables in the environment and more flags for the JVM.
   *
   * @throws UncheckedIOException if the system refuses a process
   */
  public static WorkerJvm start(Class<?> main, Map<String, String> variables, List<String> flags) {
    return start(command(main, flags), variables);
  }

  /** Starts a {@link #command}, which another program may wrap. */
  public static WorkerJvm start(List<String> command, Map<String, String> variables) {
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().putAll(variables);
    try {
      WorkerJvm worker = new WorkerJvm(builder.start());
      Pipe.listen(
          worker.process.getInputStream(),
          message -> worker.inbox.add(Optional.of(message)),
          () -> worker.inbox.add(Optional.empty()));
      return worker;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The command line of a JVM that starts fast and keeps its warnings off standard output. */
  public static List<String> command(Class<?> main, List<String> flags) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "--enable-native-access=ALL-UNNAMED",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-XX:+DisplayVMOutputToStderr",
            "-Xlog:disable",
            "-Xlog:all=warning,aot*=off,cds*=off:stderr"));
    String cache = System.getProperty(CACHE_PROPERTY);
    if (cache != null) {
      command.addAll(List.of("-XX:AOTCache=" + cache, "-D" + CACHE_PROPERTY + "=" + cache));
    }
    command.addAll(flags);
    command.addAll(List.of("-cp", classPath(), main.getName()));
    return command;
  }

  /** A worker has no modules, so it finds this JVM's on its class path. */
  private static String classPath() {
    return Stream.of("java.class.path", "jdk.module.path")
        .map(System::getProperty)
        .filter(Objects::nonNull)
        .collect(Collectors.joining(File.pathSeparator));
  }

  /** Sends a message. One to a dead worker is lost, which {@link #receive} then shows. */
  public synchronized void send(String message) {
    Pipe.write(process.getOutputStream(), message);
  }

  /**
   * Waits for the next message.
   *
   * @return nothing, once the worker has ended and all that it sent has been received
   */
  public Optional<String> receive(Duration timeout) throws InterruptedException, TimeoutException {
    Optional<String> message = inbox.poll(timeout.toNanos(), TimeUnit.NANOSECONDS);
    if (message == null) {
      throw new TimeoutException("process " + pid() + " was silent for " + timeout);
    } else if (message.isEmpty()) {
      inbox.add(message);
    }
    return message;
  }

  /** The process id. */
  public long pid() {
    return process.pid();
  }

  /** Whether the process has yet to end. */
  public boolean isAlive() {
    return process.isAlive();
  }

  /** Sends {@code SIGKILL}, without waiting. */
  public void kill() {
    process.toHandle().destroyForcibly();
  }

  /** Waits for the process to end, and gives its status: 128 plus the signal, if one ended it. */
  public OptionalInt awaitExit(Duration timeout) throws InterruptedException {
    return process.waitFor(timeout) ? OptionalInt.of(process.exitValue()) : OptionalInt.empty();
  }

  /** Kills the worker, and waits up to 10 seconds until the system has taken back what it held. */
  @Override
  public void close() {
    kill();
    try {
      awaitExit(EXIT_TIME);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
