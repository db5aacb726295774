package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.conformance.differential.play.Holdings.Module;
import dev.muster.conformance.differential.play.Holdings.Place;
import dev.muster.conformance.differential.play.Holdings.Stream;
import dev.muster.platform.Kernels;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Streams, modules and launches. A kernel is given only memory that it may touch. */
public final class StreamMoves {
  /** The kernel that stores its second parameter at its first. */
  public static final String KERNEL = "put";

  static final List<Action> ALL =
      List.of(
          inContext("create stream", 3, StreamMoves::create),
          inContext("destroy stream", 2, StreamMoves::destroy),
          inContext("is idle", 2, env -> env.say(streams(env).isIdle(stream(env).handle()))),
          inContext("synchronize", 1, env -> streams(env).synchronize(stream(env).handle())),
          inContext("load module", 1, StreamMoves::load),
          inContext("unload", 1, StreamMoves::unload),
          inContext("function", 1, StreamMoves::function),
          inContext("launch", 5, StreamMoves::launch));

  private static final String PTX =
      """
      .version 7.0
      .target sm_70
      .address_size 64
      .visible .entry put(.param .u64 address, .param .u64 value)
      {
        .reg .u64 %r<2>;
        ld.param.u64 %r0, [address];
        ld.param.u64 %r1, [value];
        st.u64 [%r0], %r1;
        ret;
      }
      """;

  private static final Module NO_MODULE = new Module(0, -1);

  private StreamMoves() {}

  static Stream stream(MoveEnvironment env) {
    Stream standard = new Stream(Streams.DEFAULT, true, env.held.currentDevice);
    return env.oneIn(3)
        ? standard
        : env.pickOrMake(env.held.streams, _ -> true, StreamMoves::create).orElse(standard);
  }

  /** Memory whose first word a kernel on this device may touch. */
  static Optional<Place> reachable(MoveEnvironment env, int device) {
    return env.pickOrMake(
        env.held.places,
        place ->
            switch (place.kind()) {
              case ALLOCATED, OPENED, POOLED -> place.device() == device;
              case PINNED, HOST_ALLOCATED -> true;
              case MAPPED ->
                  env.held.access.getOrDefault(place.address(), Set.of()).contains(device);
              default -> false;
            },
        DeviceMemoryMoves::allocate);
  }

  private static Streams streams(MoveEnvironment env) {
    return env.platform.streams();
  }

  private static Module module(MoveEnvironment env) {
    return env.oneIn(20)
        ? NO_MODULE
        : env.pickOrMake(env.held.modules, _ -> true, StreamMoves::load).orElse(NO_MODULE);
  }

  private static void create(MoveEnvironment env) {
    boolean blocking = env.oneIn(2);
    long handle = streams(env).create(blocking);
    env.held.streams.add(new Stream(handle, blocking, env.held.currentDevice));
  }

  private static void destroy(MoveEnvironment env) {
    Stream stream = stream(env);
    env.release(env.held.streams, stream, () -> streams(env).destroy(stream.handle()));
  }

  /** Text that reaches the compiler and fails there takes milliseconds, so it is rare. */
  private static void load(MoveEnvironment env) {
    String text =
        switch (env.below(60)) {
          case 0, 1 -> "";
          case 2, 3 -> "not PTX";
          case 4 -> PTX.replace("7.0", "99.0");
          case 5 -> PTX.substring(0, PTX.indexOf("ret;"));
          default -> PTX;
        };
    env.held.modules.add(new Module(env.platform.kernels().load(text), env.held.currentDevice));
  }

  private static void unload(MoveEnvironment env) {
    Module module = module(env);
    env.release(env.held.modules, module, () -> env.platform.kernels().unload(module.handle()));
  }

  private static void function(MoveEnvironment env) {
    String name = env.pick(List.of(KERNEL, "pu", ""));
    env.platform.kernels().function(module(env).handle(), name);
  }

  private static void launch(MoveEnvironment env) {
    Kernels kernels = env.platform.kernels();
    Module module = module(env);
    long function = module.handle() == 0 ? 0 : kernels.function(module.handle(), KERNEL);
    Stream stream = stream(env);
    Optional<Place> target = reachable(env, module.device());
    env.passIf(target.isEmpty() && function != 0);
    Place place = target.orElse(Place.NOWHERE);
    int blocks = env.oneIn(12) ? env.oneOf(0, -1) : 2;
    int threads = env.oneIn(12) ? env.oneOf(0, 1025) : env.oneOf(1, 1024);
    kernels.launch(function, blocks, threads, stream.handle(), place.address(), 4 + env.below(3));
    streams(env).synchronize(stream.handle());
    env.mailbox.written().add(place.content());
    long[] word = new long[1];
    env.platform.deviceMemory().read(place.address(), MemorySegment.ofArray(word));
    env.say(word[0]);
  }
}
