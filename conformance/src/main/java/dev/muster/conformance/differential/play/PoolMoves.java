package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.conformance.differential.play.Holdings.Place;
import dev.muster.conformance.differential.play.Holdings.PlaceKind;
import dev.muster.platform.MemoryPools;
import java.util.List;

/** Memory pools. Freed memory is never used again: the driver leaves that undefined. */
final class PoolMoves {
  static final List<Action> ALL =
      Action.since(
          3,
          inContext("create pool", 1, PoolMoves::create),
          inContext("destroy pool", 1, PoolMoves::destroy),
          inContext("allocate in order", 4, PoolMoves::allocate),
          inContext("free in order", 3, PoolMoves::free),
          inContext("pool access", 2, PoolMoves::access));

  private PoolMoves() {}

  private static MemoryPools pools(Hand hand) {
    return hand.platform.pools();
  }

  private static long pool(Hand hand) {
    if (hand.oneIn(20)) {
      return 0;
    }
    return hand.oneIn(2) || hand.held.pools.isEmpty()
        ? pools(hand).defaultPool(hand.oneIn(8) ? -1 : 0)
        : hand.pick(hand.held.pools);
  }

  private static void create(Hand hand) {
    hand.held.pools.add(pools(hand).create(hand.oneIn(8) ? hand.oneOf(-1, 9999) : 0));
  }

  private static void destroy(Hand hand) {
    long pool = pool(hand);
    pools(hand).destroy(pool);
    hand.held.pools.remove(pool);
  }

  private static void allocate(Hand hand) {
    long stream = StreamMoves.stream(hand).handle();
    long bytes = hand.oneIn(12) ? hand.pick(List.of(0L, 1L << 40)) : hand.oneOf(104, 4104);
    long address =
        hand.oneIn(2)
            ? pools(hand).allocate(bytes, stream)
            : pools(hand).allocate(bytes, pool(hand), stream);
    hand.say(address == 0);
    hand.passIf(address == 0);
    hand.held.places.add(
        new Place(PlaceKind.POOLED, address, bytes, hand.held.newContent(hand.process), 0));
    hand.platform.streams().synchronize(stream);
  }

  private static void free(Hand hand) {
    Place place = DeviceMemoryMoves.place(hand, PlaceKind.POOLED, PoolMoves::allocate);
    long stream = StreamMoves.stream(hand).handle();
    pools(hand).free(place.address(), stream);
    hand.held.places.remove(place);
    hand.platform.streams().synchronize(stream);
  }

  /** Only a pool that goes with the sequence is changed. */
  private static void access(Hand hand) {
    long pool = pool(hand);
    int device = DeviceMoves.anyDevice(hand);
    if (pool == 0 || hand.held.pools.contains(pool)) {
      hand.attempt(() -> pools(hand).allowAccess(pool, device));
    }
    hand.say(pools(hand).access(pool, device));
  }
}
