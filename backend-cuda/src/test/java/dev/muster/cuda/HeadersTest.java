package dev.muster.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.cuda.ffi.Architecture;
import dev.muster.cuda.ffi.InC;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.NativeError;
import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.RobustMutexes;
import dev.muster.platform.Verbs.Completion;
import dev.muster.platform.internal.Cu;
import dev.muster.platform.internal.NativeFunction;
import dev.muster.platform.internal.NvmlFunction;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Has the C compiler hold every constant, layout and function name to the real headers. */
@EnabledOnOs(OS.LINUX)
class HeadersTest {
  private static final String LINUX_HEADERS =
      "dirent.h dlfcn.h errno.h fcntl.h limits.h link.h linux/futex.h poll.h pthread.h sched.h"
          + " sys/shm.h"
          + " stdlib.h string.h sys/ioctl.h sys/eventfd.h sys/file.h sys/mman.h sys/random.h sys/socket.h"
          + " sys/stat.h sys/statvfs.h sys/syscall.h sys/un.h unistd.h"
          + " arpa/inet.h ifaddrs.h net/if.h netdb.h netinet/in.h netinet/tcp.h";

  private final List<String> claims = new ArrayList<>();

  @ParameterizedTest
  @EnumSource
  void linux(Architecture architecture) throws Exception {
    claimConstants(Class.forName("dev.muster.cuda.linux.LinuxAbi"), null);
    claimConstants(Loader.class, null);
    claimConstants(Architecture.class, architecture);
    claimErrors(Errno.values());
    for (Object function : Class.forName("dev.muster.cuda.linux.Libc").getEnumConstants()) {
      claims.add("sizeof(&" + function.toString().toLowerCase(Locale.ROOT) + ")");
    }
    claims.add("sizeof(pthread_mutex_t) <= " + RobustMutexes.BYTES);
    claims.add("sizeof(pthread_mutexattr_t) <= " + Long.BYTES);
    claims.add("sizeof(((struct sockaddr_un *) 0)->sun_path) == " + (Endpoint.MAX_BYTES + 1));
    claims.add("EWOULDBLOCK == EAGAIN && sizeof(off_t) == 8");
    String compiler =
        architecture == Architecture.CURRENT
            ? "gcc"
            : architecture.name().toLowerCase(Locale.ROOT) + "-linux-gnu-gcc";
    assertHolds(compile(compiler, LINUX_HEADERS, "-D_GNU_SOURCE"));
  }

  @Test
  void driver() throws Exception {
    claimConstants(Class.forName("dev.muster.cuda.driver.CudaAbi"), null);
    claimErrors(CudaError.values());
    claimFunctions(Cu.values(), "CUresult");
    for (Field field : DeviceAttribute.class.getFields()) {
      claims.add("CU_DEVICE_ATTRIBUTE_" + field.getName() + " == " + field.getInt(null));
    }
    claims.add("sizeof(CUipcMemHandle) == " + IpcHandle.BYTES);
    assertHolds(compile("gcc", "cuda.h", CToolchain.include("cuda.h")));
  }

  /** The header declares a function's earlier versions only for the driver's own build. */
  @Test
  void anEarlierVersionOfADriverFunction() throws Exception {
    claimType("cuStreamGetCaptureInfo_v2", Cu.cuStreamGetCaptureInfo, "CUresult");
    assertHolds(
        compile("gcc", "cuda.h", CToolchain.include("cuda.h"), "-D__CUDA_API_VERSION_INTERNAL"));
  }

  @Test
  void nvml() throws Exception {
    claimConstants(Class.forName("dev.muster.cuda.nvml.NvmlAbi"), null);
    claimErrors(NvmlError.values());
    for (Nvml.Field field : Nvml.Field.values()) {
      claims.add("NVML_FI_DEV_" + field + " == " + field.id());
    }
    claims.add("nvmlClocksThrottleReasonHwSlowdown == " + Nvml.HW_SLOWDOWN);
    claims.add("nvmlClocksEventReasonSwThermalSlowdown == " + Nvml.SW_THERMAL_SLOWDOWN);
    claims.add("nvmlClocksThrottleReasonHwThermalSlowdown == " + Nvml.HW_THERMAL_SLOWDOWN);
    claims.add("nvmlClocksThrottleReasonHwPowerBrakeSlowdown == " + Nvml.HW_POWER_BRAKE_SLOWDOWN);
    claimFunctions(NvmlFunction.values(), "nvmlReturn_t");
    assertHolds(compile("gcc", "nvml.h", CToolchain.include("nvml.h")));
  }

