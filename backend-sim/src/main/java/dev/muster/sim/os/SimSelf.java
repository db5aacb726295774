package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.platform.Self;
import dev.muster.sim.Report;
import dev.muster.sim.process.Client;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import java.text.MessageFormat;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.ResourceBundle;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The process itself. */
final class SimSelf implements Self {
  private final Client client;
  private final long pid;
  private final Map<String, String> environment;
  private final BitSet cpus;
  private final Map<Class<?>, Object> singletons = new HashMap<>();
  private final System.Logger logger = new Capture();

  SimSelf(Client client, long pid, Map<String, String> environment, BitSet cpus) {
    this.client = client;
    this.pid = pid;
    this.environment = environment;
    this.cpus = cpus;
  }

  @Override
  public long pid() {
    return pid;
  }

  @Override
  public Optional<String> environment(String name) {
    return Optional.ofNullable(environment.get(name));
  }

  @Override
  public Set<String> variableNames() {
    return Set.copyOf(environment.keySet());
  }

  @Override
  public byte[] random(int count) {
    client.act("getrandom");
    byte[] bytes = new byte[count];
    for (int i = 0; i < count; i++) {
      bytes[i] = (byte) client.scheduler().random().nextLong();
    }
    return bytes;
  }

  @Override
  public BitSet affinity() {
    BitSet bound = client.ask("sched_getaffinity", Scheduler.NEUTRAL).affinity();
    return (BitSet) (bound == null ? cpus : bound).clone();
  }

  @Override
  public void setAffinity(BitSet wanted) {
    SimThread thread = client.act("sched_setaffinity");
    var allowed = (BitSet) wanted.clone();
    allowed.and(cpus);
    client.require(!allowed.isEmpty(), Errno.EINVAL);
    thread.setAffinity(allowed);
  }

  @Override
  public System.Logger logger() {
    return logger;
  }

  @Override
  public void abort() {
    client.act("abort");
    throw client.crash();
  }

  @Override
  public <T> T once(Class<T> type, Supplier<T> factory) {
    Object instance = singletons.get(type);
    if (instance == null) {
      instance = factory.get();
      singletons.put(type, instance);
    }
    return type.cast(instance);
  }

  /** Puts every line in the report. */
  private final class Capture implements System.Logger {
    @Override
    public String getName() {
      return "dev.muster";
    }

    @Override
    public boolean isLoggable(Level level) {
      return level != Level.OFF;
    }

    @Override
    public void log(
        Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable thrown) {
      add(level, thrown == null ? message : message + ": " + thrown);
    }

    @Override
    public void log(
        Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... values) {
      boolean plain = values == null || values.length == 0;
      add(level, plain ? format : new MessageFormat(format, Locale.ROOT).format(values));
    }

    private void add(Level level, String message) {
      Scheduler scheduler = client.scheduler();
      scheduler.run(
          () -> {
            if (!scheduler.isDead(client.threadGroup())) {
              client
                  .journal()
                  .add(new Report.LogLine(client.name(), level, message, scheduler.now()));
            }
          });
    }
  }
}
