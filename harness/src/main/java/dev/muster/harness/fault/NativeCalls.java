package dev.muster.harness.fault;

import dev.muster.Internal;
import dev.muster.platform.Call;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** The native calls that {@link Platform} has, read from its annotations. */
@Internal
public final class NativeCalls {
  private static final Map<String, List<NativeError>> ERRORS = read();

  private NativeCalls() {}

  /** The names of all calls, sorted. */
  public static Set<String> names() {
    return ERRORS.keySet();
  }

  /** The errors that a correct use of a call can meet; none if there is no such call. */
  public static List<NativeError> errors(String call) {
    return ERRORS.getOrDefault(call, List.of());
  }

  /** The errors that a fault may give a call: all of its library's, if it can fail at all. */
  public static List<NativeError> injectable(String call) {
    if (call.startsWith("cu")) {
      return NativeError.all(NativeError.Source.CUDA);
    } else if (call.startsWith("nvml")) {
      return NativeError.all(NativeError.Source.NVML);
    }
    return errors(call).isEmpty() ? List.of() : NativeError.all(errors(call).getFirst().source());
  }

  /** Whether the call's own documents say to try again after this error. */
  public static boolean isTransient(String call, NativeError error) {
    return error == Errno.EINTR
        || error == Errno.ECONNABORTED
        || (error == Errno.EAGAIN && call.equals("connect"));
  }

  /** Whether the call may move fewer bytes than it was asked to. */
  public static boolean canBeShort(String call) {
    return call.equals("sendmsg") || call.equals("recvmsg");
  }

  private static Map<String, List<NativeError>> read() {
    Map<String, List<NativeError>> errors = new TreeMap<>();
    List<Class<?>> parts = new ArrayList<>(List.of(NetPlugin.class, CollNetPlugin.class));
    for (Method getter : Platform.class.getMethods()) {
      parts.add(getter.getReturnType());
    }
    for (Class<?> part : parts) {
      for (Method method : part.getMethods()) {
        Call call = method.getAnnotation(Call.class);
        if (call != null) {
          Set<NativeError> all = new TreeSet<>(Comparator.comparingInt(NativeError::code));
          all.addAll(errors.getOrDefault(call.value(), List.of()));
          all.addAll(List.of(call.cuda()));
          all.addAll(List.of(call.nvml()));
          all.addAll(List.of(call.os()));
          all.addAll(List.of(call.net()));
          errors.put(call.value(), List.copyOf(all));
        }
      }
    }
    return Collections.unmodifiableMap(errors);
  }
}
