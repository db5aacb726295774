package dev.muster.standin.calls;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.CuMem;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Kernels.Dim3;
import dev.muster.platform.Nvml;
import dev.muster.platform.Streams;
import dev.muster.standin.Programs;
import dev.muster.standin.client.Pointer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Has the C++ compiler hold the table's signatures and layouts to NVIDIA's headers. */
@EnabledOnOs(OS.LINUX)
class HeadersTest {
  /** {@code Is<N>} has N bytes, and {@code To<N>} points to N bytes, or with 0 to anything. */
  private static final String SHAPES =
      """
      #include <cstddef>
      #include <type_traits>
      template <int N> struct Is { template <class T> static constexpr bool fits() { return sizeof(T) == N && !std::is_floating_point_v<T>; } };
      template <int N> struct To { template <class T> static constexpr bool fits() {
        if constexpr (!std::is_pointer_v<T>) return false;
        else if constexpr (N == 0) return true;
        else return sizeof(std::remove_pointer_t<T>) == N; } };
      template <class Result, class... Shapes, class R, class... A> constexpr bool has(R (*)(A...)) {
        if constexpr (sizeof...(Shapes) != sizeof...(A)) return false;
        else return Result::template fits<R>() && (Shapes::template fits<A>() && ...); }
      """;

  private static final Map<Class<?>, String> SHAPE_OF =
      Map.ofEntries(
          Map.entry(void.class, "Is<4>"),
          Map.entry(byte.class, "Is<1>"),
          Map.entry(short.class, "Is<2>"),
          Map.entry(int.class, "Is<4>"),
          Map.entry(long.class, "Is<8>"),
          Map.entry(Dim3.class, "Is<12>"),
          Map.entry(IpcHandle.class, "Is<64>"),
          Map.entry(Pointer.class, "To<0>"),
          Map.entry(String.class, "To<1>"),
          Map.entry(IntOut.class, "To<4>"),
          Map.entry(LongOut.class, "To<8>"));

  private final List<String> claims = new ArrayList<>();

  @Test
  void driver() {
    claimNumbers("CU_STREAM_CAPTURE_MODE_", Streams.CaptureMode.values());
    claimNumbers("CU_STREAM_CAPTURE_STATUS_", Streams.CaptureStatus.values());
    claimNumbers("CU_MEM_ACCESS_FLAGS_PROT_", CuMem.Access.NONE, CuMem.Access.READ);
    claimNumbers("CU_MEMORYTYPE_", DeviceMemory.Kind.HOST, DeviceMemory.Kind.DEVICE);
    claim("sizeof(CUmemAllocationProp)", CuMemCalls.PROPERTIES_BYTES);
    claim("offsetof(CUmemAllocationProp, location)", CuMemCalls.PROPERTIES_LOCATION);
    claim("sizeof(CUmemAccessDesc)", CuMemCalls.ACCESS_BYTES);
    claim("offsetof(CUmemAccessDesc, flags)", CuMemCalls.ACCESS_FLAGS);
    claim("offsetof(CUmemPoolProps, location)", PoolCalls.PROPERTIES_LOCATION);
    claim("sizeof(CUstreamBatchMemOpParams)", StreamCalls.OPERATION_BYTES);
    claim("offsetof(CUstreamBatchMemOpParams, waitValue.address)", StreamCalls.OPERATION_ADDRESS);
    claim("offsetof(CUstreamBatchMemOpParams, waitValue.value64)", StreamCalls.OPERATION_VALUE);
    claim("offsetof(CUstreamBatchMemOpParams, waitValue.flags)", StreamCalls.OPERATION_FLAGS);
    claim("offsetof(CUlaunchConfig, blockDimX)", KernelCalls.CONFIG_BLOCK);
    claim("offsetof(CUlaunchConfig, sharedMemBytes)", KernelCalls.CONFIG_SHARED);
    claim("offsetof(CUlaunchConfig, hStream)", KernelCalls.CONFIG_STREAM);
    assertThat(
            check(
                StandInLibrary.DRIVER,
                Programs.headers(),
                "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>"))
        .isEqualTo("0\n");
  }

  @Test
  void nvml() {
    claimNumbers("NVML_GPU_FABRIC_STATE_", Nvml.FabricState.values());
    claim("offsetof(nvmlPciInfo_t, domain)", NvmlCalls.PCI_DOMAIN);
    claim("offsetof(nvmlPciInfo_t, busId)", NvmlCalls.PCI_BUS_ID);
    claim("sizeof(nvmlFieldValue_t)", NvmlCalls.FIELD_BYTES);
    claim("offsetof(nvmlFieldValue_t, valueType)", NvmlCalls.FIELD_TYPE);
    claim("offsetof(nvmlGpuFabricInfo_v2_t, status)", NvmlCalls.FABRIC_STATUS);
    claim("offsetof(nvmlGpuFabricInfo_v2_t, state)", NvmlCalls.FABRIC_STATE);
    claim("offsetof(nvmlGpuFabricInfo_v2_t, healthMask)", NvmlCalls.FABRIC_HEALTH);
    assertThat(
            check(
                StandInLibrary.NVML,
                Programs.headers(),
                "#define NVML_NO_UNVERSIONED_FUNC_DEFS\n#include <nvml.h>"))
        .isEqualTo("0\n");
  }

