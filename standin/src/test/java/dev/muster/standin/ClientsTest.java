package dev.muster.standin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.standin.run.Libraries;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.JCudaDriver;
import org.bytedeco.cuda.cudart.cudaDeviceProp;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.cuda.global.nvml;
import org.bytedeco.javacpp.IntPointer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Other people's programs and bindings, unmodified. */
@EnabledOnOs(value = OS.LINUX, architectures = "amd64")
class ClientsTest {
  /** JCuda's driver API. */
  static final class WithJCuda {
    public static void main(String[] args) {
      JCudaDriver.setExceptionsEnabled(true);
      JCudaDriver.cuInit(0);
      var device = new CUdevice();
      var context = new CUcontext();
      var address = new CUdeviceptr();
      int[] back = new int[2];
      JCudaDriver.cuDeviceGet(device, 7);
      JCudaDriver.cuCtxCreate(context, 0, device);
      JCudaDriver.cuMemAlloc(address, 8);
      JCudaDriver.cuMemcpyHtoD(address, jcuda.Pointer.to(new int[] {4, 2}), 8);
      JCudaDriver.cuMemcpyDtoH(jcuda.Pointer.to(back), address, 8);
      JCudaDriver.cuCtxDestroy(context);
      System.out.println(Arrays.toString(back));
    }
  }

  /** JavaCPP's preset: the driver, the runtime and NVML. */
  static final class WithJavaCpp {
    public static void main(String[] args) {
      int[] driver = new int[1];
      int[] managed = new int[1];
      var address = new org.bytedeco.javacpp.Pointer();
      var back = new IntPointer(1L);
      var properties = new cudaDeviceProp();
      int errors =
          cudart.cuInit(0)
              | cudart.cuDeviceGetCount(driver)
              | cudart.cudaGetDeviceProperties(properties, 3)
              | cudart.cudaMalloc(address, 4)
              | cudart.cudaMemset(address, 1, 4)
              | cudart.cudaMemcpy(back, address, 4, cudart.cudaMemcpyDeviceToHost)
              | cudart.cudaFree(address)
              | nvml.nvmlInit_v2()
              | nvml.nvmlDeviceGetCount_v2(managed)
              | nvml.nvmlShutdown();
      System.out.printf(
          "%d %d %d %d %x%n",
          errors, driver[0], managed[0], properties.multiProcessorCount(), back.get());
    }
  }

  @Test
  void jcuda() {
    assertThat(cleanOutput(java(WithJCuda.class))).endsWith("[4, 2]\n");
  }

  @Test
  void javaCpp() {
    assertThat(cleanOutput(java(WithJavaCpp.class))).endsWith("0 8 8 132 1010101\n");
  }

  @Test
  void python() {
    Program script =
        Program.of(
            Programs.client("python/bin/python").toString(),
            Programs.SOURCES.resolve("bindings.py").toString());
    assertThat(cleanOutput(script))
        .isEqualTo("[4, 2] NVIDIA H100 80GB HBM3 [0, 1, 0, 0, 0, 0, 0, 0]\n");
  }

  @Test
  void stockNcclStartsAndStopsOnEightGpus() {
    Execution run = nccl().topology("dgx-a100").run().requireOk();
    assertThat(run.output()).endsWith("8 ranks\n");
    assertThat(run.unsupported()).isEmpty();
  }

  /** The finding that the manual traces. */
  @Test
  void stockNcclCrashesWhereOnlyOneEndOfALinkSeesBothGpus() {
    nccl("0,1").topology("rtx4090-2").run().requireOk();
    assertThat(nccl("0").topology("rtx4090-2").run().breaches().toString())
        .contains("SIGSEGV", "(p2p.cc:194)");
  }

  private static Program nccl(String... arguments) {
    Path library = Programs.client("nccl/lib/libnccl.so.2");
    String runtime = Libraries.folder().resolve("libcudart.so.11.0").toString();
    return Programs.built(
            "nccl",
            List.of(
                "cc",
                "-g",
                Programs.SOURCES.resolve("nccl.c").toString(),
                library.toString(),
                runtime,
                "-Wl,-rpath," + library.getParent()),
            arguments)
        .ownNccl()
        .environment("NCCL_SOCKET_IFNAME", "lo");
  }

  static Program java(Class<?> main) {
    String scratch = Path.of("target").toAbsolutePath().toString();
    return Program.of(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "--enable-native-access=ALL-UNNAMED",
        "-XX:TieredStopAtLevel=1",
        "-Djava.io.tmpdir=" + scratch,
        "-Dorg.bytedeco.javacpp.cachedir=" + scratch,
        "-cp",
        System.getProperty("java.class.path"),
        main.getName());
  }

  private static String cleanOutput(Program program) {
    Execution run = program.topology("dgx-h100").timeout(Duration.ofMinutes(2)).run().requireOk();
    assertThat(run.leaks()).isEmpty();
    assertThat(run.unsupported()).isEmpty();
    return run.output();
  }
}
