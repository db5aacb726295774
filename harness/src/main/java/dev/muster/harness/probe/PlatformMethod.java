package dev.muster.harness.probe;

import dev.muster.platform.Acquires;
import dev.muster.platform.Call;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Releases;
import dev.muster.platform.Resource;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A method of a platform's part, and what its annotations say that a call of it means. */
record PlatformMethod(
    Method method,
    MethodHandle invoker,
    @Nullable CallName call,
    @Nullable Acquires acquires,
    @Nullable Resource releases) {
  private static final Map<Method, PlatformMethod> KNOWN = new ConcurrentHashMap<>();
  private static final String NO_HANDLE = "session";

  static PlatformMethod of(Method method) {
    PlatformMethod known = KNOWN.get(method);
    return known != null ? known : KNOWN.computeIfAbsent(method, PlatformMethod::read);
  }

  private static PlatformMethod read(Method method) {
    Call call = method.getAnnotation(Call.class);
    Releases releases = method.getAnnotation(Releases.class);
    return new PlatformMethod(
        method,
        invoker(method),
        call == null ? null : CallName.of(call.value()),
        method.getAnnotation(Acquires.class),
        releases == null ? null : releases.value());
  }

  /** Unlike {@link Method#invoke}, a handle does not wrap each failure in a second exception. */
  private static MethodHandle invoker(Method method) {
    try {
      MethodHandle handle = MethodHandles.lookup().unreflect(method).asFixedArity();
      return handle
          .asType(handle.type().generic())
          .asSpreader(Object[].class, method.getParameterCount());
    } catch (IllegalAccessException e) {
      throw new LinkageError(method + " is not public", e);
    }
  }

  @Nullable Object invoke(Object part, Object[] arguments) throws Throwable {
    return invoker.invokeExact(part, arguments);
  }

  /** Enters a call that succeeded. */
  void book(Ledger ledger, Occurrence site, Object[] arguments, @Nullable Object result) {
    if (releases != null) {
      ledger.release(releases, released(arguments), site);
    }
    if (acquires != null) {
      for (Object handle : acquired(acquires, arguments, result)) {
        ledger.acquire(acquires.value(), handle, site);
      }
    }
    if (arguments.length == 2) {
      if (arguments[1] == Storage.Open.CREATE_NEW) {
        ledger.acquire(Resource.NAME, arguments[0], site);
      } else if (arguments[1] instanceof Endpoint.File(String path) && is("bind")) {
        ledger.acquire(Resource.NAME, path, site);
      }
    }
  }

  /** Enters a call that failed. */
  void bookFailure(Ledger ledger, Occurrence site, Object[] arguments, PlatformException error) {
    if (releases == Resource.NAME && error.is(Errno.ENOENT)) {
      ledger.release(releases, released(arguments), site);
    } else if (releases != null) {
      ledger.refuse(releases, released(arguments), site, String.valueOf(error.getMessage()));
    }
  }

  /** Whether the call only found that it must be made again. */
  boolean foundNothing(@Nullable Object result) {
    return switch (result) {
      case int[] ready -> Arrays.stream(ready).allMatch(events -> events == 0);
      case List<?> completions when is("ibv_poll_cq") -> completions.isEmpty();
      case OptionalLong made -> made.isEmpty();
      case OptionalInt size -> size.isEmpty();
      case Sockets.Received received -> received.bytes() == 0;
      case Integer socket when is("accept4") -> socket == Sockets.NONE;
      case Boolean yes ->
          !yes && (is("cuStreamQuery") || is("flock") || is("pthread_mutex_trylock"));
      case null, default -> false;
    };
  }

  private boolean is(String name) {
    return call != null && call.name().equals(name);
  }

  private static Object released(Object[] arguments) {
    return arguments.length == 0 ? NO_HANDLE : arguments[0];
  }

  private static List<Object> acquired(
      Acquires acquires, Object[] arguments, @Nullable Object result) {
    if (acquires.argument() != Acquires.RESULT) {
      return Boolean.FALSE.equals(result) ? List.of() : List.of(arguments[acquires.argument()]);
    }
    return switch (result) {
      case null -> List.of(NO_HANDLE);
      case OptionalLong comm -> comm.isPresent() ? List.of(comm.getAsLong()) : List.of();
      case Sockets.Pair(int first, int second) -> List.of(first, second);
      case Sockets.Received(int _, int descriptor) ->
          descriptor == Sockets.NONE ? List.of() : List.of(descriptor);
      case Integer descriptor when descriptor == Sockets.NONE -> List.of();
      default -> List.of(result);
    };
  }
}
