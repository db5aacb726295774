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
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A method of a platform's part, and what its annotations say that a call of it means. */
record PlatformMethod(
    Method method,
    @Nullable String call,
    @Nullable Acquires acquires,
    @Nullable Resource releases) {
  private static final Map<Method, PlatformMethod> KNOWN = new ConcurrentHashMap<>();
  private static final String NO_HANDLE = "session";

  static PlatformMethod of(Method method) {
    PlatformMethod known = KNOWN.get(method);
    return known != null ? known : KNOWN.computeIfAbsent(method, PlatformMethod::read);
  }

  private static PlatformMethod read(Method method) {
    // Spares each call the check of its caller.
    var _ = method.trySetAccessible();
    Call call = method.getAnnotation(Call.class);
    Releases releases = method.getAnnotation(Releases.class);
    return new PlatformMethod(
        method,
        call == null ? null : call.value(),
        method.getAnnotation(Acquires.class),
        releases == null ? null : releases.value());
  }

  @Nullable Object invoke(Object part, Object[] arguments) throws Throwable {
    try {
      return method.invoke(part, arguments);
    } catch (InvocationTargetException e) {
      throw Objects.requireNonNullElse(e.getCause(), e);
    }
  }

  /** Enters a call that succeeded. */
  void book(Ledger ledger, Occurrence site, Object[] arguments, @Nullable Object result) {
    if (releases != null) {
      ledger.release(releases, released(arguments), site.rank());
    }
    if (acquires != null) {
      for (Object handle : acquired(acquires, arguments, result)) {
        ledger.acquire(acquires.value(), handle, site);
      }
    }
    if (arguments.length == 2) {
      if (arguments[1] == Storage.Open.CREATE_NEW) {
        ledger.acquire(Resource.NAME, arguments[0], site);
      } else if (arguments[1] instanceof Endpoint.File(String path) && "bind".equals(call)) {
        ledger.acquire(Resource.NAME, path, site);
      }
    }
  }

  /** Enters a call that failed. */
  void bookFailure(Ledger ledger, Occurrence site, Object[] arguments, PlatformException error) {
    if (releases == Resource.NAME && error.is(Errno.ENOENT)) {
      ledger.release(releases, released(arguments), site.rank());
    } else if (releases != null) {
      ledger.refuse(releases, released(arguments), site.rank(), String.valueOf(error.getMessage()));
    }
  }

  /** Whether the call only found that it must be made again. */
  boolean foundNothing(@Nullable Object result) {
    return switch (result) {
      case int[] ready -> Arrays.stream(ready).allMatch(events -> events == 0);
      case List<?> completions when "ibv_poll_cq".equals(call) -> completions.isEmpty();
      case OptionalLong made -> made.isEmpty();
      case OptionalInt size -> size.isEmpty();
      case Sockets.Received received -> received.bytes() == 0;
      case Integer socket when "accept4".equals(call) -> socket == Sockets.NONE;
      case Boolean yes ->
          !yes
              && ("cuStreamQuery".equals(call)
                  || "flock".equals(call)
                  || "pthread_mutex_trylock".equals(call));
      case null, default -> false;
    };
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
