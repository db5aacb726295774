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
          inContext("is idle", 2, hand -> hand.say(streams(hand).isIdle(stream(hand).handle()))),
          inContext("synchronize", 1, hand -> streams(hand).synchronize(stream(hand).handle())),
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

  static Stream stream(Hand hand) {
    Stream standard = new Stream(Streams.DEFAULT, true, hand.held.currentDevice);
    return hand.oneIn(3)
        ? standard
        : hand.pickOrMake(hand.held.streams, _ -> true, StreamMoves::create).orElse(standard);
  }

  /** Memory whose first word a kernel on this device may touch. */
  static Optional<Place> reachable(Hand hand, int device) {
    return hand.pickOrMake(
        hand.held.places,
        place ->
            switch (place.kind()) {
              case ALLOCATED, OPENED, POOLED -> place.device() == device;
              case PINNED, HOST_ALLOCATED -> true;
              case MAPPED ->
                  hand.held.access.getOrDefault(place.address(), Set.of()).contains(device);
              default -> false;
            },
        DeviceMemoryMoves::allocate);
  }

  private static Streams streams(Hand hand) {
    return hand.platform.streams();
  }

  private static Module module(Hand hand) {
    return hand.oneIn(20)
        ? NO_MODULE
        : hand.pickOrMake(hand.held.modules, _ -> true, StreamMoves::load).orElse(NO_MODULE);
  }

  private static void create(Hand hand) {
    boolean blocking = hand.oneIn(2);
    long handle = streams(hand).create(blocking);
    hand.held.streams.add(new Stream(handle, blocking, hand.held.currentDevice));
  }

  private static void destroy(Hand hand) {
    Stream stream = stream(hand);
    hand.release(hand.held.streams, stream, () -> streams(hand).destroy(stream.handle()));
  }

  /** Text that reaches the compiler and fails there takes milliseconds, so it is rare. */
  private static void load(Hand hand) {
    String text =
        switch (hand.below(60)) {
          case 0, 1 -> "";
          case 2, 3 -> "not PTX";
          case 4 -> PTX.replace("7.0", "99.0");
          case 5 -> PTX.substring(0, PTX.indexOf("ret;"));
          default -> PTX;
        };
    hand.held.modules.add(new Module(hand.platform.kernels().load(text), hand.held.currentDevice));
  }

  private static void unload(Hand hand) {
    Module module = module(hand);
    hand.release(hand.held.modules, module, () -> hand.platform.kernels().unload(module.handle()));
  }

  private static void function(Hand hand) {
    String name = hand.pick(List.of(KERNEL, "pu", ""));
    hand.platform.kernels().function(module(hand).handle(), name);
  }

  private static void launch(Hand hand) {
    Kernels kernels = hand.platform.kernels();
    Module module = module(hand);
    long function = module.handle() == 0 ? 0 : kernels.function(module.handle(), KERNEL);
    Stream stream = stream(hand);
    Optional<Place> target = reachable(hand, module.device());
    hand.passIf(target.isEmpty() && function != 0);
    Place place = target.orElse(Place.NOWHERE);
    int blocks = hand.oneIn(12) ? hand.oneOf(0, -1) : 2;
    int threads = hand.oneIn(12) ? hand.oneOf(0, 1025) : hand.oneOf(1, 1024);
    kernels.launch(function, blocks, threads, stream.handle(), place.address(), 4 + hand.below(3));
    streams(hand).synchronize(stream.handle());
    hand.board.written().add(place.content());
    long[] word = new long[1];
    hand.platform.deviceMemory().read(place.address(), MemorySegment.ofArray(word));
    hand.say(word[0]);
  }
}
