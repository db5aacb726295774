package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.conformance.differential.play.Holdings.CuMemHandle;
import dev.muster.conformance.differential.play.Holdings.Descriptor;
import dev.muster.conformance.differential.play.Holdings.FileKind;
import dev.muster.conformance.differential.play.Holdings.Place;
import dev.muster.conformance.differential.play.Holdings.PlaceKind;
import dev.muster.platform.CuMem;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Virtual memory management. A released handle is never used again: that crashes the driver. */
final class CuMemMoves {
  static final List<Action> ALL =
      List.of(
          inContext("granularity", 1, env -> env.say(cuMem(env).granularity(location(env)))),
          inContext("create", 2, CuMemMoves::create),
          inContext("release handle", 2, CuMemMoves::release),
          inContext("export", 2, CuMemMoves::export),
          inContext("import", 3, CuMemMoves::importDescriptor),
          inContext("reserve range", 1, CuMemMoves::reserve),
          inContext("unreserve", 2, CuMemMoves::unreserve),
          inContext("map", 6, CuMemMoves::map),
          inContext("unmap", 3, CuMemMoves::unmap),
          inContext("allow access", 4, CuMemMoves::allowAccess),
          new Action("close exported", 1, DescriptorMoves::close),
          new Action("get access", 2, 3, CuMemMoves::access));

  private static final long GRANULE = 2 << 20;

  /** The size of every reserved range. No move reaches past its end, into a neighbour. */
  private static final long RANGE = 4 * GRANULE;

  private static final String ON_HOST = "h";
  private static final CuMemHandle NO_HANDLE = new CuMemHandle(0, "", GRANULE);

  private CuMemMoves() {}

  /** Unmaps whatever a move could have mapped in a reserved range, and gives the range back. */
  static void releaseRange(MoveEnvironment env, Place range) {
    for (long offset : List.of(0L, GRANULE)) {
      for (long bytes : List.of(GRANULE, 2 * GRANULE)) {
        try {
          cuMem(env).unmap(range.address() + offset, bytes);
        } catch (PlatformException _) {
          // No such mapping. One that is left over fails the call below.
        }
      }
    }
    cuMem(env).unreserve(range.address(), RANGE);
  }

  /** Whether some of a word lies in cuMem host memory to which no device has access. */
  static boolean isBarredHostMemory(MoveEnvironment env, long word) {
    return env.held.places.stream()
        .filter(place -> place.kind() == PlaceKind.MAPPED && place.content().endsWith(ON_HOST))
        .filter(place -> word + 8 > place.address() && word < place.address() + place.bytes())
        .anyMatch(place -> env.held.access.getOrDefault(place.address(), Set.of()).isEmpty());
  }

  private static CuMem cuMem(MoveEnvironment env) {
    return env.platform.cuMem();
  }

  private static CuMem.Location location(MoveEnvironment env) {
    return env.oneIn(4)
        ? new CuMem.OnHost(env.oneIn(8) ? env.oneOf(-1, 999) : 0)
        : new CuMem.OnDevice(DeviceMoves.anyDevice(env));
  }

  private static CuMemHandle handle(MoveEnvironment env) {
    return env.oneIn(25)
        ? NO_HANDLE
        : env.pickOrMake(env.held.handles, _ -> true, CuMemMoves::create).orElse(NO_HANDLE);
  }

  private static Place reserved(MoveEnvironment env) {
    return env.pickOrMake(env.held.places, p -> p.kind() == PlaceKind.RESERVED, CuMemMoves::reserve)
        .orElse(Place.NOWHERE);
  }

  /** Mostly a whole mapping; else part of one, several, a gap, or memory of another kind. */
  private static Place span(MoveEnvironment env) {
    if (env.oneIn(20)) {
      return DeviceMemoryMoves.anyPlace(env);
    } else if (env.oneIn(4)) {
      long address = reserved(env).address() + GRANULE * env.below(2);
      return new Place(PlaceKind.RESERVED, address, GRANULE * env.oneOf(0, 1, 1, 2, 2, 3), "", -1);
    }
    return env.pickOrMake(env.held.places, p -> p.kind() == PlaceKind.MAPPED, CuMemMoves::map)
        .orElse(Place.NOWHERE);
  }

