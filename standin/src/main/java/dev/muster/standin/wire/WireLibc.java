package dev.muster.standin.wire;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Locale;

/** The functions of libc that Java lacks: for abstract sockets, descriptors and signals. */
public enum WireLibc {
  SOCKET,
  SOCKETPAIR,
  BIND,
  LISTEN,
  ACCEPT4,
  GETSOCKOPT,
  SENDMSG,
  RECVMSG,
  SHUTDOWN,
  DUP,
  CLOSE,
  MEMFD_CREATE,
  FTRUNCATE,
  PREAD,
  PWRITE,
  KILL,
  GETEUID;

  private static final int ARGUMENTS = 5;

  /** One shape serves all, since linking each costs milliseconds. */
  @SuppressWarnings("restricted")
  private static final MethodHandle CALL =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(
                  JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
              Linker.Option.captureCallState("errno"));

  private static final ThreadLocal<MemorySegment> ERRNO =
      ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(Linker.Option.captureStateLayout()));

  @SuppressWarnings("ImmutableEnumChecker") // It is only an address.
  private final MemorySegment function =
      Linker.nativeLinker().defaultLookup().findOrThrow(name().toLowerCase(Locale.ROOT));

  /** Returns the result, or the error's number negated. It starts again after a signal. */
  public int attempt(long... arguments) {
    long[] a = Arrays.copyOf(arguments, ARGUMENTS);
    MemorySegment errno = ERRNO.get();
    try {
      int result;
      do {
        result = (int) CALL.invokeExact(function, errno, a[0], a[1], a[2], a[3], a[4]);
        result = result < 0 ? -errno.get(JAVA_INT, 0) : result;
      } while (result == -Errno.EINTR.code());
      return result;
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new LinkageError(name(), e);
    }
  }

  /** Returns the result, or throws {@link PlatformException}. */
  public int call(long... arguments) {
    int result = attempt(arguments);
    if (result < 0) {
      throw new PlatformException(
          name().toLowerCase(Locale.ROOT), NativeError.Source.OS, -result, "");
    }
    return result;
  }
}
