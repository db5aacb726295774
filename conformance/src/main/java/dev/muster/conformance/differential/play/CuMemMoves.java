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
          inContext("granularity", 1, hand -> hand.say(cuMem(hand).granularity(location(hand)))),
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
  static void releaseRange(Hand hand, Place range) {
    for (long offset : List.of(0L, GRANULE)) {
      for (long bytes : List.of(GRANULE, 2 * GRANULE)) {
        try {
          cuMem(hand).unmap(range.address() + offset, bytes);
        } catch (PlatformException _) {
          // No such mapping. One that is left over fails the call below.
        }
      }
    }
    cuMem(hand).unreserve(range.address(), RANGE);
  }

  /** Whether some of a word lies in cuMem host memory to which no device has access. */
  static boolean isBarredHostMemory(Hand hand, long word) {
    return hand.held.places.stream()
        .filter(place -> place.kind() == PlaceKind.MAPPED && place.content().endsWith(ON_HOST))
        .filter(place -> word + 8 > place.address() && word < place.address() + place.bytes())
        .anyMatch(place -> hand.held.access.getOrDefault(place.address(), Set.of()).isEmpty());
  }

  private static CuMem cuMem(Hand hand) {
    return hand.platform.cuMem();
  }

  private static CuMem.Location location(Hand hand) {
    return hand.oneIn(4)
        ? new CuMem.OnHost(hand.oneIn(8) ? hand.oneOf(-1, 999) : 0)
        : new CuMem.OnDevice(DeviceMoves.anyDevice(hand));
  }

  private static CuMemHandle handle(Hand hand) {
    return hand.oneIn(25)
        ? NO_HANDLE
        : hand.pickOrMake(hand.held.handles, _ -> true, CuMemMoves::create).orElse(NO_HANDLE);
  }

  private static Place reserved(Hand hand) {
    return hand.pickOrMake(
            hand.held.places, p -> p.kind() == PlaceKind.RESERVED, CuMemMoves::reserve)
        .orElse(Place.NOWHERE);
  }

  /** Mostly a whole mapping; else part of one, several, a gap, or memory of another kind. */
  private static Place span(Hand hand) {
    if (hand.oneIn(20)) {
      return DeviceMemoryMoves.anyPlace(hand);
    } else if (hand.oneIn(4)) {
      long address = reserved(hand).address() + GRANULE * hand.below(2);
      return new Place(PlaceKind.RESERVED, address, GRANULE * hand.oneOf(0, 1, 1, 2, 2, 3), "", -1);
    }
    return hand.pickOrMake(hand.held.places, p -> p.kind() == PlaceKind.MAPPED, CuMemMoves::map)
        .orElse(Place.NOWHERE);
  }

  private static void create(Hand hand) {
    CuMem.Location location = location(hand);
    long bytes = GRANULE * hand.oneOf(1, 1, 1, 2);
    if (hand.oneIn(12)) {
      // Far too much is asked only of a device: a host would try to provide it.
      bytes = location instanceof CuMem.OnDevice && hand.oneIn(3) ? 1L << 40 : hand.oneOf(0, 4096);
    }
    long handle = cuMem(hand).create(bytes, location);
    String content =
        hand.held.newContent(hand.process) + (location instanceof CuMem.OnHost ? ON_HOST : "");
    hand.held.handles.add(new CuMemHandle(handle, content, bytes));
  }

  private static void release(Hand hand) {
    CuMemHandle handle = handle(hand);
    cuMem(hand).release(handle.handle());
    hand.held.handles.remove(handle);
  }

  private static void export(Hand hand) {
    CuMemHandle handle = handle(hand);
    int number = cuMem(hand).exportDescriptor(handle.handle());
    Descriptor descriptor =
        new Descriptor(number, FileKind.CUMEM, handle.content(), handle.bytes());
    hand.held.descriptors.add(descriptor);
    DescriptorMoves.handOver(hand, descriptor);
  }

  private static void importDescriptor(Hand hand) {
    if (hand.held.wire != Sockets.NONE) {
      DescriptorMoves.takeOver(hand);
    }
    if (hand.oneIn(20)) {
      int file = hand.held.add(hand.platform.storage().createAnonymous("d"), FileKind.FILE);
      cuMem(hand).importDescriptor(hand.oneOf(file, -1, DescriptorMoves.NOT_OPEN.number()));
      return;
    }
    Descriptor descriptor =
        hand.pick(hand.held.descriptors.stream().filter(d -> d.kind() == FileKind.CUMEM).toList());
    long handle = cuMem(hand).importDescriptor(descriptor.number());
    hand.held.handles.add(new CuMemHandle(handle, descriptor.content(), descriptor.bytes()));
  }

  private static void reserve(Hand hand) {
    long bytes = hand.oneIn(12) ? hand.pick(List.of(0L, 4096L, 1L << 60)) : RANGE;
    long address = cuMem(hand).reserve(bytes);
    hand.say(address % GRANULE);
    hand.held.places.add(new Place(PlaceKind.RESERVED, address, RANGE - GRANULE, "", -1));
  }

  private static void unreserve(Hand hand) {
    Place range = reserved(hand);
    long offset = hand.oneIn(10) ? GRANULE : 0;
    cuMem(hand).unreserve(range.address() + offset, hand.oneIn(10) ? GRANULE : RANGE - offset);
    hand.held.places.remove(range);
    if (hand.oneIn(4)) {
      cuMem(hand).unreserve(range.address(), RANGE);
    }
  }

  private static void map(Hand hand) {
    CuMemHandle handle = handle(hand);
    long address = hand.oneIn(30) ? 0 : reserved(hand).address() + GRANULE * hand.below(2);
    long bytes = hand.oneIn(10) ? hand.oneOf(0, 4096, 2 << 20, 4 << 20) : handle.bytes();
    long start = address + (hand.oneIn(30) ? 4096 : 0);
    cuMem(hand).map(start, bytes, handle.handle());
    hand.held.places.add(new Place(PlaceKind.MAPPED, start, bytes, handle.content(), -1));
    hand.held.access.put(start, new TreeSet<>());
    if (!hand.oneIn(3)) {
      allow(hand, start, bytes, new CuMem.OnDevice(Math.max(0, hand.held.currentDevice)));
    }
  }

  private static void unmap(Hand hand) {
    Place span = span(hand);
    cuMem(hand).unmap(span.address(), span.bytes());
    hand.held.places.removeAll(mappingsIn(hand, span.address(), span.bytes()));
  }

  private static void allowAccess(Hand hand) {
    Place span = span(hand);
    allow(hand, span.address(), span.bytes(), location(hand));
  }

  private static void access(Hand hand) {
    Place span = span(hand);
    hand.say(cuMem(hand).access(span.address() + hand.oneOf(0, 0, 64), location(hand)));
  }

  private static void allow(Hand hand, long address, long bytes, CuMem.Location user) {
    cuMem(hand).allowAccess(address, bytes, user);
    if (user instanceof CuMem.OnDevice(int device)) {
      for (Place mapping : mappingsIn(hand, address, bytes)) {
        hand.held.access.computeIfAbsent(mapping.address(), _ -> new TreeSet<>()).add(device);
      }
    }
  }

  private static List<Place> mappingsIn(Hand hand, long address, long bytes) {
    return hand.held.places.stream()
        .filter(place -> place.kind() == PlaceKind.MAPPED && place.isWithin(address, bytes))
        .toList();
  }
}
