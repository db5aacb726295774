package dev.muster.cuda.ffi;

import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The dynamic loader. The JDK's own way to open a library drops the loader's reason for failing.
 */
public final class Loader {
  /** In place of a library: all that the process has loaded globally. */
  @InC("(long) RTLD_DEFAULT")
  public static final long GLOBAL = 0;

  static final int RTLD_LAZY = 1;
  static final int RTLD_NOW = 2;
  static final int RTLD_DI_LINKMAP = 2;

  @InC("offsetof(struct link_map, l_name)")
  static final int LINK_MAP_NAME = 8;

  private static final int LONGEST_TEXT = 4096;
  private static final MemorySegment DLSYM = fromJdk("dlsym");
  private static final MemorySegment STRNCPY = fromJdk("strncpy");

  private Loader() {}

  /**
   * Loads a library for the life of the process.
   *
   * @throws UnsatisfiedLinkError with the loader's words
   */
  public static long open(String file) {
    return open(file, RTLD_LAZY);
  }

  /** As {@link #open}, but fails now if the library needs a symbol that is missing. */
  public static long openBound(String file) {
    return open(file, RTLD_NOW);
  }

  /** Gives up one opening of a library. */
  public static void close(long library) {
    try (Frame frame = Frame.open()) {
      frame.with(library).call(fromJdk("dlclose"));
    }
  }

  /** The words for an error number, as the loader uses them. */
  public static String errorText(int errno) {
    try (Frame frame = Frame.open()) {
      return copyString(frame, frame.with(errno).call(fromJdk("strerror")));
    }
  }

  private static long open(String file, int mode) {
    // Found first, because looking up any symbol clears the loader's message.
    MemorySegment dlerror = fromJdk("dlerror");
    MemorySegment dlopen = fromJdk("dlopen");
    try (Frame frame = Frame.open(3L * file.length() + LONGEST_TEXT)) {
      long library = frame.with(frame.string(file)).with(mode).call(dlopen);
      if (library == 0) {
        throw new UnsatisfiedLinkError(copyString(frame, frame.call(dlerror)));
      }
      return library;
    }
  }

  /** A library's function, or null. */
  public static @Nullable MemorySegment find(long library, String symbol) {
    try (Frame frame = Frame.openFor(symbol)) {
      long address = frame.with(library).with(frame.string(symbol)).call(DLSYM);
      return address == 0 ? null : MemorySegment.ofAddress(address);
    }
  }

  /** The path at which the loader found a library. */
  public static String path(long library) {
    try (Frame frame = Frame.open()) {
      long word = frame.word();
      frame.withAll(library, RTLD_DI_LINKMAP, word).call(fromJdk("dlinfo"));
      frame.withAll(word, frame.getLong(word) + LINK_MAP_NAME, Long.BYTES).call(fromJdk("memcpy"));
      return copyString(frame, frame.getLong(word));
    }
  }

  /** A C string that a library owns; empty for a null pointer. */
  public static String copyString(Frame frame, long address) {
    if (address == 0) {
      return "";
    }
    long copy = frame.buffer(LONGEST_TEXT);
    frame.with(copy).with(address).with(LONGEST_TEXT).call(STRNCPY);
    return frame.getString(copy, LONGEST_TEXT);
  }

  private static MemorySegment fromJdk(String symbol) {
    return Linker.nativeLinker().defaultLookup().findOrThrow(symbol);
  }
}
