package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_EVENT_WAIT_EXTERNAL;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_CAPTURE_MODE_GLOBAL;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_CAPTURE_MODE_RELAXED;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_CAPTURE_STATUS_ACTIVE;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_CAPTURE_STATUS_NONE;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_DEFAULT;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_MEM_OP_WAIT_VALUE_64;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_NON_BLOCKING;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_WAIT_VALUE_AND;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_WAIT_VALUE_GEQ;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_ADDRESS;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_BYTES;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_FLAGS;
import static dev.muster.cuda.driver.CudaAbi.OPERATION_VALUE;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.CudaError;
import dev.muster.platform.Streams;
import dev.muster.platform.internal.Cu;
import java.util.List;

/** Streams. */
final class CudaStreams implements Streams {
  private static final long ANY_BIT = -1;
  private static final CaptureInfo NO_CAPTURE = new CaptureInfo(CaptureStatus.NONE, 0);

  private final Library<Cu> cuda;

  CudaStreams(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long create(boolean blocking) {
    return cuda.call(Cu.cuStreamCreate, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  }

  @Override
  public void destroy(long stream) {
    cuda.call(Cu.cuStreamDestroy, stream);
  }

  @Override
  public boolean isIdle(long stream) {
    return isReady(cuda, Cu.cuStreamQuery, stream);
  }

  /** Makes a query, whose way to say no is an error. */
  static boolean isReady(Library<Cu> cuda, Cu query, long handle) {
    try (Frame frame = Frame.open()) {
      int code = cuda.attempt(query, frame.with(handle));
      if (code != 0 && code != CudaError.NOT_READY.code()) {
        throw cuda.failure(query, code);
      }
      return code == 0;
    }
  }

  @Override
  public void waitEvent(long stream, long event) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.cuStreamWaitEvent, frame.with(stream).with(event).with(0));
    }
  }

  @Override
  public void waitEventExternal(long stream, long event) {
    cuda.call(Cu.cuStreamWaitEvent, stream, event, CU_EVENT_WAIT_EXTERNAL);
  }

  @Override
  public void launchHostFunction(long stream, Runnable function) {
    HostFunctions.launch(cuda, stream, function);
  }

  @Override
  public void synchronize(long stream) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.cuStreamSynchronize, frame.with(stream));
    }
  }

  @Override
  public void waitUntilNonZero(long stream, List<Long> words) {
    int count = words.size();
    try (Frame frame = Frame.open((long) count * OPERATION_BYTES)) {
      long operations = frame.struct(count * OPERATION_BYTES);
      for (int i = 0; i < count; i++) {
        putWait(
            frame,
            operations + (long) i * OPERATION_BYTES,
            CU_STREAM_WAIT_VALUE_AND,
            words.get(i),
            ANY_BIT);
      }
      cuda.call(Cu.cuStreamBatchMemOp, frame.with(stream).with(count).with(operations).with(0));
    }
  }

  @Override
  public void waitUntilAtLeast(long stream, long word, long value) {
    try (Frame frame = Frame.open()) {
      long operation = frame.struct(OPERATION_BYTES);
      putWait(frame, operation, CU_STREAM_WAIT_VALUE_GEQ, word, value);
      cuda.call(Cu.cuStreamBatchMemOp, frame.with(stream).with(1).with(operation).with(0));
    }
  }

  private static void putWait(Frame frame, long operation, int test, long word, long value) {
    frame.putInt(operation, CU_STREAM_MEM_OP_WAIT_VALUE_64);
    frame.putLong(operation + OPERATION_ADDRESS, word);
    frame.putLong(operation + OPERATION_VALUE, value);
    frame.putInt(operation + OPERATION_FLAGS, test);
  }

  @Override
  public void synchronizeAll() {
    cuda.call(Cu.cuCtxSynchronize);
  }

  @Override
  public void beginCapture(long stream, CaptureMode mode) {
    cuda.call(Cu.cuStreamBeginCapture, stream, number(mode));
  }

  @Override
  public CaptureMode exchangeCaptureMode(CaptureMode mode) {
    try (Frame frame = Frame.open()) {
      long word = frame.word();
      frame.putInt(word, number(mode));
      cuda.call(Cu.cuThreadExchangeStreamCaptureMode, frame.with(word));
      return switch (frame.getInt(word)) {
        case CU_STREAM_CAPTURE_MODE_GLOBAL -> CaptureMode.GLOBAL;
        case CU_STREAM_CAPTURE_MODE_THREAD_LOCAL -> CaptureMode.THREAD_LOCAL;
        default -> CaptureMode.RELAXED;
      };
    }
  }

  private static int number(CaptureMode mode) {
    return switch (mode) {
      case GLOBAL -> CU_STREAM_CAPTURE_MODE_GLOBAL;
      case THREAD_LOCAL -> CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
      case RELAXED -> CU_STREAM_CAPTURE_MODE_RELAXED;
    };
  }

  @Override
  public CaptureInfo captureInfo(long stream) {
    try (Frame frame = Frame.open()) {
      long status = frame.word();
      long id = frame.word();
      cuda.call(
          Cu.cuStreamGetCaptureInfo,
          frame.with(stream).with(status).with(id).with(0).with(0).with(0));
      return switch (frame.getInt(status)) {
        case CU_STREAM_CAPTURE_STATUS_NONE -> NO_CAPTURE;
        case CU_STREAM_CAPTURE_STATUS_ACTIVE ->
            new CaptureInfo(CaptureStatus.ACTIVE, frame.getLong(id));
        default -> new CaptureInfo(CaptureStatus.INVALIDATED, 0);
      };
    }
  }

  @Override
  public boolean isCapturing(long stream) {
    try (Frame frame = Frame.open()) {
      long status = frame.word();
      cuda.call(Cu.cuStreamIsCapturing, frame.with(stream).with(status));
      return frame.getInt(status) != CU_STREAM_CAPTURE_STATUS_NONE;
    }
  }

  @Override
  public long endCapture(long stream) {
    long recorded = cuda.call(Cu.cuStreamEndCapture, stream);
    try {
      return cuda.call(Cu.cuGraphInstantiateWithFlags, recorded, 0);
    } finally {
      cuda.call(Cu.cuGraphDestroy, recorded);
    }
  }

  @Override
  public void replay(long graph, long stream) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.cuGraphLaunch, frame.with(graph).with(stream));
    }
  }

  @Override
  public void destroyGraph(long graph) {
    cuda.call(Cu.cuGraphExecDestroy, graph);
  }
}
