package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.NativeError;
import dev.muster.platform.NvmlError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.Violation;
import dev.muster.standin.client.Pointer;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramMessage;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** One thread of a program: what the libraries keep for it, and the call that it is making. */
public final class Caller {
  final ProcessState process;
  final ProgramChannel channel;

  /** The contexts beneath the current one. */
  final Deque<Long> pushedContexts = new ArrayDeque<>();

  /** The thread's own default stream in each context. */
  final Map<Calls.ContextLife, Long> ownStreams = new HashMap<>();

  int lastError;
  private final Map<Class<?>, Calls> groups = new HashMap<>();
  private @Nullable ProgramSite site;
  private boolean internal;

  public Caller(ProcessState process, ProgramChannel channel) {
    this.process = process;
    this.channel = channel;
  }

  public ProcessState process() {
    return process;
  }

  /** Makes a call, and returns what the function does. */
  public long call(ProgramSite from, ProgramMessage message) {
    site = from;
    Entry entry = from.entry();
    long result;
    try {
      result = invoke(entry, message);
    } catch (Refused e) {
      result = fail(entry, e.code);
    } catch (PlatformException e) {
      result = fail(entry, message, codeOf(e));
    } catch (Pointer.Wild e) {
      if (!e.isNull()) {
        violate(Violation.Kind.UNMAPPED_MEMORY, entry.call() + " was given " + e.getMessage());
      }
      result =
          fail(
              entry,
              entry.library() == StandInLibrary.NVML
                  ? NvmlError.INVALID_ARGUMENT.code()
                  : CudaError.INVALID_VALUE.code());
    }
    process.client.memory().applyChanges(channel);
    return result;
  }

  /** As {@link #fail(Entry, int)}. Like the driver, an allocation that finds no room gives null. */
  public int fail(Entry entry, ProgramMessage message, int code) {
    if (code == CudaError.OUT_OF_MEMORY.code() && entry.like().equals(Cu.cuMemAlloc.name())) {
      process.client.memory().memory().write(message.word(0), MemorySegment.ofArray(new long[1]));
    }
    return fail(entry, code);
  }

  /** Ends a call with an error, which the runtime also keeps as the thread's last. */
  public int fail(Entry entry, int code) {
    if (entry.library().isRuntime()) {
      lastError = code;
    }
    return code;
  }

  /** The ordinal of the thread's device, if it has a context. */
  public OptionalInt device() {
    long context =
        process.initialized ? process.driver().process().platform().driver().currentContext() : 0;
    Integer device = process.contextDevices.get(context);
    return device == null ? OptionalInt.empty() : OptionalInt.of(device);
  }

  /** Ends the thread's context, if it has one, as a sticky error does. */
  public void failContext(CudaError error) {
    device().ifPresent(ordinal -> process.driver().process().failContext(ordinal, error));
  }

  /** The call in progress, in the form in which the simulator keeps stacks. */
  public Throwable callSite(String label) {
    return new ProgramSite.Trace(label, site(), internal);
  }

  ProgramSite site() {
    return Objects.requireNonNull(site);
  }

  /** Does something of the stand-in's own. What that acquires is no leak of the program's. */
  long internally(LongSupplier action) {
    boolean before = internal;
    internal = true;
    try {
      return action.getAsLong();
    } finally {
      internal = before;
    }
  }

  <T extends Calls> T group(Class<T> type) {
    Calls group = groups.get(type);
    if (group == null) {
      try {
        group = type.getDeclaredConstructor(Caller.class).newInstance(this);
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(type.getName(), e);
      }
      groups.put(type, group);
    }
    return type.cast(group);
  }

  private long invoke(Entry entry, ProgramMessage message) {
    Method handler = entry.handler();
    if (handler == null) {
      process.machine.lacks(entry.call());
      throw new Refused(
          entry.library() == StandInLibrary.NVML
              ? NvmlError.NOT_SUPPORTED
              : CudaError.NOT_SUPPORTED);
    }
    Calls group = group(handler.getDeclaringClass().asSubclass(Calls.class));
    Class<?>[] types = handler.getParameterTypes();
    Object[] arguments = new Object[types.length];
    for (int i = 0; i < types.length; i++) {
      arguments[i] = argument(types[i], message.word(i));
    }
    if (entry.library().isRuntime()) {
      group.enterRuntime();
    }
    try {
      return handler.invoke(group, arguments) instanceof Number result ? result.longValue() : 0;
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) Objects.requireNonNull(e.getCause());
    } catch (IllegalAccessException e) {
      throw new LinkageError(entry.name(), e);
    }
  }

  /** A struct that is passed by value comes as the address of its copy. */
  private Object argument(Class<?> type, long word) {
    if (type == long.class) {
      return word;
    } else if (type == int.class) {
      return (int) word;
    } else if (type == short.class) {
      return (short) word;
    } else if (type == byte.class) {
      return (byte) word;
    }
    Pointer pointer = process.client.memory().at(word);
    if (type == Pointer.class) {
      return pointer;
    } else if (type == IntOut.class) {
      return new IntOut(pointer.required());
    } else if (type == LongOut.class) {
      return new LongOut(pointer.required());
    } else if (type == String.class) {
      return pointer.getText();
    } else if (type == IpcHandle.class) {
      return IpcHandle.of(pointer.read(IpcHandle.BYTES));
    }
    return KernelCalls.dim3(pointer);
  }

  private int codeOf(PlatformException e) {
    if (e.source() == NativeError.Source.OS) {
      process.machine.advise(
          "The stand-in could not serve " + site().entry().call() + ": " + e.getMessage() + ".");
      return CudaError.OPERATING_SYSTEM.code();
    }
    return e.code();
  }

  private void violate(Violation.Kind kind, String message) {
    var stack = Violation.Stack.of("called", callSite(""));
    process.machine.report(new Violation(kind, process.name(), message, 0, List.of(stack)));
  }
}
