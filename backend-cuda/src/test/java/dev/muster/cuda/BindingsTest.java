package dev.muster.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.cuda.kernel.StepEncoding;
import dev.muster.platform.Call;
import dev.muster.platform.CuMem;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Driver;
import dev.muster.platform.Events;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Kernels;
import dev.muster.platform.Loop;
import dev.muster.platform.Move;
import dev.muster.platform.Nvml;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import dev.muster.platform.Streams;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.management.ManagementFactory;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Drives every driver and NVML binding through its real downcall, into the stand-in library. */
@EnabledOnOs(OS.LINUX)
class BindingsTest {
  private static final long HANDLE = 0x7f0000000000L;
  private static final long A = 0xa00000000aL;
  private static final long B = 0xb00000000bL;
  private static final long C = 0xc00000000cL;
  private static final StepList COPY = copies(1, 7);

  @TempDir static Path folder;
  private static StandIn library;
  private static Platform platform;

  @BeforeAll
  static void build() throws Exception {
    library = StandIn.build(folder.resolve("libstandin.so"), "NEW_DRIVER");
    platform = library.platform();
  }

  @BeforeEach
  void reset() {
    library.fail("", 0);
    library.journal();
  }

  @Test
  void devices() {
    Driver driver = platform.driver();
    assertThat(driver.load()).isEqualTo(library.file().toString());
    sends(() -> driver.init(1), "cuInit(1)");
    gives(driver.version(), 13000, "cuDriverGetVersion()");
    gives(driver.deviceCount(), 8, "cuDeviceGetCount()");
    gives(driver.device(-2), -2, "cuDeviceGet(-2)");
    gives(driver.name(2), "Stand-in GPU", "cuDeviceGetName(2)");
    UUID uuid = UUID.fromString("00112233-4455-6677-8899-aabbccddeeff");
    gives(driver.uuid(2), uuid, "cuDeviceGetUuid_v2(2)");
    gives(driver.busId(2), "0000:3B:00.0", "cuDeviceGetPCIBusId(2)");
    gives(driver.totalMemory(2), 80L << 30, "cuDeviceTotalMem_v2(2)");
    gives(driver.attribute(134, 2), -1, "cuDeviceGetAttribute(134, 2)");
    gives(driver.canAccessPeer(1, 2), true, "cuDeviceCanAccessPeer(1, 2)");
    gives(driver.canAccessPeer(1, 1), false, "cuDeviceCanAccessPeer(1, 1)");
  }

  @Test
  void contexts() {
    Driver driver = platform.driver();
    gives(driver.retainPrimaryContext(2), HANDLE + 1, "cuDevicePrimaryCtxRetain(2)");
    sends(() -> driver.releasePrimaryContext(2), "cuDevicePrimaryCtxRelease_v2(2)");
    sends(() -> driver.setCurrentContext(A), "cuCtxSetCurrent(a00000000a)");
    gives(driver.currentContext(), A, "cuCtxGetCurrent()");
    gives(driver.currentDevice(), 3, "cuCtxGetDevice()");
    sends(() -> driver.enablePeerAccess(A), "cuCtxEnablePeerAccess(a00000000a, 0)");
    sends(() -> driver.disablePeerAccess(A), "cuCtxDisablePeerAccess(a00000000a)");
  }

  @Test
  void deviceMemory() {
    DeviceMemory memory = platform.deviceMemory();
    gives(memory.allocate(B), HANDLE + 2, "cuMemAlloc_v2(b00000000b)");
    sends(() -> memory.free(A), "cuMemFree_v2(a00000000a)");
    gives(memory.freeBytes(), 70L << 30, "cuMemGetInfo_v2()");
    var range = new DeviceMemory.Range(0xa000000000L, 5L << 30);
    gives(memory.range(A), range, "cuMemGetAddressRange_v2(a00000000a)");
    sends(() -> memory.fill(A, -2, B), "cuMemsetD32_v2(a00000000a, fffffffe, b00000000b)");
    sends(() -> memory.registerHost(A, B), "cuMemHostRegister_v2(a00000000a, b00000000b, 3)");
    gives(memory.hostOnDevice(A), HANDLE + 4, "cuMemHostGetDevicePointer_v2(a00000000a, 0)");
    sends(() -> memory.unregisterHost(A), "cuMemHostUnregister(a00000000a)");
  }

