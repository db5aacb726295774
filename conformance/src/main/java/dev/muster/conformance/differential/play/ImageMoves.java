package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.platform.Kernels;
import dev.muster.sim.KernelStandIn;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Machine code, launches in three dimensions, and a kernel that fails an assertion. */
public final class ImageMoves {
  /** The kernel of {@code sum.cu}. */
  public static final String SUM = "sum";

  /** The kernel whose assertion fails. */
  public static final String FAIL = "fail";

  static final List<Action> ALL =
      Action.since(3, inContext("load an image", 4, ImageMoves::loadAndLaunch));

  static final List<Action> FAILING =
      Action.since(3, new Action("fail an assertion", 20, ImageMoves::fail));

  private static final String COMPRESSED = "compressed.fatbin";
  private static final List<String> IMAGES =
      List.of(
          "sm_80.cubin",
          "sm_90.cubin",
          "sm_100.cubin",
          "machine-code.fatbin",
          "ptx.fatbin",
          "newer.fatbin",
          COMPRESSED,
          "sm_70",
          "sm_90a",
          "sm_100");

  private static final String FAIL_PTX =
      """
      .version 7.0
      .target sm_70
      .address_size 64
      .extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
      .global .align 1 .b8 text[1] = {0};
      .visible .entry fail()
      {
        .reg .u64 %t;
        cvta.global.u64 %t, text;
        .param .b64 a; .param .b64 b; .param .b32 c; .param .b64 d; .param .b64 e;
        st.param.b64 [a], %t; st.param.b64 [b], %t; st.param.b32 [c], 0; st.param.b64 [d], %t; st.param.b64 [e], 1;
        call.uni __assertfail, (a, b, c, d, e);
        ret;
      }
      """;

  private ImageMoves() {}

  /** The stand-in for {@link #SUM}. */
  public static void sum(KernelStandIn.Launch launch) {
    ByteBuffer wide = launch.argumentBytes(2);
    long shape = launch.config().grid().z() + (long) launch.config().block().y();
    launch.setLong(
        launch.argument(0),
        (int) launch.argument(1) + wide.getLong() + wide.getLong() + wide.getLong() + shape);
  }

  private static void loadAndLaunch(MoveEnvironment env) {
    Kernels kernels = env.platform.kernels();
    String name = env.pick(IMAGES);
    boolean isText = !name.contains(".");
    long module = isText ? kernels.load(ptxFor(name)) : kernels.load(resource(name));
    try {
      long function = kernels.function(module, SUM);
      if (!name.equals(COMPRESSED)) {
        env.attempt(() -> kernels.function(module, "ignored"));
        env.attempt(() -> env.say(kernels.parameterSizes(env.oneIn(10) ? 0 : function)));
      }
      if (env.oneIn(3)) {
        env.attempt(
            () ->
                kernels.allowSharedMemory(
                    function, env.oneOf(-1, 0, 1024, 65_536, 227 * 1024, 227 * 1024 + 1)));
      }
      launch(env, function, !isText);
    } finally {
      release(env, () -> kernels.unload(module));
    }
  }

  private static String ptxFor(String target) {
    return """
      .version %s
      .target %s
      .address_size 64
      // .entry ignored(.param .u64 p)
      .visible .entry sum(.param .u64 address, .param .u32 small, .param .align 8 .b8 wide[24])
      {
        ret;
      }
      """
        .formatted(target.equals("sm_70") ? "7.0" : "8.6", target);
  }

  private static void launch(MoveEnvironment env, long function, boolean computes) {
    long stream = StreamMoves.stream(env).handle();
    var grid = new Kernels.Dim3(2, size(env, 65_536), size(env, 65_536));
    var block =
        env.oneIn(6)
            ? new Kernels.Dim3(1, 1, env.oneOf(64, 65))
            : new Kernels.Dim3(env.oneOf(1, 32, 512), size(env, 1025), 1);
    int shared = env.oneIn(2) ? 0 : env.oneOf(1024, 48 * 1024, 48 * 1024 + 1, 65_536);
    long address = env.platform.deviceMemory().allocate(8);
    try {
      List<byte[]> arguments =
          List.of(bytes(address), Arrays.copyOf(bytes(-5), 4), bytes(10, 200, 3000));
      env.platform
          .kernels()
          .launch(function, new Kernels.LaunchConfig(grid, block, shared), stream, arguments);
      long[] word = new long[1];
      env.platform.deviceMemory().read(address, MemorySegment.ofArray(word), stream);
      env.say(computes ? word[0] : "ran");
    } finally {
      release(env, () -> env.platform.deviceMemory().free(address));
    }
  }

  private static void release(MoveEnvironment env, Runnable call) {
    if (!env.attempt(call)) {
      env.held.refused.add(call);
    }
  }

  private static int size(MoveEnvironment env, int tooMany) {
    return env.oneIn(10) ? env.oneOf(0, tooMany) : env.oneOf(1, 2, 3);
  }

  private static void fail(MoveEnvironment env) {
    Kernels kernels = env.platform.kernels();
    long stream = StreamMoves.stream(env).handle();
    kernels.launch(kernels.function(kernels.load(FAIL_PTX), FAIL), 1, 1, stream);
    env.platform.streams().synchronize(stream);
  }

  private static byte[] bytes(long... words) {
    return MemorySegment.ofArray(words).toArray(ValueLayout.JAVA_BYTE);
  }

  private static byte[] resource(String name) {
    try (InputStream in = Objects.requireNonNull(ImageMoves.class.getResourceAsStream(name))) {
      return in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