  private static void create(MoveEnvironment env) {
    CuMem.Location location = location(env);
    long bytes = GRANULE * env.oneOf(1, 1, 1, 2);
    if (env.oneIn(12)) {
      // Far too much is asked only of a device: a host would try to provide it.
      bytes = location instanceof CuMem.OnDevice && env.oneIn(3) ? 1L << 40 : env.oneOf(0, 4096);
    }
    long handle = cuMem(env).create(bytes, location);
    String content =
        env.held.newContent(env.process) + (location instanceof CuMem.OnHost ? ON_HOST : "");
    env.held.handles.add(new CuMemHandle(handle, content, bytes));
  }

  private static void release(MoveEnvironment env) {
    CuMemHandle handle = handle(env);
    cuMem(env).release(handle.handle());
    env.held.handles.remove(handle);
  }

  private static void export(MoveEnvironment env) {
    CuMemHandle handle = handle(env);
    int number = cuMem(env).exportDescriptor(handle.handle());
    Descriptor descriptor =
        new Descriptor(number, FileKind.CUMEM, handle.content(), handle.bytes());
    env.held.descriptors.add(descriptor);
    DescriptorMoves.handOver(env, descriptor);
  }

  private static void importDescriptor(MoveEnvironment env) {
    if (env.held.wire != Sockets.NONE) {
      DescriptorMoves.takeOver(env);
    }
    if (env.oneIn(20)) {
      int file = env.held.add(env.platform.storage().createAnonymous("d"), FileKind.FILE);
      cuMem(env).importDescriptor(env.oneOf(file, -1, DescriptorMoves.NOT_OPEN.number()));
      return;
    }
    Descriptor descriptor =
        env.pick(env.held.descriptors.stream().filter(d -> d.kind() == FileKind.CUMEM).toList());
    long handle = cuMem(env).importDescriptor(descriptor.number());
    env.held.handles.add(new CuMemHandle(handle, descriptor.content(), descriptor.bytes()));
  }

  private static void reserve(MoveEnvironment env) {
    long bytes = env.oneIn(12) ? env.pick(List.of(0L, 4096L, 1L << 60)) : RANGE;
    long address = cuMem(env).reserve(bytes);
    env.say(address % GRANULE);
    env.held.places.add(new Place(PlaceKind.RESERVED, address, RANGE - GRANULE, "", -1));
  }

  private static void unreserve(MoveEnvironment env) {
    Place range = reserved(env);
    long offset = env.oneIn(10) ? GRANULE : 0;
    cuMem(env).unreserve(range.address() + offset, env.oneIn(10) ? GRANULE : RANGE - offset);
    env.held.places.remove(range);
    if (env.oneIn(4)) {
      cuMem(env).unreserve(range.address(), RANGE);
    }
  }

  private static void map(MoveEnvironment env) {
    CuMemHandle handle = handle(env);
    long address = env.oneIn(30) ? 0 : reserved(env).address() + GRANULE * env.below(2);
    long bytes = env.oneIn(10) ? env.oneOf(0, 4096, 2 << 20, 4 << 20) : handle.bytes();
    long start = address + (env.oneIn(30) ? 4096 : 0);
    cuMem(env).map(start, bytes, handle.handle());
    env.held.places.add(new Place(PlaceKind.MAPPED, start, bytes, handle.content(), -1));
    env.held.access.put(start, new TreeSet<>());
    if (!env.oneIn(3)) {
      allow(env, start, bytes, new CuMem.OnDevice(Math.max(0, env.held.currentDevice)));
    }
  }

  private static void unmap(MoveEnvironment env) {
    Place span = span(env);
    cuMem(env).unmap(span.address(), span.bytes());
    env.held.places.removeAll(mappingsIn(env, span.address(), span.bytes()));
  }

  private static void allowAccess(MoveEnvironment env) {
    Place span = span(env);
    allow(env, span.address(), span.bytes(), location(env));
  }

  private static void access(MoveEnvironment env) {
    Place span = span(env);
    env.say(cuMem(env).access(span.address() + env.oneOf(0, 0, 64), location(env)));
  }

  private static void allow(MoveEnvironment env, long address, long bytes, CuMem.Location user) {
    cuMem(env).allowAccess(address, bytes, user);
    if (user instanceof CuMem.OnDevice(int device)) {
      for (Place mapping : mappingsIn(env, address, bytes)) {
        env.held.access.computeIfAbsent(mapping.address(), _ -> new TreeSet<>()).add(device);
      }
    }
  }

  private static List<Place> mappingsIn(MoveEnvironment env, long address, long bytes) {
    return env.held.places.stream()
        .filter(place -> place.kind() == PlaceKind.MAPPED && place.isWithin(address, bytes))
        .toList();
  }
}
