package dev.muster.cuda.launch;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.muster.Result;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A client of the launcher's PMIx server, by the ABI of {@code libpmix.so.2}. Not thread-safe. */
@SuppressWarnings("restricted")
final class Pmix implements KeyValueClient {
  private static final String LIBRARY = "libpmix.so.2";

  // pmix_proc_t, pmix_value_t and pmix_info_t, and the constants of pmix_common.h.
  private static final long PROC_BYTES = 260;
  private static final long PROC_RANK = 256;
  private static final long VALUE_BYTES = 32;
  private static final long VALUE_DATA = 8;
  private static final long VALUE_SIZE = 16;
  private static final long INFO_BYTES = 552;
  private static final long INFO_VALUE = 520;
  private static final short BOOL = 1;
  private static final short BYTE_OBJECT = 27;
  private static final int GLOBAL = 3;
  private static final String COLLECT_DATA = "pmix.collect";

  private final SymbolLookup library = load();
  private final MemorySegment self = Arena.ofAuto().allocate(PROC_BYTES, Long.BYTES);
  private final MethodHandle free =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().findOrThrow("free"),
              FunctionDescriptor.ofVoid(ADDRESS));
  private int exchanges;

  /** Connects. The library counts its users, so an MPI in the same process is not disturbed. */
  Pmix() {
    call("PMIx_Init", self, MemorySegment.NULL, 0L);
  }

  @Override
  public List<byte[]> allGather(byte[] own, int size) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment key = arena.allocateFrom("muster." + exchanges++);
      MemorySegment value = arena.allocate(VALUE_BYTES, Long.BYTES);
      value.set(JAVA_SHORT, 0, BYTE_OBJECT);
      value.set(ADDRESS, VALUE_DATA, arena.allocateFrom(JAVA_BYTE, own));
      value.set(JAVA_LONG, VALUE_SIZE, own.length);
      call("PMIx_Put", GLOBAL, key, value);
      call("PMIx_Commit");
      MemorySegment collect = arena.allocate(INFO_BYTES, Long.BYTES);
      collect.setString(0, COLLECT_DATA);
      collect.set(JAVA_SHORT, INFO_VALUE, BOOL);
      collect.set(JAVA_BYTE, INFO_VALUE + VALUE_DATA, (byte) 1);
      call("PMIx_Fence", MemorySegment.NULL, 0L, collect, 1L);
      MemorySegment peer = arena.allocate(PROC_BYTES, Long.BYTES).copyFrom(self);
      MemorySegment answer = arena.allocate(ADDRESS);
      List<byte[]> values = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        peer.set(JAVA_INT, PROC_RANK, rank);
        call("PMIx_Get", peer, key, MemorySegment.NULL, 0L, answer);
        values.add(take(answer.get(ADDRESS, 0).reinterpret(VALUE_BYTES)));
      }
      return values;
    }
  }

  @Override
  public void disconnect() {
    call("PMIx_Finalize", MemorySegment.NULL, 0L);
  }

  /** The bytes of a value, which is freed. */
  private byte[] take(MemorySegment value) {
    byte[] bytes = {};
    if (value.get(JAVA_SHORT, 0) == BYTE_OBJECT) {
      MemorySegment data = value.get(ADDRESS, VALUE_DATA);
      bytes = data.reinterpret(value.get(JAVA_LONG, VALUE_SIZE)).toArray(JAVA_BYTE);
      invoke(free, data);
    }
    invoke(free, value);
    return bytes;
  }

  private void call(String function, Object... arguments) {
    MemoryLayout[] layouts = Stream.of(arguments).map(Pmix::layoutOf).toArray(MemoryLayout[]::new);
    MethodHandle handle =
        Linker.nativeLinker()
            .downcallHandle(
                library.findOrThrow(function), FunctionDescriptor.of(JAVA_INT, layouts));
    if (invoke(handle, arguments) instanceof Integer status && status != 0) {
      throw LaunchErrors.of(
          Result.SYSTEM_ERROR,
          function + " failed with status " + status,
          "See the launcher's output: another rank may have ended. To do without PMIx, set MUSTER_ID, and across hosts MUSTER_ROOT.");
    }
  }

  private static MemoryLayout layoutOf(Object argument) {
    return switch (argument) {
      case Integer _ -> JAVA_INT;
      case Long _ -> JAVA_LONG;
      default -> ADDRESS;
    };
  }

  private static @Nullable Object invoke(MethodHandle handle, Object... arguments) {
    try {
      return handle.invokeWithArguments(arguments);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new IllegalStateException("a C function throws nothing", e);
    }
  }

  private static SymbolLookup load() {
    try {
      return SymbolLookup.libraryLookup(LIBRARY, Arena.global());
    } catch (IllegalArgumentException e) {
      throw LaunchErrors.of(
          Result.SYSTEM_ERROR,
          LIBRARY + " cannot be loaded",
          "Put the launcher's own in LD_LIBRARY_PATH, or set MUSTER_ID, and across hosts MUSTER_ROOT.");
    }
  }
}
