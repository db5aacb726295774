package dev.muster.conformance.differential.play;

import static dev.muster.conformance.differential.play.DeviceMoves.inContext;

import dev.muster.conformance.differential.play.Holdings.Place;
import dev.muster.conformance.differential.play.Holdings.PlaceKind;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.IpcHandle;
import java.util.List;

/** IPC handles. One is withdrawn when its memory is freed, but not when its owner dies. */
final class IpcMoves {
  static final List<Action> ALL =
      List.of(
          inContext("export ipc", 5, IpcMoves::export),
          inContext("open ipc", 8, IpcMoves::open),
          inContext("close ipc", 3, IpcMoves::close),
          inContext("free exported", 2, DeviceMemoryMoves::free));

  private IpcMoves() {}

  private static void export(MoveEnvironment env) {
    Place place = DeviceMemoryMoves.place(env, PlaceKind.ALLOCATED, DeviceMemoryMoves::allocate);
    DeviceMemory memory = env.platform.deviceMemory();
    IpcHandle handle = memory.exportIpc(place.address() + DeviceMemoryMoves.offset(env, place));
    env.passIf(place.kind() != PlaceKind.ALLOCATED);
    for (Mailbox.Offer offer : env.mailbox.offers()) {
      if (offer.content().equals(place.content())) {
        env.say(offer.handle().equals(handle.hex()));
        return;
      }
    }
    env.mailbox
        .offers()
        .add(new Mailbox.Offer(env.process, place.content(), handle.hex(), place.bytes()));
  }

  private static void open(MoveEnvironment env) {
    DeviceMemory memory = env.platform.deviceMemory();
    if (env.oneIn(20)) {
      memory.openIpc(IpcHandle.of(new byte[IpcHandle.BYTES]));
      return;
    }
    boolean own = env.oneIn(10);
    Mailbox.Offer offer =
        env.pick(
            env.mailbox.offers().stream().filter(o -> (o.owner() == env.process) == own).toList());
    long address = memory.openIpc(new IpcHandle(offer.handle()));
    Place place =
        new Place(
            PlaceKind.OPENED, address, offer.bytes(), offer.content(), env.held.currentDevice);
    env.say(env.held.places.contains(place) ? "again" : "first");
    env.held.places.add(place);
    env.mailbox.opened().add(offer);
  }

  private static void close(MoveEnvironment env) {
    List<Place> opened =
        env.held.places.stream().filter(p -> p.kind() == PlaceKind.OPENED).toList();
    Place place = env.oneIn(5) ? DeviceMemoryMoves.anyPlace(env) : env.pick(opened);
    env.platform.deviceMemory().closeIpc(place.address());
    env.passIf(place.kind() != PlaceKind.OPENED);
    env.held.places.remove(place);
    env.mailbox.offers().stream()
        .filter(o -> o.content().equals(place.content()))
        .forEach(env.mailbox.opened()::remove);
    // Small allocations share a block, so one close too many could close a neighbour.
    if (opened.size() == 1 && env.oneIn(3)) {
      env.platform.deviceMemory().closeIpc(place.address());
    }
  }
}