  @Test
  void verbs() throws Exception {
    claimConstants(Class.forName("dev.muster.cuda.verbs.VerbsAbi"), null);
    Map.of(
            "SUCCESS", Completion.SUCCESS,
            "LOC_LEN_ERR", Completion.LOCAL_LENGTH_ERROR,
            "LOC_QP_OP_ERR", Completion.LOCAL_OPERATION_ERROR,
            "LOC_PROT_ERR", Completion.LOCAL_PROTECTION_ERROR,
            "WR_FLUSH_ERR", Completion.FLUSHED,
            "REM_INV_REQ_ERR", Completion.REMOTE_INVALID_REQUEST,
            "REM_ACCESS_ERR", Completion.REMOTE_ACCESS_ERROR,
            "REM_OP_ERR", Completion.REMOTE_OPERATION_ERROR,
            "RETRY_EXC_ERR", Completion.RETRIES_EXCEEDED)
        .forEach((name, status) -> claims.add("IBV_WC_" + name + " == " + status));
    claims.add("offsetof(struct ibv_recv_wr, num_sge) == offsetof(struct ibv_send_wr, num_sge)");
    assumeTrue(Files.exists(Path.of("/usr/include/infiniband/verbs.h")), "needs libibverbs-dev");
    assertHolds(compile("gcc", "infiniband/verbs.h", "-D_GNU_SOURCE"));
  }

  @Test
  void aWrongClaimFails() throws Exception {
    claims.add("ENOENT == 3");
    assertThat(compile("gcc", "errno.h", "-D_GNU_SOURCE").output()).contains("assertion failed");
  }

  /** A class's static numbers, or an instance's own. One in mixed case needs {@link InC}. */
  private void claimConstants(Class<?> type, Object instance) throws IllegalAccessException {
    int before = claims.size();
    for (Field field : type.getDeclaredFields()) {
      if (field.getType().isPrimitive() && !Modifier.isPrivate(field.getModifiers())) {
        field.setAccessible(true);
        InC inC = field.getAnnotation(InC.class);
        claims.add(
            "(" + (inC == null ? field.getName() : inC.value()) + ") == " + field.get(instance));
      }
    }
    assertThat(claims).hasSizeGreaterThan(before);
  }

  private void claimErrors(NativeError[] errors) {
    for (NativeError error : errors) {
      claims.add(error.symbol() + " == " + error.code());
    }
  }

  /** The header's macros turn each plain name into the version that a C program would get. */
  private void claimFunctions(NativeFunction[] functions, String result) {
    for (NativeFunction function : functions) {
      if (function == Cu.cuStreamGetCaptureInfo) {
        continue;
      }
      claims.add(
          function.prototype().exports().stream()
              .map(name -> "!__builtin_strcmp(NAME(" + function.name() + "), \"" + name + "\")")
              .collect(Collectors.joining(" || ")));
      claimType(function.name(), function, result);
    }
  }

  private void claimType(String name, NativeFunction function, String result) {
    claims.add(
        "__builtin_types_compatible_p(__typeof__(%s), %s(%s))"
            .formatted(name, result, StandIn.parameters(function)));
  }

  private CToolchain.Outcome compile(String compiler, String headers, String... flags)
      throws Exception {
    StringBuilder source = new StringBuilder("#define QUOTE(x) #x\n#define NAME(x) QUOTE(x)\n");
    for (String header : ("stddef.h " + headers).split(" ", -1)) {
      source.append("#include <").append(header).append(">\n");
    }
    for (String claim : claims) {
      source.append("_Static_assert(").append(claim).append(", QUOTE((" + claim + ")));\n");
    }
    String[] all =
        Stream.concat(Stream.of("-fsyntax-only", "-w"), Stream.of(flags)).toArray(String[]::new);
    return CToolchain.compile(compiler, source.toString(), all);
  }

  private static void assertHolds(CToolchain.Outcome outcome) {
    assertThat(outcome).isEqualTo(new CToolchain.Outcome(0, ""));
  }
}
