package dev.muster.conformance.differential.play;

import dev.muster.conformance.differential.play.Holdings.Place;
import dev.muster.conformance.differential.play.Holdings.PlaceKind;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import dev.muster.platform.Streams;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** The moves that open and end sequences. Their answers are compared like any others. */
final class Staging {
  static final String RELEASE_ALL = "release all";
  static final int PAGE_BYTES = 4096;

  static final List<Action> ALL =
      List.of(
          new Action("offer wire", 0, Staging::offerWire),
          new Action("join wire", 0, Staging::joinWire),
          new Action("accept wire", 0, Staging::acceptWire),
          new Action("use the kept context", 0, Staging::useKeptContext),
          new Action("own the context", 0, Staging::ownContext),
          new Action(Move.ABORT, 0, hand -> hand.platform.self().abort()),
          new Action("close imports", 0, Staging::closeImports),
          new Action(RELEASE_ALL, 0, Staging::releaseAll));

  private Staging() {}

  /** The wire is a socket between the processes, over which they hand each other descriptors. */
  private static void offerWire(Hand hand) {
    Sockets sockets = hand.platform.sockets();
    hand.held.wire = sockets.create();
    sockets.bind(hand.held.wire, wireName(hand));
    sockets.listen(hand.held.wire, 1);
  }

  private static void joinWire(Hand hand) {
    Sockets sockets = hand.platform.sockets();
    hand.held.wire = sockets.create();
    sockets.connect(hand.held.wire, wireName(hand));
    int file = hand.platform.storage().createAnonymous("differential");
    hand.platform.storage().reserve(file, PAGE_BYTES);
    sockets.send(hand.held.wire, ByteBuffer.allocate(1), file);
    mapSharedPage(hand, file);
    MemoryMoves.robustMutexes(hand).forEach(hand.platform.robustMutexes()::create);
  }

  private static void acceptWire(Hand hand) {
    Sockets sockets = hand.platform.sockets();
    int listener = hand.held.wire;
    hand.held.wire = sockets.accept(listener);
    hand.platform.descriptors().close(listener);
    mapSharedPage(hand, sockets.receive(hand.held.wire, ByteBuffer.allocate(1)).descriptor());
  }

  private static void mapSharedPage(Hand hand, int file) {
    hand.held.sharedPage = hand.platform.memory().mapShared(file, PAGE_BYTES);
    hand.held.mappings.add(new Holdings.Mapping(hand.held.sharedPage, PAGE_BYTES, true));
    hand.platform.descriptors().close(file);
  }

  private static Endpoint wireName(Hand hand) {
    return new Endpoint.Abstract(hand.board.directory() + "/wire");
  }

  private static void useKeptContext(Hand hand) {
    hand.held.keepsContexts = true;
    start(hand);
    hand.fixtures.bench();
  }

  private static void ownContext(Hand hand) {
    hand.fixtures.close();
    start(hand);
  }

  private static void start(Hand hand) {
    hand.platform.driver().init(0);
    hand.held.driverStarted = true;
    DeviceMoves.retain(hand, 0);
    DeviceMoves.makeCurrent(hand, 0);
  }

  /** Both processes do this before either frees what it exported. */
  private static void closeImports(Hand hand) {
    each(hand, PlaceKind.OPENED, place -> hand.platform.deviceMemory().closeIpc(place.address()));
  }

  private static void releaseAll(Hand hand) {
    if (hand.held.driverStarted) {
      releaseDriver(hand);
    }
    Holdings held = hand.held;
    Platform platform = hand.platform;
    for (int i = 0; i < held.nvmlSessions; i++) {
      hand.attempt(platform.nvml()::shutdown);
    }
    held.robustMutexes.forEach(
        address -> hand.attempt(() -> platform.robustMutexes().unlock(address)));
    held.mappings.forEach(m -> hand.attempt(() -> platform.memory().unmap(m.address(), m.bytes())));
    held.descriptors.forEach(d -> hand.attempt(() -> platform.descriptors().close(d.number())));
    if (held.wire != Sockets.NONE) {
      platform.descriptors().close(held.wire);
    }
    if (hand.process == 0) {
      for (String name : platform.storage().list(hand.board.directory())) {
        platform.storage().unlink(hand.board.directory() + "/" + name);
      }
    }
  }

  private static void releaseDriver(Hand hand) {
    Holdings held = hand.held;
    Platform platform = hand.platform;
    each(hand, PlaceKind.ALLOCATED, p -> platform.deviceMemory().free(p.address()));
    held.refused.forEach(release -> inContext(hand, 0, release));
    each(hand, PlaceKind.POOLED, p -> platform.deviceMemory().free(p.address()));
    each(hand, PlaceKind.HOST_ALLOCATED, p -> platform.deviceMemory().freeHost(p.address()));
    held.pools.forEach(pool -> hand.attempt(() -> platform.pools().destroy(pool)));
    held.events.forEach(event -> hand.attempt(() -> platform.events().destroy(event.handle())));
    each(hand, PlaceKind.PINNED, p -> platform.deviceMemory().unregisterHost(p.address()));
    each(hand, PlaceKind.RESERVED, p -> CuMemMoves.releaseRange(hand, p));
    held.handles.forEach(h -> hand.attempt(() -> platform.cuMem().release(h.handle())));
    for (Holdings.Stream stream : held.streams) {
      inContext(hand, stream.device(), () -> platform.streams().destroy(stream.handle()));
    }
    for (Holdings.Module module : held.modules) {
      inContext(hand, module.device(), () -> platform.kernels().unload(module.handle()));
    }
    disableAllPeers(hand);
    if (held.keepsContexts) {
      // A context that has failed shows here, and does not go on to the next sequence.
      inContext(hand, 0, () -> platform.streams().synchronize(Streams.DEFAULT));
    }
    platform.driver().setCurrentContext(0);
    held.references.forEach(d -> hand.attempt(() -> platform.driver().releasePrimaryContext(d)));
  }

  /** Opening an IPC handle can enable peer access unasked, so every pair is tried. */
  private static void disableAllPeers(Hand hand) {
    Set<Integer> devices = new TreeSet<>(hand.held.references);
    for (int device : devices) {
      for (int peer : devices) {
        if (peer != device) {
          long context = DeviceMoves.context(hand, peer);
          inContext(hand, device, () -> hand.platform.driver().disablePeerAccess(context));
        }
      }
    }
  }

  private static void each(Hand hand, PlaceKind kind, Consumer<Place> release) {
    for (Place place : hand.held.places) {
      if (place.kind() == kind) {
        inContext(hand, place.device(), () -> release.accept(place));
      }
    }
  }

  private static void inContext(Hand hand, int device, Runnable release) {
    DeviceMoves.makeCurrent(hand, device);
    hand.attempt(release);
  }
}
