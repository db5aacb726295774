package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.Events;
import dev.muster.platform.internal.Cu;

/** Events. */
final class EventCalls extends Calls {
  private static final int DISABLE_TIMING = 2;
  private static final int ALL_FLAGS = 7;
  private static final int EXTERNAL = 1;

  EventCalls(Caller caller) {
    super(caller);
  }

  @Also("cudaEventCreateWithFlags")
  public void cuEventCreate(LongOut event, int flags) {
    require((flags & ~ALL_FLAGS) == 0);
    event.set(events().create((flags & DISABLE_TIMING) == 0));
  }

  @Like(Cu.cuEventCreate)
  public void cudaEventCreate(LongOut event) {
    cuEventCreate(event, 0);
  }

  @Also("cudaEventDestroy")
  public void cuEventDestroy_v2(long event) {
    events().destroy(event);
  }

  @Also("cudaEventRecord")
  public void cuEventRecord(long event, long stream) {
    events().record(event, stream(stream));
  }

  @Also("cudaEventRecordWithFlags")
  public void cuEventRecordWithFlags(long event, long stream, int flags) {
    if (flags == EXTERNAL) {
      events().recordExternal(event, stream(stream));
    } else {
      require(flags == 0);
      cuEventRecord(event, stream);
    }
  }

  @Also("cudaEventQuery")
  public int cuEventQuery(long event) {
    return events().isDone(event) ? 0 : CudaError.NOT_READY.code();
  }

  @Also("cudaEventSynchronize")
  public void cuEventSynchronize(long event) {
    events().synchronize(event);
  }

  @Also({"cuEventElapsedTime_v2", "cudaEventElapsedTime", "cudaEventElapsedTime_v2"})
  public void cuEventElapsedTime(IntOut millis, long start, long end) {
    millis.set(Float.floatToRawIntBits(events().elapsedMillis(start, end)));
  }

  @Also("cudaStreamWaitEvent")
  public void cuStreamWaitEvent(long stream, long event, int flags) {
    if (flags == EXTERNAL) {
      streams().waitEventExternal(stream(stream), event);
    } else {
      require(flags == 0);
      streams().waitEvent(stream(stream), event);
    }
  }

  private Events events() {
    return platform().events();
  }
}
