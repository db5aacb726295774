package dev.muster.conformance.differential;

import dev.muster.conformance.differential.play.Turn;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The platform calls that each move of a simulated sequence made. */
final class Transcript {
  /** One call. {@code outcome} is its result, or what it threw. */
  record Entry(Method method, List<String> arguments, String outcome, boolean failed) {
    @Override
    public String toString() {
      return "  " + method.getName() + "(" + String.join(", ", arguments) + ") " + outcome;
    }
  }

  private static final int LONGEST_VALUE = 48;

  private final List<Turn> moves = new ArrayList<>();
  private final List<List<Entry>> entries = new ArrayList<>();

  void begin(Turn move) {
    moves.add(move);
    entries.add(new ArrayList<>());
  }

  Platform watch(Platform platform) {
    return (Platform) watch(Platform.class, platform);
  }

  List<Entry> entries() {
    return entries.stream().flatMap(List::stream).toList();
  }

  /** The moves up to and with one, each followed by its calls. */
  List<String> lines(int lastMove) {
    List<String> lines = new ArrayList<>();
    for (int i = 0; i <= lastMove && i < moves.size(); i++) {
      lines.add(moves.get(i).toString());
      entries.get(i).forEach(entry -> lines.add(entry.toString()));
    }
    return lines;
  }

  private Object watch(Class<?> type, Object target) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (_, method, arguments) -> call(target, method, arguments));
  }

  private @Nullable Object call(Object target, Method method, Object @Nullable [] arguments)
      throws Throwable {
    List<String> shown =
        arguments == null ? List.of() : Stream.of(arguments).map(Transcript::show).toList();
    Object result;
    try {
      result = method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      Throwable thrown = Objects.requireNonNull(e.getCause());
      entries.getLast().add(new Entry(method, shown, "threw: " + thrown.getMessage(), true));
      throw thrown;
    }
    if (method.getDeclaringClass() != Platform.class) {
      entries
          .getLast()
          .add(new Entry(method, shown, result == null ? "" : "= " + show(result), false));
    }
    Class<?> type = method.getReturnType();
    boolean isPart = type.isInterface() && type.getPackage() == Platform.class.getPackage();
    return isPart && result != null ? watch(type, result) : result;
  }

  private static String show(Object value) {
    String text =
        switch (value) {
          case Long number when number > 1 << 16 -> "0x" + Long.toHexString(number);
          case int[] numbers -> Arrays.toString(numbers);
          case long[] numbers -> Arrays.toString(numbers);
          case byte[] bytes -> bytes.length + " bytes";
          case MemorySegment segment -> segment.byteSize() + " bytes";
          case ByteBuffer buffer -> buffer.remaining() + " bytes";
          case String string -> '"' + string.replace("\n", "\\n").replace("\0", "\\0") + '"';
          default -> value.toString();
        };
    return text.length() > LONGEST_VALUE ? text.substring(0, LONGEST_VALUE) + "..." : text;
  }
}
