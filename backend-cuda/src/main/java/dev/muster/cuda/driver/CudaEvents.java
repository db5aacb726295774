package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_EVENT_DEFAULT;
import static dev.muster.cuda.driver.CudaAbi.CU_EVENT_DISABLE_TIMING;
import static dev.muster.cuda.driver.CudaAbi.CU_EVENT_RECORD_EXTERNAL;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.Events;
import dev.muster.platform.internal.Cu;

/** Events. */
final class CudaEvents implements Events {
  private final Library<Cu> cuda;

  CudaEvents(Library<Cu> cuda) {
    this.cuda = cuda;
  }

  @Override
  public long create(boolean timed) {
    return cuda.call(Cu.cuEventCreate, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  }

  @Override
  public void destroy(long event) {
    cuda.call(Cu.cuEventDestroy, event);
  }

  @Override
  public void record(long event, long stream) {
    try (Frame frame = Frame.open()) {
      cuda.call(Cu.cuEventRecord, frame.with(event).with(stream));
    }
  }

  @Override
  public void recordExternal(long event, long stream) {
    cuda.call(Cu.cuEventRecordWithFlags, event, stream, CU_EVENT_RECORD_EXTERNAL);
  }

  @Override
  public boolean isDone(long event) {
    return CudaStreams.isReady(cuda, Cu.cuEventQuery, event);
  }

  @Override
  public void synchronize(long event) {
    cuda.call(Cu.cuEventSynchronize, event);
  }

  @Override
  public float elapsedMillis(long start, long end) {
    return Float.intBitsToFloat((int) cuda.call(Cu.cuEventElapsedTime, start, end));
  }
}
