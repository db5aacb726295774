package dev.muster.cuda.plugin;

import dev.muster.cuda.ffi.Architecture;
import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Loader;
import dev.muster.cuda.ffi.ProcessMemory;
import dev.muster.platform.NetError;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;

/**
 * A native function that jumps to a Java upcall until the process begins to exit, and then just
 * returns. A plugin may log from an {@code atexit} handler, and an upcall from there aborts the
 * JVM.
 */
final class ExitGate {
  /** The largest page of either processor. The code has one, and the two words the next. */
  private static final int PAGE_BYTES = 64 * 1024;

  private static final int CLOSED = PAGE_BYTES;
  private static final int TARGET = CLOSED + Long.BYTES;
  private static final int READ_WRITE = 3;
  private static final int READ_EXECUTE = 5;
  private static final int PRIVATE_ANONYMOUS = 0x22;

  private final long address;

  /** Its memory is never freed, since the plugin keeps the address for the life of the process. */
  ExitGate(long target) {
    address = libc("mmap", 0, 2L * PAGE_BYTES, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
    require(address != -1);
    writeCode(ProcessMemory.ALL.asSlice(address, PAGE_BYTES).asByteBuffer());
    ProcessMemory.ALL.set(ValueLayout.JAVA_LONG, address + TARGET, target);
    require((int) libc("mprotect", address, PAGE_BYTES, READ_EXECUTE) == 0);
  }

  long address() {
    return address;
  }

  /** Call this after the plugin's init, since the last exit handler to be added runs first. */
  void closeAtExit() {
    // Runtime.halt runs no hooks. time() will do as a handler: it stores a number that is not 0.
    libc("__cxa_atexit", function("time").address(), address + CLOSED, 0);
    // The hook also comes before handlers that the plugin adds later.
    Runnable close = () -> ProcessMemory.ALL.set(ValueLayout.JAVA_LONG, address + CLOSED, 1);
    try {
      Runtime.getRuntime().addShutdownHook(new Thread(close, "muster-plugin-log"));
    } catch (IllegalStateException exiting) {
      close.run();
    }
  }

  /** It leaves every argument register alone. Offsets are relative to the instruction. */
  private static void writeCode(ByteBuffer page) {
    ByteBuffer code = page.order(ByteOrder.LITTLE_ENDIAN);
    if (Architecture.CURRENT == Architecture.X86_64) {
      code.put(new byte[] {0x48, (byte) 0x83, 0x3d}).putInt(CLOSED - 8).put((byte) 0); // cmpq $0
      code.put(new byte[] {0x75, 6}); // jne, to the ret
      code.put(new byte[] {(byte) 0xff, 0x25}).putInt(TARGET - 16); // jmp *TARGET
      code.put((byte) 0xc3); // ret
    } else {
      code.putInt(0x58000010 | (CLOSED / 4) << 5); // ldr x16, CLOSED
      code.putInt(0xb5000070); // cbnz x16, to the ret
      code.putInt(0x58000010 | ((TARGET - 8) / 4) << 5); // ldr x16, TARGET
      code.putInt(0xd61f0200); // br x16
      code.putInt(0xd65f03c0); // ret
    }
  }

  private static long libc(String name, long... arguments) {
    MemorySegment function = function(name);
    try (Frame frame = Frame.open()) {
      return frame.withAll(arguments).call(function);
    }
  }

  private static MemorySegment function(String name) {
    return Objects.requireNonNull(Loader.find(Loader.GLOBAL, name), name);
  }

  private static void require(boolean mapped) {
    if (!mapped) {
      throw FunctionTable.failure(
          Member.INIT, NetError.SYSTEM_ERROR, "there is no executable memory for its logger");
    }
  }
}
