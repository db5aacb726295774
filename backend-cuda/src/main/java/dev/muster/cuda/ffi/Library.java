package dev.muster.cuda.ffi;

import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One of NVIDIA's libraries, whose functions all return 0 or an error number. It is loaded at the
 * first call, and each function is looked up at its own first call.
 */
public final class Library<F extends Symbol> {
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

  /** Calls a function that gives nothing back. */
  public void run(F function, long... arguments) {
    try (Frame frame = Frame.open()) {
      call(function, frame.withAll(arguments));
    }
  }

  /** Calls a function that stores up to 64 bits through a pointer before these arguments. */
  public long get(F function, long... arguments) {
    try (Frame frame = Frame.open()) {
      long result = frame.word();
      call(function, frame.with(result).withAll(arguments));
      return frame.getLong(result);
    }
  }

  /** The exception for an error number. */
  public PlatformException failure(F function, int code) {
    return new PlatformException(function.function(), noLibrary.source(), code, "");
  }

  private MemorySegment require(F function) {
    MemorySegment address = bind(function);
    if (address == null) {
      throw failure(
          function.function(),
          noFunction,
          Loader.path(handle) + " has no " + function.exports().getFirst() + "; update the driver");
    }
    return address;
  }

  private @Nullable MemorySegment bind(F function) {
    long library = load(function.function());
    for (String name : function.exports()) {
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
