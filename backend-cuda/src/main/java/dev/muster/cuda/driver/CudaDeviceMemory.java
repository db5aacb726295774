package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMHOSTALLOC_DEVICEMAP;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMHOSTALLOC_PORTABLE;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMHOSTREGISTER_DEVICEMAP;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMHOSTREGISTER_PORTABLE;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMORYTYPE_DEVICE;
import static dev.muster.cuda.driver.CudaAbi.CU_MEMORYTYPE_HOST;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_BUFFER_ID;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_IS_MANAGED;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_RANGE_SIZE;
import static dev.muster.cuda.driver.CudaAbi.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_CAPTURE_STATUS_NONE;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.linux.LinuxDescriptors;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.internal.Cu;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Device memory, IPC handles and pinned host memory. */
final class CudaDeviceMemory implements DeviceMemory {
  /** The Java heap moves, so its bytes cross through native memory, this many at a time. */
  private static final int BOUNCE_BYTES = 1024 * 1024;

  /** In the order in which {@link #attributes} reads them. */
  private static final int[] ATTRIBUTES = {
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
    CU_POINTER_ATTRIBUTE_IS_MANAGED,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
    CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    CU_POINTER_ATTRIBUTE_BUFFER_ID,
    CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
    CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE
  };

  private final Library<Cu> cuda;

