package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.conformance.differential.play.Holdings.Place;
import dev.muster.conformance.differential.play.Holdings.PlaceKind;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Streams;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;

/** Every call on memory, tried on every kind of memory: at its start, inside, and past its end. */
final class DeviceMemoryMoves {
  static final List<Action> OWNING =
      List.of(
          inContext("allocate", 4, DeviceMemoryMoves::allocate),
          inContext("free", 4, DeviceMemoryMoves::free),
          inContext("free bytes", 1, DeviceMemoryMoves::freeBytes),
          inContext("register", 4, DeviceMemoryMoves::register),
          inContext("unregister", 3, DeviceMemoryMoves::unregister),
          inContext("host on device", 2, DeviceMemoryMoves::hostOnDevice));

  static final List<Action> USING =
      List.of(
          inContext("range", 4, DeviceMemoryMoves::range),
          inContext("fill", 3, DeviceMemoryMoves::fill),
          inContext("write", 3, DeviceMemoryMoves::write),
          inContext("read", 6, DeviceMemoryMoves::read));

  /** Pageable memory is mapped with room to spare, so that its end borders on nothing pinned. */
  private static final int PAGEABLE_BYTES = 16 * 1024;

  private DeviceMemoryMoves() {}

  static Place anyPlace(MoveEnvironment env) {
    return env.oneIn(30)
        ? Place.NOWHERE
        : env.pickOrMake(env.held.places, _ -> true, DeviceMemoryMoves::allocate)
            .orElse(Place.NOWHERE);
  }

  /** Mostly a place of the kind that a call is meant for. */
  static Place place(MoveEnvironment env, PlaceKind kind, Consumer<MoveEnvironment> maker) {
    return env.oneIn(5)
        ? anyPlace(env)
        : env.pickOrMake(env.held.places, place -> place.kind() == kind, maker)
            .orElse(Place.NOWHERE);
  }

  static long offset(MoveEnvironment env, Place place) {
    int end = (int) place.bytes();
    return env.oneIn(3) ? env.oneOf(1, 4, end - 8, end - 4, end) : 0;
  }

  /** No size is a multiple of 512, or what lies past its end would be up to the allocator. */
  static void allocate(MoveEnvironment env) {
    long bytes =
        env.oneIn(12) ? env.pick(List.of(0L, 1L << 40)) : env.oneOf(104, 4104, (2 << 20) + 8);
    long address = memory(env).allocate(bytes);
    String content = env.held.newContent(env.process);
    env.held.places.add(
        new Place(PlaceKind.ALLOCATED, address, bytes, content, env.held.currentDevice));
  }

  static void free(MoveEnvironment env) {
    Place place = place(env, PlaceKind.ALLOCATED, DeviceMemoryMoves::allocate);
    List<Mailbox.Offer> offers = env.mailbox.offers();
    env.passIf(env.mailbox.opened().stream().anyMatch(o -> o.content().equals(place.content())));
    memory(env).free(place.address() + (env.oneIn(8) ? 8 : 0));
    if (place.kind() == PlaceKind.POOLED) {
      env.held.places.remove(place);
    } else if (place.kind() == PlaceKind.ALLOCATED) {
      env.held.places.remove(place);
      offers.removeIf(offer -> offer.content().equals(place.content()));
      if (env.oneIn(4)) {
        env.attempt(() -> memory(env).range(place.address()));
        memory(env).free(place.address());
      }
    }
  }

  private static DeviceMemory memory(MoveEnvironment env) {
    return env.platform.deviceMemory();
  }

  private static void freeBytes(MoveEnvironment env) {
    long free = memory(env).freeBytes();
    env.say(0 < free && free < env.platform.driver().totalMemory(env.held.currentDevice));
  }

