package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.conformance.differential.play.Holdings.Place;
import dev.muster.conformance.differential.play.Holdings.PlaceKind;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;

/** Pointer attributes, pinned allocations, and copies on streams. No work outlasts its move. */
final class CopyMoves {
  static final List<Action> QUERIES =
      Action.since(
          3,
          inContext("attributes", 3, CopyMoves::attributes),
          inContext("device pointer", 2, CopyMoves::devicePointer));

  static final List<Action> PINNING =
      Action.since(
          3,
          inContext("allocate host", 2, CopyMoves::allocateHost),
          inContext("free host", 2, CopyMoves::freeHost));

  static final List<Action> COPIES =
      Action.since(
          3,
          inContext("copy", 5, CopyMoves::copy),
          inContext("fill on a stream", 2, CopyMoves::fill),
          inContext("transfer on a stream", 2, CopyMoves::transfer));

  private CopyMoves() {}

  private static DeviceMemory memory(MoveEnvironment env) {
    return env.platform.deviceMemory();
  }

  private static long inside(MoveEnvironment env, Place place) {
    return place.address() + (place.address() == 0 ? 0 : env.oneOf(0, 0, 4));
  }

  private static void attributes(MoveEnvironment env) {
    Place place = DeviceMemoryMoves.anyPlace(env);
    DeviceMemory.Attributes found = memory(env).attributes(inside(env, place));
    env.say(found.kind());
    env.say(found.device());
    env.say(found.range().address() == 0 ? "null" : found.range().address() - place.address());
    env.say(found.range().bytes());
    env.say(found.bufferId() != 0);
    env.say(found.ipcCapable());
    env.say(found.pool() != 0);
    env.say(found.bufferId() == memory(env).attributes(place.address()).bufferId());
  }

  private static void devicePointer(MoveEnvironment env) {
    long address = inside(env, DeviceMemoryMoves.anyPlace(env));
    env.say(memory(env).devicePointer(address) == address);
  }

  private static void allocateHost(MoveEnvironment env) {
    long bytes = env.oneIn(12) ? 0 : env.oneOf(104, 4104);
    long address = memory(env).allocateHost(bytes);
    env.say(address == 0);
    env.passIf(address == 0);
    String content = env.held.newContent(env.process);
    env.held.places.add(
        new Place(PlaceKind.HOST_ALLOCATED, address, bytes, content, env.held.currentDevice));
  }

  private static void freeHost(MoveEnvironment env) {
    Place place = DeviceMemoryMoves.place(env, PlaceKind.HOST_ALLOCATED, CopyMoves::allocateHost);
    memory(env).freeHost(place.address() + (place.address() != 0 && env.oneIn(8) ? 8 : 0));
    if (place.kind() == PlaceKind.HOST_ALLOCATED) {
      env.held.places.remove(place);
      if (env.oneIn(4)) {
        memory(env).freeHost(place.address());
      }
    }
  }

  /** The driver takes an address that it does not know for pageable memory, and would crash. */
  private static Place copyable(MoveEnvironment env) {
    if (env.oneIn(6)) {
      return env.pickOrMake(
              env.held.places,
              place -> place.kind() == PlaceKind.PAGEABLE,
              DeviceMemoryMoves::mapPageable)
          .orElseThrow();
    }
    Optional<Place> place = StreamMoves.reachable(env, Math.max(0, env.held.currentDevice));
    env.passIf(place.isEmpty());
    return place.orElseThrow();
  }

  private static void copy(MoveEnvironment env) {
    Place to = copyable(env);
    Place from = copyable(env);
    long stream = StreamMoves.stream(env).handle();
    boolean overruns = from.kind() == PlaceKind.ALLOCATED && from.bytes() == 104 && env.oneIn(6);
    long source = from.address() + (overruns ? 100 : 0);
    long bytes = env.oneIn(12) ? 0 : 8;
    env.passIf(to.content().equals(from.content()));
    if (!env.mailbox.written().contains(from.content())) {
      memory(env).fill(from.address(), 9, 2);
      env.mailbox.written().add(from.content());
      env.platform.streams().synchronize(Streams.DEFAULT);
    }
    switch (env.below(5)) {
      case 0 -> {
        memory(env).copy(to.address(), source, bytes);
        stream = Streams.DEFAULT;
      }
      case 1 -> {
        env.passIf(to.kind() != PlaceKind.ALLOCATED || from.kind() != PlaceKind.ALLOCATED);
        long target = env.oneIn(10) ? 0 : DeviceMoves.context(env, to.device());
        memory(env)
            .copyPeerAsync(
                to.address(),
                target,
                source,
                DeviceMoves.context(env, from.device()),
                bytes,
                stream);
      }
      default -> memory(env).copyAsync(to.address(), source, bytes, stream);
    }
    if (bytes > 0) {
      env.mailbox.written().add(to.content());
    }
    env.platform.streams().synchronize(stream);
    if (to.kind() == PlaceKind.HOST_ALLOCATED && env.mailbox.written().contains(to.content())) {
      env.say(env.platform.words().load(to.address()));
    }
  }

  private static void fill(MoveEnvironment env) {
    Place place = env.oneIn(20) ? Place.NOWHERE : copyable(env);
    long stream = StreamMoves.stream(env).handle();
    long offset = env.oneIn(8) ? 1 : 0;
    int count = env.oneIn(12) ? 0 : 2;
    memory(env).fillAsync(place.address() + offset, 1 + env.below(3), count, stream);
    if (count > 0) {
      env.mailbox.written().add(place.content());
    }
    env.platform.streams().synchronize(stream);
  }

  private static void transfer(MoveEnvironment env) {
    Place place = env.oneIn(20) ? Place.NOWHERE : copyable(env);
    long stream = StreamMoves.stream(env).handle();
    long[] word = {1 + env.below(3)};
    if (env.attempt(
        () -> memory(env).writeAsync(place.address(), MemorySegment.ofArray(word), stream))) {
      env.mailbox.written().add(place.content());
    }
    word[0] = 0;
    memory(env).read(place.address(), MemorySegment.ofArray(word), stream);
    env.say(word[0]);
  }
}
