package dev.muster.core.window;

import dev.muster.SharedObject;
import dev.muster.platform.IpcHandle;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A shared object of plain values, laid out as in C. */
abstract class SharedArray<T> extends NamedObject implements SharedObject.Array<T> {
  private SharedArray(NodeCalls node, String name, long bytes, String elements, int elementBytes) {
    super(node, name, bytes, elements, elementBytes);
  }

  @Override
  public final T get(long index) {
    return read(memory(), offsetOf(index));
  }

  @Override
  public final void set(long index, T value) {
    MemorySegment memory = memory();
    node.throwIfFailed();
    write(memory, offsetOf(index), value);
  }

  abstract T read(MemorySegment memory, long offset);

  abstract void write(MemorySegment memory, long offset, T value);

  private MemorySegment memory() {
    Open open = requireOpen();

    return open.scope().view(open.address());
  }

  private static IpcHandle readHandle(MemorySegment memory, long offset) {
    return IpcHandle.of(memory.asSlice(offset, IpcHandle.BYTES).toArray(ValueLayout.JAVA_BYTE));
  }

  private static void writeHandle(MemorySegment memory, long offset, IpcHandle handle) {
    memory.asSlice(offset, IpcHandle.BYTES).copyFrom(MemorySegment.ofArray(handle.bytes()));
  }

  static final class Ints extends SharedArray<Integer> {
    Ints(NodeCalls node, String name, long bytes) {
      super(node, name, bytes, "integers", Integer.BYTES);
    }

    @Override
    Integer read(MemorySegment memory, long offset) {
      return memory.get(ValueLayout.JAVA_INT, offset);
    }

    @Override
    void write(MemorySegment memory, long offset, Integer value) {
      memory.set(ValueLayout.JAVA_INT, offset, value);
    }
  }

  static final class Handles extends SharedArray<IpcHandle> {
    Handles(NodeCalls node, String name, long bytes) {
      super(node, name, bytes, "handles", IpcHandle.BYTES);
    }

    @Override
    IpcHandle read(MemorySegment memory, long offset) {
      return readHandle(memory, offset);
    }

    @Override
    void write(MemorySegment memory, long offset, IpcHandle value) {
      writeHandle(memory, offset, value);
    }
  }

  static final class SizedHandles extends SharedArray<SharedObject.SizedHandle> {
    SizedHandles(NodeCalls node, String name, long bytes) {
      super(node, name, bytes, "handles with sizes", IpcHandle.BYTES + Long.BYTES);
    }

    @Override
    SharedObject.SizedHandle read(MemorySegment memory, long offset) {
      return new SharedObject.SizedHandle(
          readHandle(memory, offset), memory.get(ValueLayout.JAVA_LONG, offset + IpcHandle.BYTES));
    }

    @Override
    void write(MemorySegment memory, long offset, SharedObject.SizedHandle value) {
      writeHandle(memory, offset, value.handle());
      memory.set(ValueLayout.JAVA_LONG, offset + IpcHandle.BYTES, value.bytes());
    }
  }
}