  @Test
  void anIpcHandleIsPassedByValue() {
    DeviceMemory memory = platform.deviceMemory();
    byte[] bytes = new byte[IpcHandle.BYTES];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) (3 * i + 1);
    }
    IpcHandle handle = IpcHandle.of(bytes);
    gives(memory.exportIpc(A), handle, "cuIpcGetMemHandle(a00000000a)");
    gives(memory.openIpc(handle), HANDLE + 3, "cuIpcOpenMemHandle_v2(" + handle.hex() + ", 1)");
    sends(() -> memory.closeIpc(A), "cuIpcCloseMemHandle(a00000000a)");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 4000, 1 << 18, (1 << 19) + 3})
  void heapSegmentsCrossInChunks(int count) {
    int[] sent = new Random(count).ints(count).toArray();
    int[] back = new int[count];
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment device = arena.allocate(ValueLayout.JAVA_INT, count + 1);
      platform.deviceMemory().write(device.address(), MemorySegment.ofArray(sent));
      assertThat(
              Arrays.mismatch(device.toArray(ValueLayout.JAVA_INT), Arrays.copyOf(sent, count + 1)))
          .isEqualTo(-1);
      platform.deviceMemory().read(device.address(), MemorySegment.ofArray(back));
    }
    assertThat(Arrays.mismatch(back, sent)).isEqualTo(-1);
    assertThat(library.journal().lines()).hasSize(2 * Math.max(1, Math.ceilDiv(count, 1 << 18)));
  }

  @Test
  void nativeSegmentsCrossInOneCallWhileTheyMayBeUsed() {
    DeviceMemory memory = platform.deviceMemory();
    MemorySegment host;
    try (Arena arena = Arena.ofConfined()) {
      host = arena.allocate(3 << 20).fill((byte) 7);
      MemorySegment device = arena.allocate(3 << 20);
      sends(() -> memory.write(device.address(), host), "cuMemcpyHtoD_v2(3145728)");
      sends(() -> memory.read(device.address(), host.fill((byte) 0)), "cuMemcpyDtoH_v2(3145728)");
      assertThat(host.get(ValueLayout.JAVA_BYTE, (3 << 20) - 1)).isEqualTo((byte) 7);
      assertThatThrownBy(() -> memory.read(device.address(), host.asReadOnly()))
          .isInstanceOf(IllegalArgumentException.class);
    }
    assertThatThrownBy(() -> memory.write(A, host)).isInstanceOf(IllegalStateException.class);
  }

  @Test
  void cuMem() {
    CuMem cuMem = platform.cuMem();
    gives(
        cuMem.granularity(new CuMem.OnDevice(2)),
        2L << 20,
        "cuMemGetAllocationGranularity(type 1, handles 1, at 1:2, rest 0, 0)");
    gives(
        cuMem.create(B, new CuMem.OnHost(5)),
        HANDLE + 5,
        "cuMemCreate(b00000000b, type 1, handles 1, at 3:5, rest 0, 0)");
    sends(() -> cuMem.release(A), "cuMemRelease(a00000000a)");
    gives(cuMem.importDescriptor(9), HANDLE + 6, "cuMemImportFromShareableHandle(9, 1)");
    gives(cuMem.reserve(B), HANDLE + 7, "cuMemAddressReserve(b00000000b, 0, 0, 0)");
    sends(() -> cuMem.unreserve(A, B), "cuMemAddressFree(a00000000a, b00000000b)");
    sends(() -> cuMem.map(A, B, C), "cuMemMap(a00000000a, b00000000b, 0, c00000000c, 0)");
    sends(() -> cuMem.unmap(A, B), "cuMemUnmap(a00000000a, b00000000b)");
    sends(
        () -> cuMem.allowAccess(A, B, new CuMem.OnDevice(2)),
        "cuMemSetAccess(a00000000a, b00000000b, for 1:2, rights 3, 1)");
  }

  @Test
  void f24AnExportedDescriptorIsClosedOnExec() {
    int descriptor = platform.cuMem().exportDescriptor(A);
    assertThat(library.journal()).isEqualTo("cuMemExportToShareableHandle(a00000000a, 1, 0)");
    assertThat(LinuxTest.closesOnExec(descriptor)).isTrue();
    platform.descriptors().close(descriptor);
  }

  @Test
  void streams() {
    Streams streams = platform.streams();
    gives(streams.create(true), HANDLE + 8, "cuStreamCreate(0)");
    gives(streams.create(false), HANDLE + 8, "cuStreamCreate(1)");
    sends(() -> streams.destroy(A), "cuStreamDestroy_v2(a00000000a)");
    sends(() -> streams.synchronize(A), "cuStreamSynchronize(a00000000a)");
    sends(
        () -> streams.waitUntilNonZero(A, LongStream.rangeClosed(B - 254, B).boxed().toList()),
        "cuStreamBatchMemOp_v2(a00000000a, 255, 0)\nlast: 4, b00000000b, ffffffffffffffff, 2");
    sends(
        () -> streams.waitUntilAtLeast(A, B, 9),
        "cuStreamBatchMemOp_v2(a00000000a, 1, 0)\nlast: 4, b00000000b, 9, 0");
    gives(streams.isIdle(A), true, "cuStreamQuery(a00000000a)");
    library.fail("cuStreamQuery", CudaError.NOT_READY.code());
    assertThat(streams.isIdle(A)).isFalse();
  }

  @Test
  void graphs() {
    Streams streams = platform.streams();
    sends(streams::synchronizeAll, "cuCtxSynchronize()");
    sends(() -> streams.beginCapture(A), "cuStreamBeginCapture_v2(a00000000a, 2)");
    gives(streams.isCapturing(A), true, "cuStreamIsCapturing(a00000000a)");
    gives(streams.isCapturing(0), false, "cuStreamIsCapturing(0)");
    gives(
        streams.endCapture(A),
        HANDLE + 21,
        "cuStreamEndCapture(a00000000a)\ncuGraphInstantiateWithFlags(7f0000000014, 0)\ncuGraphDestroy(7f0000000014)");
    sends(() -> streams.replay(A, B), "cuGraphLaunch(a00000000a, b00000000b)");
    sends(() -> streams.destroyGraph(A), "cuGraphExecDestroy(a00000000a)");
  }

  @Test
  void events() {
    Events events = platform.events();
    gives(events.create(false), 1L, "cuEventCreate(2)");
    sends(() -> events.record(A, B), "cuEventRecord(a00000000a, b00000000b)");
    sends(() -> events.recordExternal(A, B), "cuEventRecordWithFlags(a00000000a, b00000000b, 1)");
    sends(
        () -> platform.streams().waitEventExternal(A, B),
        "cuStreamWaitEvent(a00000000a, b00000000b, 1)");
    gives(
        events.elapsedMillis(A, B),
        Float.MIN_VALUE,
        "cuEventElapsedTime_v2(a00000000a, b00000000b)");
    gives(
        platform.streams().exchangeCaptureMode(Streams.CaptureMode.RELAXED),
        Streams.CaptureMode.RELAXED,
        "cuThreadExchangeStreamCaptureMode(2)");
    gives(
        platform.streams().captureInfo(A),
        new Streams.CaptureInfo(Streams.CaptureStatus.ACTIVE, 1),
        "cuStreamGetCaptureInfo_v2(a00000000a)");
    library.fail("cuEventQuery", CudaError.NOT_READY.code());
    assertThat(events.isDone(A)).isFalse();
  }

  @Test
  void kernels() {
    Kernels kernels = platform.kernels();
    gives(kernels.load("x".repeat(100_000)), HANDLE + 9, "cuModuleLoadData(100000)");
    gives(kernels.function(A, "pair"), 2L, "cuModuleGetFunction(a00000000a, pair)");
    sends(
        () -> kernels.launch(2, 3, 4, A, B, C),
        "cuLaunchKernel(2, 3 1 1, 4 1 1, 0, a00000000a, 0)\nb00000000b c00000000c");
    sends(() -> kernels.unload(A), "cuModuleUnload(a00000000a)");
  }

  @Test
  void bothStepEntriesAreLoadedBeforeAnyLaunch() {
    long module = platform.kernels().loadSteps();
    assertThat(library.journal()).contains("cuFuncLoad(-128)", "cuFuncLoad(-512)");
    sends(
        () -> platform.kernels().launchSteps(module, COPY, A, 0x77),
        "cuLaunchKernel(-128, 7 1 1, 576 1 1, 0, a00000000a, 0)\n" + encoded(COPY));
    var longer = copies(30, 1);
    sends(
        () -> platform.kernels().launchSteps(module, longer, 0, 0x77),
        "cuLaunchKernel(-512, 1 1 1, 576 1 1, 0, 0, 0)\n" + encoded(longer));
  }

  @Test
  void aStepModuleIsForgottenOnlyOnceItIsUnloaded() {
    Kernels kernels = platform.kernels();
    long module = kernels.loadSteps();
    library.fail("cuModuleUnload", CudaError.UNKNOWN.code());
    assertThatThrownBy(() -> kernels.unload(module)).isInstanceOf(PlatformException.class);
    kernels.launchSteps(module, COPY, 0, 1);
    library.fail("", 0);
    kernels.unload(module);
    LinuxTest.failsWith(CudaError.INVALID_HANDLE, () -> kernels.launchSteps(module, COPY, 0, 1));
  }

  @Test
  void aStepModuleThatLoadsHalfWayIsUnloaded() {
    library.fail("cuFuncLoad", CudaError.OUT_OF_MEMORY.code());
    LinuxTest.failsWith(CudaError.OUT_OF_MEMORY, platform.kernels()::loadSteps);
    assertThat(library.journal()).endsWith("cuModuleUnload(7f0000000009)");
  }

  @Test
  void nvml() {
    Nvml nvml = platform.nvml();
    sends(nvml::init, "nvmlInit_v2()");
    sends(nvml::shutdown, "nvmlShutdown()");
    gives(nvml.driverVersion(), "580.1.02", "nvmlSystemGetDriverVersion()");
    gives(nvml.deviceAt("1:2"), HANDLE + 10, "nvmlDeviceGetHandleByPciBusId_v2(1:2)");
    gives(nvml.index(A), 5, "nvmlDeviceGetIndex(a00000000a)");
    gives(nvml.nearbyCpus(A).toString(), "{1, 2, 8191}", "nvmlDeviceGetCpuAffinity(a00000000a)");
    gives(
        nvml.commonAncestor(A, B),
        30,
        "nvmlDeviceGetTopologyCommonAncestor(a00000000a, b00000000b)");
    gives(nvml.isNvLinkUp(A, 4), true, "nvmlDeviceGetNvLinkState(a00000000a, 4)");
    gives(nvml.isNvLinkToSwitch(A, 4), true, "nvmlDeviceGetNvLinkRemoteDeviceType(a00000000a, 4)");
    gives(
        nvml.nvLinkPeer(A, 0),
        "0000:C4:00.0",
        "nvmlDeviceGetNvLinkRemotePciInfo_v2(a00000000a, 0)");
    assertThat(nvml.nvLinkPeer(A, 1)).isEqualTo("10000:C4:00.0");
    assertThat(nvml.isNvLinkUp(A, 0)).isFalse();
    assertThat(nvml.isNvLinkToSwitch(A, 0)).isFalse();
  }

  @Test
  void nvmlsHealth() {
    Nvml nvml = platform.nvml();
    gives(nvml.clockEvents(A), 0x48L, "nvmlDeviceGetCurrentClocksEventReasons(a00000000a)");
    gives(nvml.deviceCount(), 3, "nvmlDeviceGetCount_v2()");
    gives(nvml.device(2), HANDLE + 10, "nvmlDeviceGetHandleByIndex_v2(2)");
    gives(nvml.busId(A), "0000:8A:00.0", "nvmlDeviceGetPciInfo_v3(a00000000a)");
    gives(
        nvml.field(A, Nvml.Field.NVLINK_ERROR_DL_CRC, 6),
        0x500000007L,
        "nvmlDeviceGetFieldValues(a00000000a, 1, 163, 6)");
    gives(nvml.pcieGeneration(A), 3, "nvmlDeviceGetCurrPcieLinkGeneration(a00000000a)");
    gives(nvml.pcieWidth(A), 8, "nvmlDeviceGetCurrPcieLinkWidth(a00000000a)");
    gives(nvml.maxPcieGeneration(A), 5, "nvmlDeviceGetMaxPcieLinkGeneration(a00000000a)");
    gives(nvml.maxPcieWidth(A), 16, "nvmlDeviceGetMaxPcieLinkWidth(a00000000a)");
    gives(
        nvml.fabric(A),
        new Nvml.Fabric(Nvml.FabricState.COMPLETED, 999, false),
        "nvmlDeviceGetGpuFabricInfoV(a00000000a, 1)");
    assertThat(nvml.field(A, Nvml.Field.REMAPPED_COR, 0)).isEqualTo(7);
    assertThatThrownBy(() -> nvml.field(A, Nvml.Field.RETIRED_PENDING, 0))
        .hasMessageContaining("NOT_SUPPORTED");
    assertThat(nvml.fabric(B).degraded()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "driver",
        "deviceMemory",
        "cuMem",
        "streams",
        "events",
        "pools",
        "kernels",
        "nvml"
      })
  void everyCallReportsItsNameAndNumber(String partName) throws Exception {
    Method accessor = Platform.class.getMethod(partName);
    long stepModule = platform.kernels().loadSteps();
    for (Method method : accessor.getReturnType().getMethods()) {
      String name = method.getAnnotation(Call.class).value();
      if (name.startsWith("dl")) {
        continue;
      }
      // Loading the kernel first asks which machine code the GPU takes.
      library.fail(method.getName().equals("loadSteps") ? name : "", 4321);
      Object[] arguments =
          Stream.of(method.getParameterTypes()).map(type -> sample(type, stepModule)).toArray();
      Throwable thrown =
          catchThrowableOfType(
              InvocationTargetException.class,
              () -> method.invoke(accessor.invoke(platform), arguments));
      String source = partName.equals("nvml") ? "NVML" : "CUDA";
      assertThat(thrown).cause().hasMessage(name + " failed with " + source + " error (4321)");
    }
  }

  @Test
  void anOldDriverDoesWithoutWhatItLacks() throws Exception {
    StandIn old = StandIn.build(folder.resolve("libold.so"), "OLD_DRIVER");
    Driver driver = old.platform().driver();
    assertThat(driver.uuid(0)).hasToString("aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa");
    assertThat(old.platform().kernels().loadSteps()).isEqualTo(HANDLE + 9);
    assertThat(driver.has("cuMemAlloc")).isTrue();
    assertThat(driver.has("cuStreamBatchMemOp")).isFalse();
    assertThat(driver.has("malloc")).isFalse();
    assertThatThrownBy(() -> old.platform().streams().waitUntilNonZero(0, List.of(A)))
        .hasMessageContainingAll("NOT_FOUND", "libold.so has no cuStreamBatchMemOp_v2");
  }

  @Test
  void hotCallsAllocateNothing() throws Exception {
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long module = platform.kernels().loadSteps();
    long word = platform.memory().mapAnonymous(8);
    List<Long> words = List.of(A, B);
    long least = Long.MAX_VALUE;
    // The JDK's stubs allocate until they are compiled, however long a busy machine takes.
    for (int batch = 0; batch < 2000 && least > 0; batch++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int i = 0; i < 5000; i++) {
        hotCalls(module, word, words);
      }
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    platform.memory().unmap(word, 8);
    assertThat(least).isZero();
  }

  private static void hotCalls(long module, long word, List<Long> words)
      throws InterruptedException {
    platform.driver().setCurrentContext(platform.driver().currentContext());
    platform.streams().waitUntilNonZero(A, words);
    platform.streams().waitUntilAtLeast(A, B, 1);
    platform.kernels().launchSteps(module, COPY, A, 1);
    platform.words().store(word, platform.streams().isIdle(A) ? 1 : 0);
    platform.words().storeInt(word, (int) platform.words().awaitChange(word, 0, word, 0));
  }

  private static Object sample(Class<?> type, long handle) {
    return Stream.of(
            "text",
            new long[0],
            new byte[1],
            Streams.CaptureMode.GLOBAL,
            Nvml.Field.REMAPPED_COR,
            (Runnable) () -> {},
            new Kernels.LaunchConfig(new Kernels.Dim3(1), new Kernels.Dim3(1), 0),
            List.of(),
            MemorySegment.ofArray(new byte[1]),
            IpcHandle.of(new byte[IpcHandle.BYTES]),
            new CuMem.OnDevice(0),
            COPY)
        .filter(type::isInstance)
        .findFirst()
        .orElse(Map.of(int.class, 0, long.class, handle, boolean.class, true).get(type));
  }

  private static StepList copies(int moves, int blocks) {
    Move move = Move.copy(List.of(new Move.Local(32)), new Move.Local(48), 8);
    Loop loop =
        new Loop(
            List.of(Step.of(Collections.nCopies(moves, move))),
            Loop.When.ALWAYS,
            blocks,
            1,
            8,
            DataType.UINT8,
            ReduceOp.SUM,
            new Loop.Signature(0, C));
    return new StepList(List.of(List.of(loop)), List.of(), null, A, B, 1, false, false);
  }

  private static String encoded(StepList list) {
    long[] words = StepEncoding.encode(list);
    words[StepEncoding.TICKET] = 0x77;
    return Arrays.stream(words).mapToObj(Long::toHexString).collect(Collectors.joining(" "));
  }

  private static void gives(Object answer, Object expected, String call) {
    assertThat(library.journal()).isEqualTo(call);
    assertThat(answer).isEqualTo(expected);
  }

  private static void sends(Runnable action, String call) {
    action.run();
    assertThat(library.journal()).isEqualTo(call);
  }
}
