package dev.muster.standin.client;

import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramMessage;
import dev.muster.standin.wire.ProgramOrder;
import dev.muster.standin.wire.Token;
import dev.muster.standin.wire.WireLibc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A process that has called a stand-in library, as Linux shows it. */
public final class ClientProcess {
  public static final int SIGKILL = 9;
  public static final int SIGTERM = 15;
  public static final int SIGSTOP = 19;

  // The fields of /proc/PID/stat, counted from the state, and the kernel's flags of a task.
  private static final int FLAGS = 6;
  private static final int THREADS = 17;
  private static final int PENDING = 28;
  private static final long PF_EXITING = 0x4;
  private static final long PF_SIGNALED = 0x400;

  private final ProgramChannel channel;
  private final ClientMemory memory;
  private final Stacks stacks;
  private final long environ;
  private final int forkedFrom;

  /** The process that sent {@code hello}, which was the first message of {@code channel}. */
  public ClientProcess(ProgramChannel channel, ProgramMessage hello, int serial, Path libraries) {
    this.channel = channel;
    this.memory = new ClientMemory(channel, hello.descriptor(), serial);
    this.stacks = new Stacks(channel.pid(), libraries);
    this.environ = hello.word(0);
    this.forkedFrom = (int) hello.word(1);
  }

  public int pid() {
    return channel.pid();
  }

  /** The pid of the process whose connection it inherited by a fork, or 0. */
  public int forkedFrom() {
    return forkedFrom;
  }

  public ClientMemory memory() {
    return memory;
  }

  public Stacks stacks() {
    return stacks;
  }

  /** Its variables now, with what it has set itself. */
  public Map<String, String> environment() {
    Map<String, String> variables = new HashMap<>();
    Pointer entry = memory.at(environ).follow();
    for (; !entry.isNull() && entry.getLong() != 0; entry = entry.plus(Long.BYTES)) {
      String[] parts = entry.follow().getText().split("=", 2);
      if (parts.length == 2 && !parts[0].isEmpty()) {
        variables.putIfAbsent(parts[0], parts[1]);
      }
    }
    return variables;
  }

  /** Gives an order to the thread that the stand-in has in the process, and does not wait. */
  public void post(ProgramOrder order, long word) {
    channel.post(order, word);
  }

  public void signal(int number) {
    WireLibc.KILL.attempt(pid(), number);
  }

  /** What Linux calls the file behind a descriptor. */
  public String fileOf(int descriptor) {
    return Token.nameOf(proc("fd/" + descriptor));
  }

  /** What Linux calls each file that it has open. */
  public List<String> openFiles() {
    return list("fd").stream().map(Token::nameOf).toList();
  }

  /** The ids of its threads, as it knows them in its own pid namespace. */
  public List<Long> threads() {
    return list("task").stream().flatMap(task -> innerId(task).stream()).toList();
  }

  /** Whether it will never run again. Its peers can learn that before its sockets close. */
  public boolean isDying() {
    String stat;
    try {
      stat = Files.readString(proc("stat"), StandardCharsets.ISO_8859_1);
    } catch (IOException _) {
      return true;
    }
    String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
    long flags = Long.parseLong(fields[FLAGS]);
    // A first thread that has ended by itself is a zombie for as long as the others run.
    boolean othersRun = fields[0].equals("Z") && Integer.parseInt(fields[THREADS]) > 1;
    return (Long.parseUnsignedLong(fields[PENDING]) & (1L << (SIGKILL - 1))) != 0
        || (flags & PF_SIGNALED) != 0
        || ((flags & PF_EXITING) != 0 && !othersRun);
  }

  /** Lets go of its memory. */
  public void close() {
    memory.memory().close();
  }

  /** Empty if the thread has ended. */
  private static Optional<Long> innerId(Path task) {
    try {
      // NSpid, where Linux has it, follows Pid and ends with the innermost id.
      return Files.readAllLines(task.resolve("status"), StandardCharsets.ISO_8859_1).stream()
          .filter(line -> line.startsWith("Pid:") || line.startsWith("NSpid:"))
          .reduce((_, later) -> later)
          .map(line -> Long.valueOf(line.substring(line.lastIndexOf('\t') + 1)));
    } catch (IOException _) {
      return Optional.empty();
    }
  }

  private List<Path> list(String folder) {
    try (Stream<Path> entries = Files.list(proc(folder))) {
      return entries.toList();
    } catch (IOException | UncheckedIOException _) {
      return List.of();
    }
  }

  private Path proc(String name) {
    return Path.of("/proc/" + pid() + "/" + name);
  }
}
