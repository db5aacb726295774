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

  static Place anyPlace(Hand hand) {
    return hand.oneIn(30)
        ? Place.NOWHERE
        : hand.pickOrMake(hand.held.places, _ -> true, DeviceMemoryMoves::allocate)
            .orElse(Place.NOWHERE);
  }

  /** Mostly a place of the kind that a call is meant for. */
  static Place place(Hand hand, PlaceKind kind, Consumer<Hand> maker) {
    return hand.oneIn(5)
        ? anyPlace(hand)
        : hand.pickOrMake(hand.held.places, place -> place.kind() == kind, maker)
            .orElse(Place.NOWHERE);
  }

  static long offset(Hand hand, Place place) {
    int end = (int) place.bytes();
    return hand.oneIn(3) ? hand.oneOf(1, 4, end - 8, end - 4, end) : 0;
  }

  /** No size is a multiple of 512, or what lies past its end would be up to the allocator. */
  static void allocate(Hand hand) {
    long bytes =
        hand.oneIn(12) ? hand.pick(List.of(0L, 1L << 40)) : hand.oneOf(104, 4104, (2 << 20) + 8);
    long address = memory(hand).allocate(bytes);
    String content = hand.held.newContent(hand.process);
    hand.held.places.add(
        new Place(PlaceKind.ALLOCATED, address, bytes, content, hand.held.currentDevice));
  }

  static void free(Hand hand) {
    Place place = place(hand, PlaceKind.ALLOCATED, DeviceMemoryMoves::allocate);
    List<Board.Offer> offers = hand.board.offers();
    hand.passIf(hand.board.opened().stream().anyMatch(o -> o.content().equals(place.content())));
    memory(hand).free(place.address() + (hand.oneIn(8) ? 8 : 0));
    if (place.kind() == PlaceKind.POOLED) {
      hand.held.places.remove(place);
    } else if (place.kind() == PlaceKind.ALLOCATED) {
      hand.held.places.remove(place);
      offers.removeIf(offer -> offer.content().equals(place.content()));
      if (hand.oneIn(4)) {
        hand.attempt(() -> memory(hand).range(place.address()));
        memory(hand).free(place.address());
      }
    }
  }

  private static DeviceMemory memory(Hand hand) {
    return hand.platform.deviceMemory();
  }

  private static void freeBytes(Hand hand) {
    long free = memory(hand).freeBytes();
    hand.say(0 < free && free < hand.platform.driver().totalMemory(hand.held.currentDevice));
  }

  static void mapPageable(Hand hand) {
    long bytes = 2L * PAGEABLE_BYTES;
    long address;
    if (hand.oneIn(2)) {
      address = hand.platform.memory().mapAnonymous(bytes);
    } else {
      int file = hand.platform.storage().createAnonymous("differential");
      hand.platform.storage().reserve(file, bytes);
      address = hand.platform.memory().mapShared(file, bytes);
      hand.platform.descriptors().close(file);
    }
    String content = hand.held.newContent(hand.process);
    hand.board.written().add(content);
    hand.held.mappings.add(new Holdings.Mapping(address, bytes, true));
    hand.held.places.add(new Place(PlaceKind.PAGEABLE, address, PAGEABLE_BYTES, content, -1));
  }

  static void register(Hand hand) {
    Place place = place(hand, PlaceKind.PAGEABLE, DeviceMemoryMoves::mapPageable);
    boolean pageable = place.kind() == PlaceKind.PAGEABLE;
    long address = place.address() + (pageable ? hand.oneOf(0, 0, 64, 4096, 8192) : 0);
    long bytes = hand.oneIn(12) ? 0 : pageable ? hand.oneOf(16, 4096, 5000) : 8;
    memory(hand).registerHost(address, bytes);
    hand.held.places.add(
        new Place(PlaceKind.PINNED, address, bytes, place.content(), hand.held.currentDevice));
  }

  private static void unregister(Hand hand) {
    Place place = place(hand, PlaceKind.PINNED, DeviceMemoryMoves::register);
    long address = place.address() + (hand.oneIn(8) ? 8 : 0);
    memory(hand).unregisterHost(address);
    hand.held.places.removeIf(p -> p.kind() == PlaceKind.PINNED && p.address() == address);
    if (hand.oneIn(4)) {
      memory(hand).unregisterHost(address);
    }
  }

  private static void hostOnDevice(Hand hand) {
    Place place = place(hand, PlaceKind.PINNED, DeviceMemoryMoves::register);
    long address = place.address() + offset(hand, place);
    hand.say(memory(hand).hostOnDevice(address) == address);
  }

  private static void range(Hand hand) {
    Place place = anyPlace(hand);
    DeviceMemory.Range range = memory(hand).range(place.address() + offset(hand, place));
    hand.say(range.address() == 0 ? "null" : range.address() - place.address());
    hand.say(range.bytes());
  }

  /** Copies with barred host memory are rare: they can crash the driver. */
  private static long copyOffset(Hand hand, Place place) {
    long offset = offset(hand, place);
    hand.passIf(CuMemMoves.isBarredHostMemory(hand, place.address() + offset) && !hand.oneIn(20));
    return offset;
  }

  private static void fill(Hand hand) {
    Place place = anyPlace(hand);
    long offset = copyOffset(hand, place);
    int count = hand.oneIn(12) ? 0 : 2;
    memory(hand).fill(place.address() + offset, 1 + hand.below(3), count);
    settle(hand, place, offset == 0 && count > 0);
  }

  private static void write(Hand hand) {
    Place place = anyPlace(hand);
    long offset = copyOffset(hand, place);
    long[] words = hand.oneIn(12) ? new long[0] : new long[] {1 + hand.below(3)};
    memory(hand).write(place.address() + offset, MemorySegment.ofArray(words));
    settle(hand, place, offset == 0 && words.length > 0);
  }

  /** No work outlasts its move, so that what a later move sees does not depend on timing. */
  private static void settle(Hand hand, Place place, boolean firstWordWritten) {
    hand.platform.streams().synchronize(Streams.DEFAULT);
    if (firstWordWritten && place.kind() != PlaceKind.RESERVED) {
      hand.board.written().add(place.content());
    }
  }

  private static void read(Hand hand) {
    Place place = anyPlace(hand);
    long offset = copyOffset(hand, place);
    long[] words = new long[hand.oneIn(12) ? 0 : 1];
    memory(hand).read(place.address() + offset, MemorySegment.ofArray(words));
    if (offset == 0 && words.length > 0 && hand.board.written().contains(place.content())) {
      hand.say(Long.toHexString(words[0]));
    }
  }
}
