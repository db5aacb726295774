package dev.muster.standin.client;

import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.sim.RealProcess;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/**
 * A process's memory. Device addresses come from a range that it has set aside and cannot touch,
 * and pinned memory is mapped into that range.
 */
public final class ClientMemory implements RealProcess {
  private static final long MOST_RESERVED = 1L << 42;
  private static final long LEAST_RESERVED = 1L << 34;
  private static final long FIRST_HINT = 0x2000_0000_0000L;
  private static final int HINTS = 12;

  /** The start of the range holds constants, such as the names of errors. */
  private static final int CONSTANT_BYTES = 1 << 20;

  private final FileBytes bytes;
  private final long start;
  private final long end;
  private final Queue<Consumer<ProgramChannel>> changes = new ConcurrentLinkedQueue<>();
  private final Map<String, Long> constants = new HashMap<>();
  private long nextConstant;

  /** Has a process set addresses aside, apart from those of the few before it if it can. */
  ClientMemory(ProgramChannel channel, int descriptor, int serial) {
    bytes = new FileBytes(descriptor);
    long size = 2 * MOST_RESERVED;
    long address;
    do {
      size /= 2;
      address =
          channel.ask(
              ProgramOrder.RESERVE,
              ProgramChannel.NONE,
              FIRST_HINT + serial % HINTS * MOST_RESERVED,
              size);
    } while (address < 0 && size > LEAST_RESERVED);
    start = checked(address, "a process needs 16 GiB of addresses for its GPUs; raise ulimit -v");
    end = start + size;
    nextConstant = start;
    checked(channel.ask(ProgramOrder.UNPROTECT, ProgramChannel.NONE, start, CONSTANT_BYTES), "");
  }

  public Pointer at(long address) {
    return new Pointer(bytes, address);
  }

  /** The address of a C string, or of other bytes as Latin-1, that lasts as long as the process. */
  public long constant(String text) {
    synchronized (constants) {
      return constants.computeIfAbsent(
          text,
          _ -> {
            byte[] content =
                Arrays.copyOf(text.getBytes(StandardCharsets.ISO_8859_1), text.length() + 1);
            long address = nextConstant;
            if (address + content.length > start + CONSTANT_BYTES) {
              throw new IllegalStateException("the process has no room for more constants");
            }
            at(address).write(content);
            nextConstant += content.length;
            return address;
          });
    }
  }

  /** Has a thread of the process make the mappings that the simulator has asked for. */
  public synchronized void applyChanges(ProgramChannel channel) {
    for (Consumer<ProgramChannel> next = changes.poll(); next != null; next = changes.poll()) {
      next.accept(channel);
    }
  }

  @Override
  public long firstAddress() {
    return start + CONSTANT_BYTES;
  }

  @Override
  public long endAddress() {
    return end;
  }

  @Override
  public Bytes memory() {
    return bytes;
  }

  @Override
  public Bytes share(long size) {
    return FileBytes.create(size);
  }

  @Override
  public void map(long address, long size, Bytes shared) {
    changes.add(
        channel ->
            ((FileBytes) shared)
                .lend(
                    file ->
                        checked(
                            channel.ask(ProgramOrder.MAP, file, address, size), "pinned memory")));
  }

  @Override
  public void unmap(long address, long size) {
    changes.add(
        channel ->
            checked(channel.ask(ProgramOrder.UNMAP, ProgramChannel.NONE, address, size), ""));
  }

  private static long checked(long result, String detail) {
    if (result < 0) {
      throw new PlatformException("mmap", NativeError.Source.OS, (int) -result, detail);
    }
    return result;
  }
}