  @ParameterizedTest
  @EnumSource(names = {"RUNTIME_12", "RUNTIME_13"})
  void runtime(StandInLibrary library) {
    claim("cudaMemoryTypeManaged", Calls.number(DeviceMemory.Kind.MANAGED));
    claim("CUDART_VERSION / 1000", library.major());
    claim("sizeof(cudaDeviceProp)", DeviceProperties.bytes(library.major()));
    claim("offsetof(cudaDeviceProp, uuid)", DeviceProperties.UUID);
    claim("offsetof(cudaDeviceProp, totalGlobalMem)", DeviceProperties.TOTAL_MEMORY);
    DeviceProperties.fields(library.major())
        .forEach(field -> claim("offsetof(cudaDeviceProp, " + field.name() + ")", field.offset()));
    claim("offsetof(cudaPointerAttributes, hostPointer) + 8", MemoryCalls.POINTER_ATTRIBUTES_BYTES);
    claim(
        "offsetof(cudaFuncAttributes, maxThreadsPerBlock)",
        RuntimeKernelCalls.ATTRIBUTES_MAX_THREADS);
    claim(
        "offsetof(cudaFuncAttributes, maxDynamicSharedSizeBytes)",
        RuntimeKernelCalls.ATTRIBUTES_MAX_DYNAMIC_SHARED);
    claim("offsetof(cudaLaunchConfig_t, blockDim)", KernelCalls.CONFIG_BLOCK);
    claim("offsetof(cudaLaunchConfig_t, dynamicSmemBytes)", KernelCalls.CONFIG_SHARED);
    claim("offsetof(cudaLaunchConfig_t, stream)", KernelCalls.CONFIG_STREAM);
    claim("offsetof(cudaMemPoolProps, location)", PoolCalls.PROPERTIES_LOCATION);
    Path folder =
        library.major() == 12
            ? Programs.client("cuda12/targets/x86_64-linux/include")
            : Programs.headers();
    assertThat(check(library, folder, "#include <cuda_runtime_api.h>")).isEqualTo("0\n");
  }

  @Test
  void aWrongSignatureFails() {
    claims.add("has<Is<4>, To<4>, Is<8>>(cuMemAlloc_v2)");
    assertThat(
            check(
                StandInLibrary.DRIVER,
                Programs.headers(),
                "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>"))
        .contains("static assertion failed");
  }

  @Test
  void everyMethodServesAnExport() {
    List<String> exported =
        Stream.of(StandInLibrary.values())
            .flatMap(library -> library.exports().stream())
            .map(StandInLibrary.Export::name)
            .toList();
    assertThat(Entry.servedNames())
        .allSatisfy(name -> assertThat(name.replaceFirst("_1\\d$", "")).isIn(exported));
  }

  private void claimNumbers(String prefix, Enum<?>... constants) {
    Stream.of(constants).forEach(constant -> claim(prefix + constant, Calls.number(constant)));
  }

  private void claim(String expression, int value) {
    claims.add(expression + " == " + value);
  }

  /** Adds a claim for each supported function that the header declares, and compiles them all. */
  private String check(StandInLibrary library, Path folder, String include) {
    List<String> compiler = List.of("g++", "-std=c++17", "-w", "-I" + folder, "-x", "c++", "-");
    String header =
        Programs.run(Stream.concat(compiler.stream(), Stream.of("-E")).toList(), include);
    Set<String> declared =
        Pattern.compile("(\\w+)\\(")
            .matcher(header)
            .results()
            .map(found -> found.group(1))
            .collect(Collectors.toSet());
    List<Entry> entries =
        Entry.allOf(library).stream()
            .filter(entry -> entry.handler() != null && declared.contains(entry.name()))
            .toList();
    assertThat(entries).hasSizeGreaterThan(30);
    for (Entry entry : entries) {
      Stream<Class<?>> types =
          Stream.concat(
              Stream.of(entry.handler().getReturnType()),
              Stream.of(entry.handler().getParameterTypes()));
      claims.add(
          types
              .map(SHAPE_OF::get)
              .collect(Collectors.joining(", ", "has<", ">(" + entry.name() + ")")));
    }
    String source =
        claims.stream()
            .map(claim -> "static_assert(" + claim + ", \"" + claim + "\");\n")
            .collect(Collectors.joining());
    return Programs.run(
        Stream.concat(compiler.stream(), Stream.of("-fsyntax-only")).toList(),
        include + "\n" + SHAPES + source);
  }
}
