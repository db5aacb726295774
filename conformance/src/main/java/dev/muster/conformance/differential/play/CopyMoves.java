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

  private static DeviceMemory memory(Hand hand) {
    return hand.platform.deviceMemory();
  }

  private static long inside(Hand hand, Place place) {
    return place.address() + (place.address() == 0 ? 0 : hand.oneOf(0, 0, 4));
  }

  private static void attributes(Hand hand) {
    Place place = DeviceMemoryMoves.anyPlace(hand);
    DeviceMemory.Attributes found = memory(hand).attributes(inside(hand, place));
    hand.say(found.kind());
    hand.say(found.device());
    hand.say(found.range().address() == 0 ? "null" : found.range().address() - place.address());
    hand.say(found.range().bytes());
    hand.say(found.bufferId() != 0);
    hand.say(found.ipcCapable());
    hand.say(found.pool() != 0);
    hand.say(found.bufferId() == memory(hand).attributes(place.address()).bufferId());
  }

  private static void devicePointer(Hand hand) {
    long address = inside(hand, DeviceMemoryMoves.anyPlace(hand));
    hand.say(memory(hand).devicePointer(address) == address);
  }

  private static void allocateHost(Hand hand) {
    long bytes = hand.oneIn(12) ? 0 : hand.oneOf(104, 4104);
    long address = memory(hand).allocateHost(bytes);
    hand.say(address == 0);
    hand.passIf(address == 0);
    String content = hand.held.newContent(hand.process);
    hand.held.places.add(
        new Place(PlaceKind.HOST_ALLOCATED, address, bytes, content, hand.held.currentDevice));
  }

  private static void freeHost(Hand hand) {
    Place place = DeviceMemoryMoves.place(hand, PlaceKind.HOST_ALLOCATED, CopyMoves::allocateHost);
    memory(hand).freeHost(place.address() + (place.address() != 0 && hand.oneIn(8) ? 8 : 0));
    if (place.kind() == PlaceKind.HOST_ALLOCATED) {
      hand.held.places.remove(place);
      if (hand.oneIn(4)) {
        memory(hand).freeHost(place.address());
      }
    }
  }

  /** The driver takes an address that it does not know for pageable memory, and would crash. */
  private static Place copyable(Hand hand) {
    if (hand.oneIn(6)) {
      return hand.pickOrMake(
              hand.held.places,
              place -> place.kind() == PlaceKind.PAGEABLE,
              DeviceMemoryMoves::mapPageable)
          .orElseThrow();
    }
    Optional<Place> place = StreamMoves.reachable(hand, Math.max(0, hand.held.currentDevice));
    hand.passIf(place.isEmpty());
    return place.orElseThrow();
  }

  private static void copy(Hand hand) {
    Place to = copyable(hand);
    Place from = copyable(hand);
    long stream = StreamMoves.stream(hand).handle();
    boolean overruns = from.kind() == PlaceKind.ALLOCATED && from.bytes() == 104 && hand.oneIn(6);
    long source = from.address() + (overruns ? 100 : 0);
    long bytes = hand.oneIn(12) ? 0 : 8;
    hand.passIf(to.content().equals(from.content()));
    if (!hand.board.written().contains(from.content())) {
      memory(hand).fill(from.address(), 9, 2);
      hand.board.written().add(from.content());
      hand.platform.streams().synchronize(Streams.DEFAULT);
    }
    switch (hand.below(5)) {
      case 0 -> {
        memory(hand).copy(to.address(), source, bytes);
        stream = Streams.DEFAULT;
      }
      case 1 -> {
        hand.passIf(to.kind() != PlaceKind.ALLOCATED || from.kind() != PlaceKind.ALLOCATED);
        long target = hand.oneIn(10) ? 0 : DeviceMoves.context(hand, to.device());
        memory(hand)
            .copyPeerAsync(
                to.address(),
                target,
                source,
                DeviceMoves.context(hand, from.device()),
                bytes,
                stream);
      }
      default -> memory(hand).copyAsync(to.address(), source, bytes, stream);
    }
    if (bytes > 0) {
      hand.board.written().add(to.content());
    }
    hand.platform.streams().synchronize(stream);
    if (to.kind() == PlaceKind.HOST_ALLOCATED && hand.board.written().contains(to.content())) {
      hand.say(hand.platform.words().load(to.address()));
    }
  }

  private static void fill(Hand hand) {
    Place place = hand.oneIn(20) ? Place.NOWHERE : copyable(hand);
    long stream = StreamMoves.stream(hand).handle();
    long offset = hand.oneIn(8) ? 1 : 0;
    int count = hand.oneIn(12) ? 0 : 2;
    memory(hand).fillAsync(place.address() + offset, 1 + hand.below(3), count, stream);
    if (count > 0) {
      hand.board.written().add(place.content());
    }
    hand.platform.streams().synchronize(stream);
  }

  private static void transfer(Hand hand) {
    Place place = hand.oneIn(20) ? Place.NOWHERE : copyable(hand);
    long stream = StreamMoves.stream(hand).handle();
    long[] word = {1 + hand.below(3)};
    if (hand.attempt(
        () -> memory(hand).writeAsync(place.address(), MemorySegment.ofArray(word), stream))) {
      hand.board.written().add(place.content());
    }
    word[0] = 0;
    memory(hand).read(place.address(), MemorySegment.ofArray(word), stream);
    hand.say(word[0]);
  }
}
