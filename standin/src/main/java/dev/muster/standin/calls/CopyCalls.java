package dev.muster.standin.calls;

import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Streams;
import dev.muster.platform.internal.Cu;
import dev.muster.standin.client.Pointer;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;

/** Copies and fills. */
final class CopyCalls extends Calls {
  /** In place of a stream: the call is a synchronous one. */
  static final long SYNCHRONOUS = -1;

  /** Pageable memory is staged on Java's heap, so much at a time. */
  private static final long CHUNK_BYTES = 32 << 20;

  private static final int HOST_TO_DEVICE = 1;
  private static final int DEVICE_TO_HOST = 2;
  private static final int DEFAULT = 4;

  CopyCalls(Caller caller) {
    super(caller);
  }

  @Also("cuMemcpyDtoD_v2")
  public void cuMemcpy(long to, long from, long bytes) {
    copy(to, from, bytes, DEFAULT, SYNCHRONOUS);
  }

  @Also("cuMemcpyDtoDAsync_v2")
  public void cuMemcpyAsync(long to, long from, long bytes, long stream) {
    copy(to, from, bytes, DEFAULT, stream);
  }

  public void cuMemcpyHtoD_v2(long to, long from, long bytes) {
    copy(to, from, bytes, HOST_TO_DEVICE, SYNCHRONOUS);
  }

  public void cuMemcpyHtoDAsync_v2(long to, long from, long bytes, long stream) {
    copy(to, from, bytes, HOST_TO_DEVICE, stream);
  }

  public void cuMemcpyDtoH_v2(long to, long from, long bytes) {
    copy(to, from, bytes, DEVICE_TO_HOST, SYNCHRONOUS);
  }

  public void cuMemcpyDtoHAsync_v2(long to, long from, long bytes, long stream) {
    copy(to, from, bytes, DEVICE_TO_HOST, stream);
  }

  @Like(Cu.cuMemcpyPeerAsync)
  public void cuMemcpyPeer(long to, long toContext, long from, long fromContext, long bytes) {
    cuMemcpyPeerAsync(to, toContext, from, fromContext, bytes, Streams.DEFAULT);
  }

  public void cuMemcpyPeerAsync(
      long to, long toContext, long from, long fromContext, long bytes, long stream) {
    memory().copyPeerAsync(to, toContext, from, fromContext, bytes, stream(stream));
  }

  @Like(Cu.cuMemcpy)
  public void cudaMemcpy(long to, long from, long bytes, int kind) {
    copy(to, from, bytes, kind, SYNCHRONOUS);
  }

  @Like(Cu.cuMemcpyAsync)
  public void cudaMemcpyAsync(long to, long from, long bytes, int kind, long stream) {
    copy(to, from, bytes, kind, stream);
  }

  @Like(Cu.cuMemcpyPeerAsync)
  public void cudaMemcpyPeer(long to, int toDevice, long from, int fromDevice, long bytes) {
    cudaMemcpyPeerAsync(to, toDevice, from, fromDevice, bytes, Streams.DEFAULT);
  }

  @Like(Cu.cuMemcpyPeerAsync)
  public void cudaMemcpyPeerAsync(
      long to, int toDevice, long from, int fromDevice, long bytes, long stream) {
    driver().device(toDevice);
    driver().device(fromDevice);
    cuMemcpyPeerAsync(to, 0, from, 0, bytes, stream);
  }

  @Like(Cu.cuMemcpy)
  public void cudaMemcpy2D(
      long to, long toPitch, long from, long fromPitch, long width, long height, int kind) {
    cudaMemcpy2DAsync(to, toPitch, from, fromPitch, width, height, kind, SYNCHRONOUS);
  }

  @Like(Cu.cuMemcpyAsync)
  public void cudaMemcpy2DAsync(
      long to,
      long toPitch,
      long from,
      long fromPitch,
      long width,
      long height,
      int kind,
      long stream) {
    if (width > toPitch || width > fromPitch) {
      throw new Refused(RuntimeErrors.INVALID_PITCH_VALUE);
    }
    for (long row = 0; row < height; row++) {
      copy(to + row * toPitch, from + row * fromPitch, width, kind, stream);
    }
  }

  public void cuMemsetD32_v2(long address, int value, long count) {
    memory().fillAsync(address, value, count, stream(Streams.DEFAULT));
  }

