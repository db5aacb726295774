package dev.muster.conformance.protocol;

import dev.muster.conformance.lab.Overlay;
import dev.muster.core.support.Interrupts;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.SimulatedProcess;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Stands between a job's processes and their platforms. Calls are named as in {@code
 * storage.reserve}, and may be counted, replaced or made to fail at any time of the run.
 */
final class Meddler {
  static final int ALL = -1;

  private record Call(int process, String name) {}

  private final SimulatedJob job;
  private final Map<Call, Overlay.Replacement> replacements = new HashMap<>();
  private final Map<Call, Integer> counts = new HashMap<>();
  private final Map<Integer, Platform> platforms = new HashMap<>();

  Meddler(SimulatedJob job) {
    this.job = job;
    job.platformOf = process -> platforms.computeIfAbsent(process.index(), _ -> wrap(process));
  }

  Meddler replace(int process, String call, Overlay.Replacement with) {
    replacements.put(new Call(process, call), with);
    return this;
  }

  Meddler restore(int process, String call) {
    replacements.remove(new Call(process, call));
    return this;
  }

  Meddler fail(int process, String call, NativeError error) {
    return failIf(process, call, error, _ -> true);
  }

  /** The next so many calls fail. */
  Meddler fail(int process, String call, NativeError error, int times) {
    int[] left = {times};
    return failIf(process, call, error, _ -> left[0]-- > 0);
  }

  Meddler failIf(int process, String call, NativeError error, Predicate<Object[]> arguments) {
    return replace(
        process,
        call,
        (original, given) -> {
          if (arguments.test(given)) {
            throw new PlatformException(call, error);
          }
          return original.call(given);
        });
  }

  /** Each such call takes this much longer. */
  Meddler delay(int process, String call, Duration time) {
    return replace(
        process,
        call,
        (original, given) -> {
          Interrupts.sleep(
              job.simulation.processes().get(process).platform().tasks(), time.toNanos());
          return original.call(given);
        });
  }

  /** From now on the token in a name in {@code /dev/shm} is 0. */
  Meddler drawZeros() {
    return replace(ALL, "self.random", (_, given) -> new byte[(int) given[0]]);
  }

  int count(int process, String call) {
    return counts.getOrDefault(new Call(process, call), 0);
  }

  private Platform wrap(SimulatedProcess process) {
    Map<String, Object> parts = new HashMap<>();
    return proxy(
        Platform.class,
        (_, getter, given) ->
            getter.getDeclaringClass() == Object.class
                ? invoke(getter, process, given)
                : parts.computeIfAbsent(getter.getName(), _ -> part(process, getter)));
  }

  private Object part(SimulatedProcess process, Method getter) {
    return proxy(
        getter.getReturnType(),
        (_, method, given) -> {
          Object part = getter.invoke(process.platform());
          Call call = new Call(process.index(), getter.getName() + "." + method.getName());
          counts.merge(call, 1, Integer::sum);
          Overlay.Replacement with =
              replacements.getOrDefault(call, replacements.get(new Call(ALL, call.name())));
          return with == null
              ? invoke(method, part, given)
              : with.call(
                  others -> invoke(method, part, others), given == null ? new Object[0] : given);
        });
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  static Object invoke(Method method, Object target, Object[] arguments) throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }
}
