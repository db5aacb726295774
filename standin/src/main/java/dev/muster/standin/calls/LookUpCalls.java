package dev.muster.standin.calls;

import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import dev.muster.platform.internal.Cu;
import dev.muster.sim.machine.CudaDriver;
import dev.muster.standin.client.NativeStack;
import dev.muster.standin.client.Pointer;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramOrder;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** What needs no device: versions, the names of errors, and the addresses of functions. */
final class LookUpCalls extends Calls {
  private static final int PER_THREAD_DEFAULT_STREAM = 2;
  private static final int FOUND = 0;
  private static final int NO_SUCH_SYMBOL = 1;
  private static final int VERSION_TOO_OLD = 2;
  private static final int LAZY_LOADING = 2;
  private static final String UNRECOGNIZED = "unrecognized error code";

  /** The driver's exports, by the name that cuGetProcAddress takes. */
  private static final class Versions {
    static final Map<String, List<StandInLibrary.Export>> OF_CALL =
        StandInLibrary.DRIVER.exports().stream()
            .collect(Collectors.groupingBy(export -> Entry.callOf(export.name())));
  }

  LookUpCalls(Caller caller) {
    super(caller);
  }

  @Override
  void enterRuntime() {}

  @Also("cudaDriverGetVersion")
  public void cuDriverGetVersion(IntOut version) {
    version.set(
        machine().driver().state() == CudaDriver.State.ABSENT ? 0 : machine().driver().version());
  }

  public void cudaRuntimeGetVersion(IntOut version) {
    version.set(library().version());
  }

  /** Programs rely on a count of 0 where the driver does not start. */
  @Like(Cu.cuDeviceGetCount)
  public void cudaGetDeviceCount(IntOut count) {
    count.set(0);
    DeviceCalls devices = caller.group(DeviceCalls.class);
    devices.enterRuntime();
    devices.cuDeviceGetCount(count);
  }

  public void cuModuleGetLoadingMode(IntOut mode) {
    mode.set(LAZY_LOADING);
  }

  @Also({"cuProfilerStop", "cudaProfilerStart", "cudaProfilerStop"})
  public void cuProfilerStart() {}

  public int cudaGetLastError() {
    int error = caller.lastError;
    caller.lastError = 0;
    return error;
  }

  public int cudaPeekAtLastError() {
    return caller.lastError;
  }

  public void cuGetErrorName(int code, LongOut name) {
    answer(
        name, code == 0 ? Optional.of("CUDA_SUCCESS") : driverError(code).map(NativeError::symbol));
  }

  public void cuGetErrorString(int code, LongOut text) {
    answer(text, words(code));
  }

  public long cudaGetErrorName(int code) {
    return constant(RuntimeErrors.name(code).orElse(UNRECOGNIZED));
  }

  public long cudaGetErrorString(int code) {
    Optional<String> fromName =
        RuntimeErrors.name(code)
            .map(
                name ->
                    inWords(
                        name.replaceFirst("cudaError", "").replaceAll("(?<=[a-z])(?=[A-Z])", "_")));
    return constant(words(code).or(() -> fromName).orElse(UNRECOGNIZED));
  }

  public long nvmlErrorString(int code) {
    return constant(
        code == 0
            ? "success"
            : NativeError.of(NativeError.Source.NVML, code)
                .map(error -> inWords(error.toString()))
                .orElse(UNRECOGNIZED));
  }

  /** Only NVIDIA's own runtime knows these tables, and it is not imitated. */
  public void cuGetExportTable(Pointer table, Pointer id) {
    process.machine.lacks("cuGetExportTable");
    String asker =
        caller.site().stack().frames().stream()
            .findFirst()
            .map(NativeStack.Frame::fileName)
            .orElse("The program");
    process.machine.advise(
        asker
            + " has NVIDIA's own CUDA runtime in it, which works only with NVIDIA's driver. If it links"
            + " cudart statically, as nvcc does by default, relink it with -cudart shared.");
    throw new Refused(CudaError.NOT_SUPPORTED);
  }

  public void cuGetProcAddress(String name, LongOut address, int version, long flags) {
    require(find(name, address, version, flags) == FOUND, CudaError.NOT_FOUND);
  }

  @Also("cudaGetDriverEntryPointByVersion")
  public void cuGetProcAddress_v2(
      String name, LongOut address, int version, long flags, Pointer status) {
    status.offerInt(find(name, address, version, flags));
  }

  public void cudaGetDriverEntryPoint(String name, LongOut address, long flags, Pointer status) {
    cuGetProcAddress_v2(name, address, library().version(), flags, status);
  }

  public void cudaGetDriverEntryPoint_11(String name, LongOut address, long flags) {
    cuGetProcAddress(name, address, library().version(), flags);
  }

  private int find(String name, LongOut address, int version, long flags) {
    List<StandInLibrary.Export> versions = Versions.OF_CALL.getOrDefault(name, List.of());
    Optional<String> plain =
        versions.stream()
            .filter(export -> export.since() > 0 && export.since() <= version)
            .max(Comparator.comparingInt(StandInLibrary.Export::since))
            .map(StandInLibrary.Export::name);
    if (plain.isEmpty() || !machine().driver().has(name)) {
      address.set(0);
      return plain.isEmpty() && !versions.isEmpty() ? VERSION_TOO_OLD : NO_SUCH_SYMBOL;
    }
    boolean perThread =
        flags == PER_THREAD_DEFAULT_STREAM || (flags == 0 && caller.site().entry().perThread());
    String chosen =
        versions.stream()
            .map(StandInLibrary.Export::name)
            .filter(each -> perThread && each.startsWith(plain.get() + "_pt"))
            .findFirst()
            .orElse(plain.get());
    address.set(
        caller.channel.ask(
            ProgramOrder.FIND_FUNCTION,
            ProgramChannel.NONE,
            constant(StandInLibrary.DRIVER.file()),
            constant(chosen)));
    return FOUND;
  }

  private void answer(LongOut text, Optional<String> known) {
    text.set(known.map(this::constant).orElse(0L));
    require(known.isPresent());
  }

  private long constant(String text) {
    return process.client.memory().constant(text);
  }

  private static Optional<NativeError> driverError(int code) {
    return NativeError.of(NativeError.Source.CUDA, code);
  }

  private static Optional<String> words(int code) {
    return code == 0
        ? Optional.of("no error")
        : driverError(code).map(error -> inWords(error.toString()));
  }

  private static String inWords(String name) {
    return name.toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
