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
final class SetUpMoves {
  static final String RELEASE_ALL = "release all";
  static final int PAGE_BYTES = 4096;

  static final List<Action> ALL =
      List.of(
          new Action("offer wire", 0, SetUpMoves::offerWire),
          new Action("join wire", 0, SetUpMoves::joinWire),
          new Action("accept wire", 0, SetUpMoves::acceptWire),
          new Action("use the kept context", 0, SetUpMoves::useKeptContext),
          new Action("own the context", 0, SetUpMoves::ownContext),
          new Action(Turn.ABORT, 0, env -> env.platform.self().abort()),
          new Action("close imports", 0, SetUpMoves::closeImports),
          new Action(RELEASE_ALL, 0, SetUpMoves::releaseAll));

  private SetUpMoves() {}

  /** The wire is a socket between the processes, over which they hand each other descriptors. */
  private static void offerWire(MoveEnvironment env) {
    Sockets sockets = env.platform.sockets();
    env.held.wire = sockets.create();
    sockets.bind(env.held.wire, wireName(env));
    sockets.listen(env.held.wire, 1);
  }

  private static void joinWire(MoveEnvironment env) {
    Sockets sockets = env.platform.sockets();
    env.held.wire = sockets.create();
    sockets.connect(env.held.wire, wireName(env));
    int file = env.platform.storage().createAnonymous("differential");
    env.platform.storage().reserve(file, PAGE_BYTES);
    sockets.send(env.held.wire, ByteBuffer.allocate(1), file);
    mapSharedPage(env, file);
    MemoryMoves.robustMutexes(env).forEach(env.platform.robustMutexes()::create);
  }

  private static void acceptWire(MoveEnvironment env) {
    Sockets sockets = env.platform.sockets();
    int listener = env.held.wire;
    env.held.wire = sockets.accept(listener);
    env.platform.descriptors().close(listener);
    mapSharedPage(env, sockets.receive(env.held.wire, ByteBuffer.allocate(1)).descriptor());
  }

  private static void mapSharedPage(MoveEnvironment env, int file) {
    env.held.sharedPage = env.platform.memory().mapShared(file, PAGE_BYTES);
    env.held.mappings.add(new Holdings.Mapping(env.held.sharedPage, PAGE_BYTES, true));
    env.platform.descriptors().close(file);
  }

  private static Endpoint wireName(MoveEnvironment env) {
    return new Endpoint.Abstract(env.mailbox.directory() + "/wire");
  }

  private static void useKeptContext(MoveEnvironment env) {
    env.held.keepsContexts = true;
    start(env);
    env.fixtures.bench();
  }

  private static void ownContext(MoveEnvironment env) {
    env.fixtures.close();
    start(env);
  }

  private static void start(MoveEnvironment env) {
    env.platform.driver().init(0);
    env.held.driverStarted = true;
    DeviceMoves.retain(env, 0);
    DeviceMoves.makeCurrent(env, 0);
  }

  /** Both processes do this before either frees what it exported. */
  private static void closeImports(MoveEnvironment env) {
    each(env, PlaceKind.OPENED, place -> env.platform.deviceMemory().closeIpc(place.address()));
  }

  private static void releaseAll(MoveEnvironment env) {
    if (env.held.driverStarted) {
      releaseDriver(env);
    }
    Holdings held = env.held;
    Platform platform = env.platform;
    for (int i = 0; i < held.nvmlSessions; i++) {
      env.attempt(platform.nvml()::shutdown);
    }
    held.robustMutexes.forEach(
        address -> env.attempt(() -> platform.robustMutexes().unlock(address)));
    held.mappings.forEach(m -> env.attempt(() -> platform.memory().unmap(m.address(), m.bytes())));
    held.descriptors.forEach(d -> env.attempt(() -> platform.descriptors().close(d.number())));
    if (held.wire != Sockets.NONE) {
      platform.descriptors().close(held.wire);
    }
    if (env.process == 0) {
      for (String name : platform.storage().list(env.mailbox.directory())) {
        platform.storage().unlink(env.mailbox.directory() + "/" + name);
      }
    }
  }

  private static void releaseDriver(MoveEnvironment env) {
    Holdings held = env.held;
    Platform platform = env.platform;
    each(env, PlaceKind.ALLOCATED, p -> platform.deviceMemory().free(p.address()));
    held.refused.forEach(release -> inContext(env, 0, release));
    each(env, PlaceKind.POOLED, p -> platform.deviceMemory().free(p.address()));
    each(env, PlaceKind.HOST_ALLOCATED, p -> platform.deviceMemory().freeHost(p.address()));
    held.pools.forEach(pool -> env.attempt(() -> platform.pools().destroy(pool)));
    held.events.forEach(event -> env.attempt(() -> platform.events().destroy(event.handle())));
    each(env, PlaceKind.PINNED, p -> platform.deviceMemory().unregisterHost(p.address()));
    each(env, PlaceKind.RESERVED, p -> CuMemMoves.releaseRange(env, p));
    held.handles.forEach(h -> env.attempt(() -> platform.cuMem().release(h.handle())));
    for (Holdings.Stream stream : held.streams) {
      inContext(env, stream.device(), () -> platform.streams().destroy(stream.handle()));
    }
    for (Holdings.Module module : held.modules) {
      inContext(env, module.device(), () -> platform.kernels().unload(module.handle()));
    }
    disableAllPeers(env);
    if (held.keepsContexts) {
      // A context that has failed shows here, and does not go on to the next sequence.
      inContext(env, 0, () -> platform.streams().synchronize(Streams.DEFAULT));
    }
    platform.driver().setCurrentContext(0);
    held.references.forEach(d -> env.attempt(() -> platform.driver().releasePrimaryContext(d)));
  }

  /** Opening an IPC handle can enable peer access unasked, so every pair is tried. */
  private static void disableAllPeers(MoveEnvironment env) {
    Set<Integer> devices = new TreeSet<>(env.held.references);
    for (int device : devices) {
      for (int peer : devices) {
        if (peer != device) {
          long context = DeviceMoves.context(env, peer);
          inContext(env, device, () -> env.platform.driver().disablePeerAccess(context));
        }
      }
    }
  }

  private static void each(MoveEnvironment env, PlaceKind kind, Consumer<Place> release) {
    for (Place place : env.held.places) {
      if (place.kind() == kind) {
        inContext(env, place.device(), () -> release.accept(place));
      }
    }
  }

  private static void inContext(MoveEnvironment env, int device, Runnable release) {
    DeviceMoves.makeCurrent(env, device);
    env.attempt(release);
  }
}
