package dev.muster.harness.probe;

import dev.muster.harness.LedgerEntry;
import dev.muster.harness.fault.Effect;
import dev.muster.harness.fault.Fault;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Endpoint;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Plugin;
import dev.muster.platform.Resource;
import dev.muster.platform.Tasks;
import dev.muster.platform.Words;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Stands between one process and its platform, real or simulated: numbers each rank's calls, lets
 * faults strike them, and keeps the ledger. It knows a call by its {@link
 * dev.muster.platform.Call}, {@link dev.muster.platform.Acquires} and {@link
 * dev.muster.platform.Releases} alone. Thread-safe.
 *
 * <p>A call belongs to the rank that its thread {@linkplain #actAs acts as}. A thread inherits that
 * from the one that started it. {@link dev.muster.platform.Self#once} starts afresh in each probe,
 * so one real process can stand for many.
 */
public final class Probe {
  private record Actor(PassCounter passes, String thread) {}

  /** A ledger's handle for a task: it is entered before there is a task, and equal to no other. */
  private static final class TaskHandle {
    private final String name;

    TaskHandle(String name) {
      this.name = name;
    }

    @Override
    public String toString() {
      return name;
    }
  }

  private static final Object[] NO_ARGUMENTS = {};
  private static final CallName ANY = CallName.of(Fault.ANY);
  private static final int NOT_KEPT = -1;

  @SuppressWarnings("ThreadLocalUsage") // Each probe has ranks of its own.
  private final ThreadLocal<@Nullable Actor> actors = new InheritableThreadLocal<>();

  private final Map<Class<?>, Object> singletons = new HashMap<>();
  private final Map<Integer, PassCounter> counters = new ConcurrentHashMap<>();
  private final Trace journal = new Trace();
  private final ConnectFaults connects = new ConnectFaults();
  private final Platform beneath;
  private final Platform platform;
  private final Platform ownPlatform;
  private final ProcessControl processControl;
  private final Actor fallback;
  private final Ledger ledger;
  private final Injector injector;
  private final boolean keepsCalls;
  private final boolean countsAnyCall;

  /**
   * Wraps a platform.
   *
   * @param defaultRank whose a call is when its thread acts as no rank
   * @param faults those of ranks in other processes never strike
   */
  public Probe(
      Platform beneath,
      int defaultRank,
      List<Fault> faults,
      ProcessControl processControl,
      Detail detail) {
    this.beneath = beneath;
    this.processControl = processControl;
    this.fallback = actorOf(defaultRank, "");
    this.ledger = new Ledger(detail == Detail.STACKS);
    this.injector = new Injector(beneath, faults, processControl, ledger);
    this.keepsCalls = detail.compareTo(Detail.CALLS) >= 0;
    this.countsAnyCall = injector.countsAnyCall();
    this.platform = probedPlatform(false);
    this.ownPlatform = probedPlatform(true);
  }

  /** The platform to hand to Muster. */
  public Platform platform() {
    return platform;
  }

  /** The same platform for the ranks' code, whose calls on it also count as its own. */
  public Platform ownPlatform() {
    return ownPlatform;
  }

  /** Makes the calling thread's calls this rank's. */
  public void actAs(int rank) {
    actors.set(actorOf(rank, ""));
  }

  /** The rank whose calls the calling thread's are. */
  public int rank() {
    return actor().passes().rank();
  }

  /** Says how to interrupt a rank, for the faults that do. */
  public void onInterrupt(int rank, Runnable action) {
    injector.onInterrupt(rank, action);
  }

  /**
   * Passes {@link Fault#START} or a named point, where faults may strike.
   *
   * @return false if the rank is to be absent
   */
  public boolean pass(String point) {
    Actor actor = actor();
    Occurrence site = actor.passes().count(point);
    int place = begin(site, actor);
    Effect effect = injector.pass(site);
    end(place, TraceEvent.DONE);
    return !(effect instanceof Effect.Absent);
  }

  /** Says that the process's ranks are done, so that an intruder leaves. */
  public void finish() {
    injector.end();
  }

  /** What the process holds now, oldest first. Another process may have removed a name in it. */
  public List<LedgerEntry> held() {
    return ledger.held();
  }

  /** Whether a task that the process started is still running. */
  public boolean hasTasks() {
    return ledger.holds(Resource.TASK);
  }

  /** The faults that have struck, in order. */
  public List<InjectedFault> injectedFaults() {
    return injector.injectedFaults();
  }

  /** The calls and named points so far, in order; none below {@link Detail#CALLS}. */
  public List<TraceEvent> traceEvents() {
    return journal.traceEvents();
  }

  private Platform probedPlatform(boolean own) {
    Map<Class<?>, Object> parts = new ConcurrentHashMap<>();
    return proxy(Platform.class, (_, getter, _) -> part(parts, getter, own));
  }

  private @Nullable Object part(Map<Class<?>, Object> parts, Method getter, boolean own)
      throws Throwable {
    Class<?> type = getter.getReturnType();
    Object known = parts.get(type);
    if (known != null) {
      return known;
    }
    Object part = PlatformMethod.of(getter).invoke(beneath, NO_ARGUMENTS);
    if (part == null || !type.isInterface()) {
      return part;
    }
    // Words stands for no native call, and is too hot to wrap for nothing.
    return parts.computeIfAbsent(type, _ -> type == Words.class ? part : probed(type, part, own));
  }

  private Object probed(Class<?> type, Object part, boolean own) {
    return proxy(
        type,
        (_, method, given) ->
            intercept(
                part,
                PlatformMethod.of(method),
                Objects.requireNonNullElse(given, NO_ARGUMENTS),
                own));
  }

  /** A plugin's tables are probed as the platform's parts are. */
  private @Nullable Object withPluginProbed(@Nullable Object result) {
    return result instanceof Optional<?> found && found.orElse(null) instanceof Plugin plugin
        ? Optional.of(
            probed(
                plugin instanceof NetPlugin ? NetPlugin.class : CollNetPlugin.class, plugin, false))
        : result;
  }

  private @Nullable Object intercept(
      Object part, PlatformMethod operation, Object[] arguments, boolean own) throws Throwable {
    CallName call = operation.call();
    if (call == null) {
      return operation.method().getName().equals("once")
          ? once((Class<?>) arguments[0], (Supplier<?>) arguments[1])
          : withPluginProbed(operation.invoke(part, arguments));
    }
    Actor actor = actor();
    Occurrence site = actor.passes().count(call, own);
    int place = begin(site, actor);
    try {
      Object result = perform(part, operation, arguments, site);
      if (place != NOT_KEPT) {
        end(place, operation.foundNothing(result) ? TraceEvent.IDLE : TraceEvent.DONE);
      }
      return result;
    } catch (PlatformException error) {
      operation.bookFailure(ledger, site, arguments, error);
      end(place, String.valueOf(error.getMessage()));
      throw error;
    }
  }

  private @Nullable Object perform(
      Object part, PlatformMethod operation, Object[] arguments, Occurrence site) throws Throwable {
    if (arguments.length == 2 && arguments[1] instanceof Endpoint endpoint) {
      injector.meetsAt(endpoint);
    }
    if (countsAnyCall) {
      injector.pass(actor().passes().count(ANY, site.isOwn()));
    }
    Effect effect = injector.pass(site);
    Optional<PlatformException> injected =
        effect instanceof Effect.Fail(NativeError error)
            ? Optional.of(
                new PlatformException(site.point(), error.source(), error.code(), "injected"))
            : Optional.empty();
    Object result;
    if (part instanceof NetPlugin plugin && site.point().equals("netConnect")) {
      result = connects.tryOnce(plugin, (int) arguments[0], (long) arguments[1], injected);
    } else if (injected.isPresent()) {
      throw injected.get();
    } else if (part instanceof Tasks tasks && site.point().equals("pthread_create")) {
      return start(tasks, (String) arguments[0], (Runnable) arguments[1], site);
    } else if (effect instanceof Effect.Shorten(int bytes)) {
      result = shortened(part, operation, arguments, bytes);
    } else {
      result = operation.invoke(part, arguments);
    }
    operation.book(ledger, site, arguments, result);
    injector.noteResult(site, arguments, result);
    return result;
  }

  private static @Nullable Object shortened(
      Object part, PlatformMethod operation, Object[] arguments, int bytes) throws Throwable {
    ByteBuffer buffer = (ByteBuffer) arguments[1];
    int limit = buffer.limit();
    buffer.limit(buffer.position() + Math.min(bytes, buffer.remaining()));
    try {
      return operation.invoke(part, arguments);
    } finally {
      buffer.limit(limit);
    }
  }

  private Tasks.Task start(Tasks tasks, String name, Runnable body, Occurrence site) {
    TaskHandle handle = new TaskHandle(name);
    ledger.acquire(Resource.TASK, handle, site);
    try {
      return tasks.start(
          name,
          () -> {
            actors.set(actorOf(site.rank(), name));
            // Not in a finally block: a task that is unwound as its process ends was still there.
            try {
              body.run();
            } catch (RuntimeException | AssertionError e) {
              ledger.release(Resource.TASK, handle, site);
              throw e;
            }
            ledger.release(Resource.TASK, handle, site);
          });
    } catch (PlatformException e) {
      ledger.release(Resource.TASK, handle, site);
      throw e;
    }
  }

  private Object once(Class<?> type, Supplier<?> factory) {
    synchronized (singletons) {
      return singletons.computeIfAbsent(type, _ -> factory.get());
    }
  }

  private Actor actorOf(int rank, String thread) {
    return new Actor(counters.computeIfAbsent(rank, PassCounter::new), thread);
  }

  private Actor actor() {
    return Objects.requireNonNullElse(actors.get(), fallback);
  }

  private int begin(Occurrence site, Actor actor) {
    return keepsCalls ? journal.begin(site, actor.thread(), processControl.nanoTime()) : NOT_KEPT;
  }

  private void end(int place, String result) {
    if (place != NOT_KEPT) {
      journal.end(place, processControl.nanoTime(), result);
    }
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) ->
                method.getDeclaringClass() == Object.class
                    ? asObject(proxy, method, arguments)
                    : handler.invoke(proxy, method, arguments)));
  }

  @SuppressWarnings("ReferenceEquality") // A proxy is equal to itself alone.
  private static Object asObject(Object proxy, Method method, Object @Nullable [] arguments) {
    return switch (method.getName()) {
      case "equals" -> arguments != null && proxy == arguments[0];
      case "hashCode" -> System.identityHashCode(proxy);
      default -> "probed " + proxy.getClass().getInterfaces()[0].getSimpleName();
    };
  }
}
