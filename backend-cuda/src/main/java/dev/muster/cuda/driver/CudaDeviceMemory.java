package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMHOSTREGISTER_DEVICEMAP;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMHOSTREGISTER_PORTABLE;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;

/** Device memory, IPC handles and pinned host memory. */
final class CudaDeviceMemory implements DeviceMemory {
  /** The Java heap moves, so its bytes cross through native memory, this many at a time. */
  private static final int BOUNCE_BYTES = 1024 * 1024;

  private final Library<Cu> cuda;

  CudaDeviceMemory(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long allocate(long bytes) {
    return cuda.get(Cu.MEM_ALLOC, bytes);
  }

  @Override
  public void free(long address) {
    cuda.run(Cu.MEM_FREE, address);
  }

  @Override
  public long freeBytes() {
    try (Frame frame = Frame.open()) {
      long free = frame.word();
      cuda.call(Cu.MEM_GET_INFO, frame.with(free).with(frame.word()));
      return frame.getLong(free);
    }
  }

  @Override
  public Range range(long address) {
    try (Frame frame = Frame.open()) {
      long base = frame.word();
      long size = frame.word();
      cuda.call(Cu.MEM_GET_ADDRESS_RANGE, frame.with(base).with(size).with(address));
      return new Range(frame.getLong(base), frame.getLong(size));
    }
  }

  @Override
  public void fill(long address, int value, long count) {
    cuda.run(Cu.MEMSET_D32, address, value, count);
  }

  @Override
  public void write(long address, MemorySegment source) {
    if (source.isNative()) {
      copyInPlace(Cu.MEMCPY_HTOD, address, source.address(), source);
      return;
    }
    int chunk = (int) Math.min(source.byteSize(), BOUNCE_BYTES);
    try (Frame frame = Frame.open(chunk)) {
      long bounce = frame.buffer(chunk);
      long done = 0;
      do {
        long count = Math.min(chunk, source.byteSize() - done);
        MemorySegment.copy(source, done, frame.segment(), frame.index(bounce), count);
        cuda.call(Cu.MEMCPY_HTOD, frame.with(address + done).with(bounce).with(count));
        done += count;
      } while (done < source.byteSize());
    }
  }

  @Override
  public void read(long address, MemorySegment target) {
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("cannot read into a read-only segment");
    }
    if (target.isNative()) {
      copyInPlace(Cu.MEMCPY_DTOH, target.address(), address, target);
      return;
    }
    int chunk = (int) Math.min(target.byteSize(), BOUNCE_BYTES);
    try (Frame frame = Frame.open(chunk)) {
      long bounce = frame.buffer(chunk);
      long done = 0;
      do {
        long count = Math.min(chunk, target.byteSize() - done);
        cuda.call(Cu.MEMCPY_DTOH, frame.with(bounce).with(address + done).with(count));
        MemorySegment.copy(frame.segment(), frame.index(bounce), target, done, count);
        done += count;
      } while (done < target.byteSize());
    }
  }

  /** The driver gets a bare address, so the checks that the linker makes on a segment are here. */
  private void copyInPlace(Cu function, long to, long from, MemorySegment host) {
    if (!host.scope().isAlive()) {
      throw new IllegalStateException("the segment's arena is closed");
    }
    try {
      cuda.run(function, to, from, host.byteSize());
    } finally {
      Reference.reachabilityFence(host);
    }
  }

  @Override
  public IpcHandle exportIpc(long address) {
    try (Frame frame = Frame.open()) {
      long handle = frame.struct(IpcHandle.BYTES);
      cuda.call(Cu.IPC_GET_MEM_HANDLE, frame.with(handle).with(address));
      return IpcHandle.of(frame.getBytes(handle, IpcHandle.BYTES));
    }
  }

  @Override
  public long openIpc(IpcHandle handle) {
    try (Frame frame = Frame.open()) {
      long address = frame.word();
      long struct = frame.copyOf(handle.bytes());
      frame
          .with(address)
          .withStructAnd(struct, IpcHandle.BYTES, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
      cuda.call(Cu.IPC_OPEN_MEM_HANDLE, frame);
      return frame.getLong(address);
    }
  }

  @Override
  public void closeIpc(long address) {
    cuda.run(Cu.IPC_CLOSE_MEM_HANDLE, address);
  }

  @Override
  public void registerHost(long address, long bytes) {
    int flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    cuda.run(Cu.MEM_HOST_REGISTER, address, bytes, flags);
  }

  @Override
  public long hostOnDevice(long address) {
    return cuda.get(Cu.MEM_HOST_GET_DEVICE_POINTER, address, 0);
  }

  @Override
  public void unregisterHost(long address) {
    cuda.run(Cu.MEM_HOST_UNREGISTER, address);
  }
}
