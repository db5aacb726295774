package dev.muster.cuda.driver;

import static dev.muster.cuda.driver.CudaAbi.CU_GRAPH_USER_OBJECT_MOVE;
import static dev.muster.cuda.driver.CudaAbi.CU_STREAM_CAPTURE_STATUS_ACTIVE;
import static dev.muster.cuda.driver.CudaAbi.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.platform.PlatformException;
import dev.muster.platform.internal.Cu;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Lets the driver's threads call Java. A function is known to the driver by a number, and is kept
 * until it has run or, if it was captured, for as long as its graph may still run it.
 */
final class HostFunctions {
  private static final Map<Long, Runnable> FUNCTIONS = new ConcurrentHashMap<>();
  private static final AtomicLong NUMBERS = new AtomicLong();
  private static final long UPCALL = link();

  private HostFunctions() {}

  static void launch(Library<Cu> cuda, long stream, Runnable function) {
    long number = NUMBERS.incrementAndGet();
    long graph = capturedInto(cuda, stream);
    FUNCTIONS.put(number, graph == 0 ? once(number, function) : function);
    try {
      if (graph != 0) {
        forgetWith(cuda, graph, number);
      }
      cuda.call(Cu.cuLaunchHostFunc, stream, UPCALL, number);
    } catch (PlatformException e) {
      FUNCTIONS.remove(number);
      throw e;
    }
  }

  /** The graph that a stream is capturing, or 0. If this call fails, so does the launch. */
  private static long capturedInto(Library<Cu> cuda, long stream) {
    try (Frame frame = Frame.open()) {
      long status = frame.word();
      long graph = frame.word();
      int code =
          cuda.attempt(Cu.cuStreamGetCaptureInfo, frame.withAll(stream, status, 0, graph, 0, 0));
      return code == 0 && frame.getInt(status) == CU_STREAM_CAPTURE_STATUS_ACTIVE
          ? frame.getLong(graph)
          : 0;
    }
  }

  /** The driver destroys a graph's user objects once the graph and all its replays have gone. */
  private static void forgetWith(Library<Cu> cuda, long graph, long number) {
    long destructor = NUMBERS.incrementAndGet();
    long object =
        cuda.call(Cu.cuUserObjectCreate, destructor, UPCALL, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    cuda.call(Cu.cuGraphRetainUserObject, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    FUNCTIONS.put(destructor, once(destructor, () -> FUNCTIONS.remove(number)));
  }

  private static Runnable once(long number, Runnable function) {
    return () -> {
      FUNCTIONS.remove(number);
      function.run();
    };
  }

  @SuppressWarnings("unused") // Found by name.
  private static void run(long number) {
    try {
      Objects.requireNonNull(FUNCTIONS.get(number)).run();
    } catch (Throwable e) {
      // Thrown back into C, it would end the JVM.
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
    }
  }

  @SuppressWarnings("restricted")
  private static long link() {
    FunctionDescriptor shape = FunctionDescriptor.ofVoid(ValueLayout.JAVA_LONG);
    try {
      MethodHandle run =
          MethodHandles.lookup().findStatic(HostFunctions.class, "run", shape.toMethodType());
      return Linker.nativeLinker().upcallStub(run, shape, Arena.global()).address();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("run is in this class", e);
    }
  }
}
