package dev.muster.standin.calls;

import dev.muster.harness.fault.NativeCalls;
import dev.muster.platform.NativeError;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A row of the table of calls: one export of one library, and the method that serves it.
 *
 * <p>A public method of a subclass of {@link Calls} serves the function of its name. Its parameters
 * are the function's, so the C is generated from them. It returns the function's result, or nothing
 * for success.
 *
 * @param call the name without its prefix and suffixes, which faults and reports use
 * @param perThread whether stream 0 is the thread's own stream in it
 * @param handler null if the function is not supported
 */
public record Entry(
    StandInLibrary library, String name, String call, boolean perThread, @Nullable Method handler) {
  private static final List<StandInLibrary> LIBRARIES = List.of(StandInLibrary.values());
  private static final int LIBRARY_SHIFT = 16;
  private static final Pattern PER_THREAD = Pattern.compile("_pt(sz|ds)$");
  private static final Pattern AFFIXES = Pattern.compile("^__|(_(v?\\d+|ptsz|ptds))+$");
  private static final Map<String, Method> HANDLERS = findHandlers();
  private static final Map<Long, Entry> BY_NUMBER = new ConcurrentHashMap<>();

  /** The number by which C names a library's export. */
  public static long number(StandInLibrary library, int export) {
    return ((long) LIBRARIES.indexOf(library) << LIBRARY_SHIFT) | export;
  }

  public static Entry of(long number) {
    return BY_NUMBER.computeIfAbsent(
        number,
        _ -> {
          StandInLibrary library = LIBRARIES.get((int) (number >> LIBRARY_SHIFT));
          return of(library, library.exports().get((char) number).name());
        });
  }

  /** All of a library's, in the order of their numbers. */
  public static List<Entry> allOf(StandInLibrary library) {
    return library.exports().stream().map(export -> of(library, export.name())).toList();
  }

  /** A supported version of a call. */
  public static Optional<Entry> ofCall(String call) {
    StandInLibrary library = StandInLibrary.of(call);
    return library.exports().stream()
        .filter(export -> export.name().startsWith(call))
        .map(export -> of(library, export.name()))
        .filter(entry -> entry.call.equals(call) && entry.handler != null)
        .findFirst();
  }

  /** Every name that some method serves. */
  public static Set<String> servedNames() {
    return HANDLERS.keySet();
  }

  private static Entry of(StandInLibrary library, String name) {
    String plain = PER_THREAD.matcher(name).replaceFirst("");
    Method handler = HANDLERS.getOrDefault(plain + "_" + library.major(), HANDLERS.get(plain));
    return new Entry(library, name, callOf(name), !plain.equals(name), handler);
  }

  static String callOf(String name) {
    return AFFIXES.matcher(name).replaceAll("");
  }

  /** The call of the driver or NVML that it amounts to. */
  public String like() {
    if (handler == null) {
      return call;
    }
    Like like = handler.getAnnotation(Like.class);
    return like != null ? like.value().name() : callOf(handler.getName());
  }

  /** The errors that a correct use can meet. */
  public List<NativeError> errors() {
    return NativeCalls.errors(like());
  }

  private static Map<String, Method> findHandlers() {
    Map<String, Method> handlers = new HashMap<>();
    for (Class<?> group : Calls.class.getPermittedSubclasses()) {
      for (Method method : group.getDeclaredMethods()) {
        if (Modifier.isPublic(method.getModifiers())) {
          handlers.put(method.getName(), method);
          Also also = method.getAnnotation(Also.class);
          for (String name : also == null ? new String[0] : also.value()) {
            handlers.put(name, method);
          }
        }
      }
    }
    return Map.copyOf(handlers);
  }
}
