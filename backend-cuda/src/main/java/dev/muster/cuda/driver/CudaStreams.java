package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_DEFAULT;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_MEM_OP_WAIT_VALUE_64;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_NON_BLOCKING;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_WAIT_VALUE_AND;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_ADDRESS;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_BYTES;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_FLAGS;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_VALUE;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.CudaError;
import dev.muster.platform.Streams;
import java.util.List;

/** Streams. */
final class CudaStreams implements Streams {
  private static final long ANY_BIT = -1;

  private final Library<Cu> cuda;

  CudaStreams(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long create(boolean blocking) {
    return cuda.get(Cu.STREAM_CREATE, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  }

  @Override
  public void destroy(long stream) {
    cuda.run(Cu.STREAM_DESTROY, stream);
  }

  @Override
  public boolean isIdle(long stream) {
    try (Frame frame = Frame.open()) {
      int code = cuda.attempt(Cu.STREAM_QUERY, frame.with(stream));
      if (code != 0 && code != CudaError.NOT_READY.code()) {
        throw cuda.failure(Cu.STREAM_QUERY, code);
      }
      return code == 0;
    }
  }

  @Override
  public void synchronize(long stream) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.STREAM_SYNCHRONIZE, frame.with(stream));
    }
  }

  @Override
  public void waitUntilNonZero(long stream, List<Long> words) {
    int count = words.size();
    try (Frame frame = Frame.open((long) count * OPERATION_BYTES)) {
      long operations = frame.struct(count * OPERATION_BYTES);
      putWaits(frame, operations, words);
      cuda.call(Cu.STREAM_BATCH_MEM_OP, frame.with(stream).with(count).with(operations).with(0));
    }
  }

  @Override
  public void takeSignals(long stream, List<Long> words, long done, long ticket) {
    int count = 2 * words.size() + 1;
    try (Frame frame = Frame.open((long) count * OPERATION_BYTES)) {
      long operations = frame.struct(count * OPERATION_BYTES);
      long next = putWaits(frame, operations, words);
      for (int i = 0; i < words.size(); i++) {
        next = put(frame, next, CudaAbi.CU_STREAM_MEM_OP_WRITE_VALUE_32, words.get(i), 0);
      }
      put(frame, next, CudaAbi.CU_STREAM_MEM_OP_WRITE_VALUE_64, done, ticket);
      cuda.call(Cu.STREAM_BATCH_MEM_OP, frame.with(stream).with(count).with(operations).with(0));
    }
  }

  /** Returns the place of the next operation, as does {@link #put}. */
  private static long putWaits(Frame frame, long first, List<Long> words) {
    long next = first;
    for (int i = 0; i < words.size(); i++) {
      frame.putInt(next + OPERATION_FLAGS, CU_STREAM_WAIT_VALUE_AND);
      next = put(frame, next, CU_STREAM_MEM_OP_WAIT_VALUE_64, words.get(i), ANY_BIT);
    }
    return next;
  }

  private static long put(Frame frame, long operation, int kind, long address, long value) {
    frame.putInt(operation, kind);
    frame.putLong(operation + OPERATION_ADDRESS, address);
    frame.putLong(operation + OPERATION_VALUE, value);
    return operation + OPERATION_BYTES;
  }

  @Override
  public void synchronizeAll() {
    cuda.run(Cu.CTX_SYNCHRONIZE);
  }

  @Override
  public void beginCapture(long stream) {
    cuda.run(Cu.STREAM_BEGIN_CAPTURE, stream, CudaAbi.CU_STREAM_CAPTURE_MODE_RELAXED);
  }

  @Override
  public boolean isCapturing(long stream) {
    try (Frame frame = Frame.open()) {
      long status = frame.word();
      cuda.call(Cu.STREAM_IS_CAPTURING, frame.with(stream).with(status));
      return frame.getInt(status) != CudaAbi.CU_STREAM_CAPTURE_STATUS_NONE;
    }
  }

  @Override
  public long endCapture(long stream) {
    long recorded;
    try (Frame frame = Frame.open()) {
      long graph = frame.word();
      cuda.call(Cu.STREAM_END_CAPTURE, frame.with(stream).with(graph));
      recorded = frame.getLong(graph);
    }
    try {
      return cuda.get(Cu.GRAPH_INSTANTIATE, recorded, 0);
    } finally {
      cuda.run(Cu.GRAPH_DESTROY, recorded);
    }
  }

  @Override
  public void replay(long graph, long stream) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.GRAPH_LAUNCH, frame.with(graph).with(stream));
    }
  }

  @Override
  public void destroyGraph(long graph) {
    cuda.run(Cu.GRAPH_EXEC_DESTROY, graph);
  }
}