  CudaDeviceMemory(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long allocate(long bytes) {
    return cuda.call(Cu.cuMemAlloc, bytes);
  }

  @Override
  public void free(long address) {
    cuda.call(Cu.cuMemFree, address);
  }

  @Override
  public long freeBytes() {
    return cuda.call(Cu.cuMemGetInfo);
  }

  @Override
  public Range range(long address) {
    long[] range = cuda.callForAll(Cu.cuMemGetAddressRange, address);
    return new Range(range[0], range[1]);
  }

  @Override
  public int exportDmaBuf(long address, long bytes) {
    int descriptor =
        (int)
            cuda.call(
                Cu.cuMemGetHandleForAddressRange,
                address,
                bytes,
                CudaAbi.CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
                0);
    LinuxDescriptors.closeOnExec(descriptor);
    return descriptor;
  }

  @Override
  public Attributes attributes(long address) {
    int count = ATTRIBUTES.length;
    try (Frame frame = Frame.open()) {
      long names = frame.buffer(count * Integer.BYTES);
      long pointers = frame.buffer(count * Long.BYTES);
      long values = frame.struct(count * Long.BYTES);
      for (int i = 0; i < count; i++) {
        frame.putInt(names + (long) i * Integer.BYTES, ATTRIBUTES[i]);
        frame.putLong(pointers + (long) i * Long.BYTES, values + (long) i * Long.BYTES);
      }
      cuda.call(
          Cu.cuPointerGetAttributes, frame.with(count).with(names).with(pointers).with(address));
      ByteBuffer answers =
          frame
              .bytes()
              .slice(frame.index(values), count * Long.BYTES)
              .order(ByteOrder.nativeOrder());
      Kind kind =
          switch ((int) answers.getLong()) {
            case CU_MEMORYTYPE_HOST -> Kind.HOST;
            case CU_MEMORYTYPE_DEVICE -> Kind.DEVICE;
            default -> Kind.UNKNOWN;
          };
      return new Attributes(
          answers.getLong() != 0 ? Kind.MANAGED : kind,
          (int) answers.getLong(),
          new Range(answers.getLong(), answers.getLong()),
          answers.getLong(),
          answers.getLong() != 0,
          answers.getLong());
    }
  }

  @Override
  public long devicePointer(long address) {
    return cuda.call(Cu.cuPointerGetAttribute, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address);
  }

  @Override
  public void fill(long address, int value, long count) {
    cuda.call(Cu.cuMemsetD32, address, value, count);
  }

  @Override
  public void fillAsync(long address, int value, long count, long stream) {
    cuda.call(Cu.cuMemsetD32Async, address, value, count, stream);
  }

  @Override
  public void copy(long to, long from, long bytes) {
    cuda.call(Cu.cuMemcpy, to, from, bytes);
  }

  @Override
  public void copyAsync(long to, long from, long bytes, long stream) {
    cuda.call(Cu.cuMemcpyAsync, to, from, bytes, stream);
  }

  @Override
  public void copyPeerAsync(
      long to, long toContext, long from, long fromContext, long bytes, long stream) {
    cuda.call(Cu.cuMemcpyPeerAsync, to, toContext, from, fromContext, bytes, stream);
  }

  @Override
  public void write(long address, MemorySegment source) {
    transfer(Cu.cuMemcpyHtoD, address, source, 0);
  }

  @Override
  public void writeAsync(long address, MemorySegment source, long stream) {
    transfer(Cu.cuMemcpyHtoDAsync, address, source, stream);
  }

  @Override
  public void read(long address, MemorySegment target) {
    transfer(Cu.cuMemcpyDtoH, address, target, 0);
  }

  @Override
  public void read(long address, MemorySegment target, long stream) {
    transfer(Cu.cuMemcpyDtoHAsync, address, target, stream);
  }

  private void transfer(Cu function, long address, MemorySegment host, long stream) {
    boolean up = function == Cu.cuMemcpyHtoD || function == Cu.cuMemcpyHtoDAsync;
    // The driver gets a bare address, so the checks that the linker makes on a segment are here.
    if (!up && host.isReadOnly()) {
      throw new IllegalArgumentException("cannot read into a read-only segment");
    } else if (!host.scope().isAlive()) {
      throw new IllegalStateException("the segment's arena is closed");
    }
    boolean async = function == Cu.cuMemcpyHtoDAsync || function == Cu.cuMemcpyDtoHAsync;
    if (async && isCapturing(stream)) {
      throw cuda.failure(function, CudaError.STREAM_CAPTURE_UNSUPPORTED.code());
    }
    // A native segment may be pinned, which an asynchronous copy would go on using after the call.
    boolean inPlace = host.isNative() && !async;
    long chunk = inPlace ? host.byteSize() : Math.min(host.byteSize(), BOUNCE_BYTES);
    try (Frame frame = Frame.open(inPlace ? 0 : chunk)) {
      long near = inPlace ? host.address() : frame.buffer((int) chunk);
      long done = 0;
      do {
        long count = Math.min(chunk, host.byteSize() - done);
        if (up && !inPlace) {
          MemorySegment.copy(host, done, frame.segment(), frame.index(near), count);
        }
        long far = address + done;
        cuda.call(
            function, frame.with(up ? far : near).with(up ? near : far).with(count).with(stream));
        if (!up && !inPlace) {
          MemorySegment.copy(frame.segment(), frame.index(near), host, done, count);
        }
        done += count;
      } while (done < host.byteSize());
    } finally {
      Reference.reachabilityFence(host);
    }
  }

  /** A graph would keep the address of a buffer that lasts only for the call. */
  private boolean isCapturing(long stream) {
    try (Frame frame = Frame.open()) {
      long status = frame.word();
      return cuda.attempt(Cu.cuStreamIsCapturing, frame.with(stream).with(status)) == 0
          && frame.getInt(status) != CU_STREAM_CAPTURE_STATUS_NONE;
    }
  }

  @Override
  public long allocateHost(long bytes) {
    return cuda.call(
        Cu.cuMemHostAlloc, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  }

  @Override
  public void freeHost(long address) {
    cuda.call(Cu.cuMemFreeHost, address);
  }

  @Override
  public IpcHandle exportIpc(long address) {
    try (Frame frame = Frame.open()) {
      long handle = frame.struct(IpcHandle.BYTES);
      cuda.call(Cu.cuIpcGetMemHandle, frame.with(handle).with(address));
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
      cuda.call(Cu.cuIpcOpenMemHandle, frame);
      return frame.getLong(address);
    }
  }

  @Override
  public void closeIpc(long address) {
    cuda.call(Cu.cuIpcCloseMemHandle, address);
  }

  @Override
  public void registerHost(long address, long bytes) {
    int flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    cuda.call(Cu.cuMemHostRegister, address, bytes, flags);
  }

  @Override
  public long hostOnDevice(long address) {
    return cuda.call(Cu.cuMemHostGetDevicePointer, address, 0);
  }

  @Override
  public void unregisterHost(long address) {
    cuda.call(Cu.cuMemHostUnregister, address);
  }
}