  static void mapPageable(MoveEnvironment env) {
    long bytes = 2L * PAGEABLE_BYTES;
    long address;
    if (env.oneIn(2)) {
      address = env.platform.memory().mapAnonymous(bytes);
    } else {
      int file = env.platform.storage().createAnonymous("differential");
      env.platform.storage().reserve(file, bytes);
      address = env.platform.memory().mapShared(file, bytes);
      env.platform.descriptors().close(file);
    }
    String content = env.held.newContent(env.process);
    env.mailbox.written().add(content);
    env.held.mappings.add(new Holdings.Mapping(address, bytes, true));
    env.held.places.add(new Place(PlaceKind.PAGEABLE, address, PAGEABLE_BYTES, content, -1));
  }

  static void register(MoveEnvironment env) {
    Place place = place(env, PlaceKind.PAGEABLE, DeviceMemoryMoves::mapPageable);
    boolean pageable = place.kind() == PlaceKind.PAGEABLE;
    long address = place.address() + (pageable ? env.oneOf(0, 0, 64, 4096, 8192) : 0);
    long bytes = env.oneIn(12) ? 0 : pageable ? env.oneOf(16, 4096, 5000) : 8;
    memory(env).registerHost(address, bytes);
    env.held.places.add(
        new Place(PlaceKind.PINNED, address, bytes, place.content(), env.held.currentDevice));
  }

  private static void unregister(MoveEnvironment env) {
    Place place = place(env, PlaceKind.PINNED, DeviceMemoryMoves::register);
    long address = place.address() + (env.oneIn(8) ? 8 : 0);
    memory(env).unregisterHost(address);
    env.held.places.removeIf(p -> p.kind() == PlaceKind.PINNED && p.address() == address);
    if (env.oneIn(4)) {
      memory(env).unregisterHost(address);
    }
  }

  private static void hostOnDevice(MoveEnvironment env) {
    Place place = place(env, PlaceKind.PINNED, DeviceMemoryMoves::register);
    long address = place.address() + offset(env, place);
    env.say(memory(env).hostOnDevice(address) == address);
  }

  private static void range(MoveEnvironment env) {
    Place place = anyPlace(env);
    DeviceMemory.Range range = memory(env).range(place.address() + offset(env, place));
    env.say(range.address() == 0 ? "null" : range.address() - place.address());
    env.say(range.bytes());
  }

  /** Copies with barred host memory are rare: they can crash the driver. */
  private static long copyOffset(MoveEnvironment env, Place place) {
    long offset = offset(env, place);
    env.passIf(CuMemMoves.isBarredHostMemory(env, place.address() + offset) && !env.oneIn(20));
    return offset;
  }

  private static void fill(MoveEnvironment env) {
    Place place = anyPlace(env);
    long offset = copyOffset(env, place);
    int count = env.oneIn(12) ? 0 : 2;
    memory(env).fill(place.address() + offset, 1 + env.below(3), count);
    settle(env, place, offset == 0 && count > 0);
  }

  private static void write(MoveEnvironment env) {
    Place place = anyPlace(env);
    long offset = copyOffset(env, place);
    long[] words = env.oneIn(12) ? new long[0] : new long[] {1 + env.below(3)};
    memory(env).write(place.address() + offset, MemorySegment.ofArray(words));
    settle(env, place, offset == 0 && words.length > 0);
  }

  /** No work outlasts its move, so that what a later move sees does not depend on timing. */
  private static void settle(MoveEnvironment env, Place place, boolean firstWordWritten) {
    env.platform.streams().synchronize(Streams.DEFAULT);
    if (firstWordWritten && place.kind() != PlaceKind.RESERVED) {
      env.mailbox.written().add(place.content());
    }
  }

  private static void read(MoveEnvironment env) {
    Place place = anyPlace(env);
    long offset = copyOffset(env, place);
    long[] words = new long[env.oneIn(12) ? 0 : 1];
    memory(env).read(place.address() + offset, MemorySegment.ofArray(words));
    if (offset == 0 && words.length > 0 && env.mailbox.written().contains(place.content())) {
      env.say(Long.toHexString(words[0]));
    }
  }
}
