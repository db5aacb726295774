package dev.muster.conformance.lab;

import dev.muster.platform.Platform;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Replaces single methods of an object, by name. */
public final class Overlay {
  /** The method that is being replaced. */
  public interface Original {
    /** Calls it. */
    @Nullable Object call(Object... arguments) throws Throwable;
  }

  /** What runs in its place. */
  public interface Replacement {
    /** Gives the call's result. */
    @Nullable Object call(Original original, Object[] arguments) throws Throwable;
  }

  private Overlay() {}

  /** An object that is {@code beneath} but for these methods. */
  public static <T> T of(Class<T> type, T beneath, Map<String, Replacement> replacements) {
    InvocationHandler handler =
        (_, method, given) -> {
          Object[] arguments = given == null ? new Object[0] : given;
          Replacement replacement = replacements.get(method.getName());
          return replacement == null
              ? invoke(method, beneath, arguments)
              : replacement.call(others -> invoke(method, beneath, others), arguments);
        };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** A platform that is {@code beneath} but for these methods of one of its parts. */
  public static <T> Platform ofPart(
      Platform beneath, Class<T> type, T part, Map<String, Replacement> replacements) {
    T replaced = of(type, part, replacements);
    String name = type.getSimpleName();
    String getter = Character.toLowerCase(name.charAt(0)) + name.substring(1);
    return of(Platform.class, beneath, Map.of(getter, (_, _) -> replaced));
  }

  private static @Nullable Object invoke(Method method, Object target, Object[] arguments)
      throws Throwable {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }
}
