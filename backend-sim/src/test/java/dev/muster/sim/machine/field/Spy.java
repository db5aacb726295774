package dev.muster.sim.machine.field;

import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.Driver;
import dev.muster.platform.Nvml;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Records a process's calls on the driver, cuMem and NVML, and can make one fail. */
final class Spy {
  private static final Set<Class<?>> WATCHED = Set.of(Driver.class, CuMem.class, Nvml.class);

  private final Platform platform;
  private final List<String> calls = new ArrayList<>();
  private String failing = "nothing";

  Spy(Platform real) {
    platform = Platform.class.cast(watch(Platform.class, real));
  }

  Platform platform() {
    return platform;
  }

  /** Makes every call that starts so fail. */
  void fail(String start) {
    failing = start;
  }

  /** The calls that start so. One reads like {@code Driver.attribute[102, 0]}. */
  List<String> calls(String start) {
    return calls.stream().filter(call -> call.startsWith(start)).toList();
  }

  private Object watch(Class<?> type, Object real) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (_, method, arguments) -> call(real, method, arguments));
  }

  private @Nullable Object call(Object real, Method method, Object @Nullable [] arguments)
      throws Throwable {
    String call =
        method.getDeclaringClass().getSimpleName()
            + "."
            + method.getName()
            + (arguments == null ? "[]" : Arrays.toString(arguments));
    calls.add(call);
    if (call.startsWith(failing)) {
      throw new PlatformException(method.getName(), CudaError.UNKNOWN);
    }
    try {
      Object result = method.invoke(real, arguments);
      return WATCHED.contains(method.getReturnType())
          ? watch(method.getReturnType(), result)
          : result;
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNull(e.getCause());
    }
  }
}