  public void cuMemsetD32Async(long address, int value, long count, long stream) {
    memory().fillAsync(address, value, count, stream(stream));
  }

  @Like(Cu.cuMemsetD32)
  public void cuMemsetD16_v2(long address, short value, long count) {
    cuMemsetD16Async(address, value, count, Streams.DEFAULT);
  }

  @Like(Cu.cuMemsetD32Async)
  public void cuMemsetD16Async(long address, short value, long count, long stream) {
    require(address % 2 == 0);
    fill(address, Short.toUnsignedInt(value) * 0x0001_0001, 2 * count, stream);
  }

  @Like(Cu.cuMemsetD32)
  public void cuMemsetD8_v2(long address, byte value, long count) {
    cuMemsetD8Async(address, value, count, Streams.DEFAULT);
  }

  @Like(Cu.cuMemsetD32Async)
  public void cuMemsetD8Async(long address, byte value, long count, long stream) {
    fill(address, Byte.toUnsignedInt(value) * 0x0101_0101, count, stream);
  }

  @Like(Cu.cuMemsetD32)
  public void cudaMemset(long address, int value, long bytes) {
    cuMemsetD8_v2(address, (byte) value, bytes);
  }

  @Like(Cu.cuMemsetD32Async)
  public void cudaMemsetAsync(long address, int value, long bytes, long stream) {
    cuMemsetD8Async(address, (byte) value, bytes, stream);
  }

  /** The simulator fills whole words, so the ends of a range are copied from a constant. */
  private void fill(long address, int word, long bytes, long handle) {
    long stream = stream(handle);
    require(
        bytes >= 0 && (bytes == 0 || !(isPageable(address) || isPageable(address + bytes - 1))));
    long head = Math.min(bytes, -address & 3);
    long tail = (bytes - head) & 3;
    memory().fillAsync(address + head, word, (bytes - head) / 4, stream);
    if (head + tail > 0) {
      String pattern =
          new String(Pointer.newStruct(4).putInt(word).array(), StandardCharsets.ISO_8859_1);
      long source = process.client.memory().constant(pattern);
      memory().copyAsync(address, source, head, stream);
      memory().copyAsync(address + bytes - tail, source, tail, stream);
    }
  }

  void copy(long to, long from, long bytes, int kind, long handle) {
    if (kind < 0 || kind > DEFAULT) {
      throw new Refused(RuntimeErrors.INVALID_MEMCPY_DIRECTION);
    }
    require(bytes >= 0);
    boolean ownStream = handle == SYNCHRONOUS && caller.site().entry().perThread();
    long stream = ownStream ? stream(0) : stream(handle);
    long done = 0;
    do {
      copyChunk(to + done, from + done, Math.min(CHUNK_BYTES, bytes - done), kind, stream);
      done += CHUNK_BYTES;
    } while (done < bytes);
    if (ownStream) {
      streams().synchronize(stream);
    }
  }

  private void copyChunk(long to, long from, long bytes, int kind, long stream) {
    if (kind == HOST_TO_DEVICE && isStaged(from, stream)) {
      MemorySegment source =
          MemorySegment.ofArray(process.client.memory().at(from).read((int) bytes));
      if (stream == SYNCHRONOUS) {
        memory().write(to, source);
      } else {
        memory().writeAsync(to, source, stream);
      }
    } else if (kind == DEVICE_TO_HOST && isStaged(to, stream)) {
      byte[] target = new byte[(int) bytes];
      memory()
          .read(
              from,
              MemorySegment.ofArray(target),
              stream == SYNCHRONOUS ? Streams.DEFAULT : stream);
      process.client.memory().at(to).write(target);
    } else if (stream == SYNCHRONOUS) {
      memory().copy(to, from, bytes);
    } else {
      memory().copyAsync(to, from, bytes, stream);
    }
  }

  /** Whether the host's end of a copy is read or written during the call. */
  private boolean isStaged(long address, long stream) {
    return isPageable(address)
        && (stream == SYNCHRONOUS || stream == Streams.DEFAULT || !streams().isCapturing(stream));
  }

  private boolean isPageable(long address) {
    return memory().attributes(address).kind() == DeviceMemory.Kind.UNKNOWN;
  }
}
