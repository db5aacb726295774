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

  private static MemoryPools pools(MoveEnvironment env) {
    return env.platform.pools();
  }

  private static long pool(MoveEnvironment env) {
    if (env.oneIn(20)) {
      return 0;
    }
    return env.oneIn(2) || env.held.pools.isEmpty()
        ? pools(env).defaultPool(env.oneIn(8) ? -1 : 0)
        : env.pick(env.held.pools);
  }

  private static void create(MoveEnvironment env) {
    env.held.pools.add(pools(env).create(env.oneIn(8) ? env.oneOf(-1, 9999) : 0));
  }

  private static void destroy(MoveEnvironment env) {
    long pool = pool(env);
    pools(env).destroy(pool);
    env.held.pools.remove(pool);
  }

  private static void allocate(MoveEnvironment env) {
    long stream = StreamMoves.stream(env).handle();
    long bytes = env.oneIn(12) ? env.pick(List.of(0L, 1L << 40)) : env.oneOf(104, 4104);
    long address =
        env.oneIn(2)
            ? pools(env).allocate(bytes, stream)
            : pools(env).allocate(bytes, pool(env), stream);
    env.say(address == 0);
    env.passIf(address == 0);
    env.held.places.add(
        new Place(PlaceKind.POOLED, address, bytes, env.held.newContent(env.process), 0));
    env.platform.streams().synchronize(stream);
  }

  private static void free(MoveEnvironment env) {
    Place place = DeviceMemoryMoves.place(env, PlaceKind.POOLED, PoolMoves::allocate);
    long stream = StreamMoves.stream(env).handle();
    pools(env).free(place.address(), stream);
    env.held.places.remove(place);
    env.platform.streams().synchronize(stream);
  }

  /** Only a pool that goes with the sequence is changed. */
  private static void access(MoveEnvironment env) {
    long pool = pool(env);
    int device = DeviceMoves.anyDevice(env);
    if (pool == 0 || env.held.pools.contains(pool)) {
      env.attempt(() -> pools(env).allowAccess(pool, device));
    }
    env.say(pools(env).access(pool, device));
  }
}
