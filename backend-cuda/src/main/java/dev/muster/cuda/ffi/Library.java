package dev.muster.cuda.ffi;

import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.internal.NativeFunction;
import dev.muster.platform.internal.Prototype;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One of NVIDIA's libraries, whose functions all return 0 or an error number. It is loaded at the
 * first call, and each function is looked up at its own first call.
 */
public final class Library<F extends NativeFunction> {
  /** Where a library comes from. */
  public sealed interface Origin {
    /** The file that a system property or else a variable names, or else the usual one. */
    static Origin configured(String property, String variable, String usual) {
      String file = System.getProperty(property, "").strip();
      if (file.isEmpty()) {
        file = Objects.requireNonNullElse(System.getenv(variable), "").strip();
      }
      return new File(file.isEmpty() ? usual : file);
    }
  }

  /** A path, or a name for the loader to search for. */
  public record File(String name) implements Origin {}

  /** Nowhere, for this reason. */
  public record Absent(String reason) implements Origin {}

  private static final int TEXT_BYTES = 256;

  private final Origin origin;
  private final NativeError noLibrary;
  private final NativeError noFunction;

  // Neither needs a lock: threads that race get the same answer from the loader.
  private final @Nullable MemorySegment[] functions;
  private volatile long handle;

  /** A library with this many functions, and its errors for what cannot be found. */
  public Library(Origin origin, int functions, NativeError noLibrary, NativeError noFunction) {
    this.origin = origin;
    this.functions = new MemorySegment[functions];
    this.noLibrary = noLibrary;
    this.noFunction = noFunction;
  }

  /** Loads the library if need be, on behalf of a call, and returns the loader's handle. */
  public long load(String call) {
    if (handle == 0) {
      if (origin instanceof Absent absent) {
        throw failure(call, noLibrary, absent.reason());
      }
      try {
        handle = Loader.open(((File) origin).name());
      } catch (UnsatisfiedLinkError e) {
        throw failure(call, noLibrary, String.valueOf(e.getMessage()));
      }
    }
    return handle;
  }

  /** Whether the library has a function. */
  public boolean has(F function) {
    return functions[function.ordinal()] != null || bind(function) != null;
  }

  /** Calls a function with the frame's arguments, and returns its error number. */
  public int attempt(F function, Frame frame) {
    MemorySegment address = functions[function.ordinal()];
    return (int) frame.call(address != null ? address : require(function));
  }

  /** Calls a function with the frame's arguments, and throws if it fails. */
  public void call(F function, Frame frame) {
    int code = attempt(function, frame);
    if (code != 0) {
      throw failure(function, code);
    }
  }

  /**
   * Calls a function, with a zeroed word for each {@code out} parameter of its prototype and these
   * inputs for the others, and returns the first of those words, or 0.
   */
  public long call(F function, long... inputs) {
    try (Frame frame = Frame.open()) {
      long results = frame.struct(Downcall.ARGUMENTS * Long.BYTES);
      call(function, arguments(function, frame, results, inputs));
      return frame.getLong(results);
    }
  }

  /** As {@link #call(NativeFunction, long...)}, but returns all of the words. */
  public long[] callForAll(F function, long... inputs) {
    try (Frame frame = Frame.open()) {
      long results = frame.struct(Downcall.ARGUMENTS * Long.BYTES);
      call(function, arguments(function, frame, results, inputs));
      long[] words = new long[function.prototype().parameters().size() - inputs.length];
      for (int i = 0; i < words.length; i++) {
        words[i] = frame.getLong(results + (long) i * Long.BYTES);
      }
      return words;
    }
  }

  /** Calls a function whose first two parameters are a buffer for text and its size. */
  public String callForText(F function, long... inputs) {
    try (Frame frame = Frame.open()) {
      long text = frame.struct(TEXT_BYTES);
      call(function, frame.with(text).with(TEXT_BYTES).withAll(inputs));
      return frame.getString(text, TEXT_BYTES);
    }
  }

  private Frame arguments(F function, Frame frame, long results, long[] inputs) {
    List<Prototype.Parameter> parameters = function.prototype().parameters();
    int given = 0;
    for (int i = 0; i < parameters.size(); i++) {
      boolean out = parameters.get(i).direction() == Prototype.Direction.OUT;
      frame.with(out ? results + (long) (i - given) * Long.BYTES : inputs[given++]);
    }
    if (given != inputs.length) {
      throw new IllegalArgumentException(function.name() + " takes " + given + " inputs");
    }
    return frame;
  }

  /** The exception for an error number. */
  public PlatformException failure(F function, int code) {
    return new PlatformException(function.name(), noLibrary.source(), code, "");
  }

  private MemorySegment require(F function) {
    MemorySegment address = bind(function);
    if (address == null) {
      throw failure(
          function.name(),
          noFunction,
          Loader.path(handle)
              + " has no "
              + function.prototype().exports().getFirst()
              + "; update the driver");
    }
    return address;
  }

  private @Nullable MemorySegment bind(F function) {
    long library = load(function.name());
    for (String name : function.prototype().exports()) {
      MemorySegment address = Loader.find(library, name);
      if (address != null) {
        functions[function.ordinal()] = address;
        return address;
      }
    }
    return null;
  }

  private static PlatformException failure(String call, NativeError error, String detail) {
    return new PlatformException(call, error.source(), error.code(), detail);
  }
}
