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

  private static void export(Hand hand) {
    Place place = DeviceMemoryMoves.place(hand, PlaceKind.ALLOCATED, DeviceMemoryMoves::allocate);
    DeviceMemory memory = hand.platform.deviceMemory();
    IpcHandle handle = memory.exportIpc(place.address() + DeviceMemoryMoves.offset(hand, place));
    hand.passIf(place.kind() != PlaceKind.ALLOCATED);
    for (Board.Offer offer : hand.board.offers()) {
      if (offer.content().equals(place.content())) {
        hand.say(offer.handle().equals(handle.hex()));
        return;
      }
    }
    hand.board
        .offers()
        .add(new Board.Offer(hand.process, place.content(), handle.hex(), place.bytes()));
  }

  private static void open(Hand hand) {
    DeviceMemory memory = hand.platform.deviceMemory();
    if (hand.oneIn(20)) {
      memory.openIpc(IpcHandle.of(new byte[IpcHandle.BYTES]));
      return;
    }
    boolean own = hand.oneIn(10);
    Board.Offer offer =
        hand.pick(
            hand.board.offers().stream().filter(o -> (o.owner() == hand.process) == own).toList());
    long address = memory.openIpc(new IpcHandle(offer.handle()));
    Place place =
        new Place(
            PlaceKind.OPENED, address, offer.bytes(), offer.content(), hand.held.currentDevice);
    hand.say(hand.held.places.contains(place) ? "again" : "first");
    hand.held.places.add(place);
    hand.board.opened().add(offer);
  }

  private static void close(Hand hand) {
    List<Place> opened =
        hand.held.places.stream().filter(p -> p.kind() == PlaceKind.OPENED).toList();
    Place place = hand.oneIn(5) ? DeviceMemoryMoves.anyPlace(hand) : hand.pick(opened);
    hand.platform.deviceMemory().closeIpc(place.address());
    hand.passIf(place.kind() != PlaceKind.OPENED);
    hand.held.places.remove(place);
    hand.board.offers().stream()
        .filter(o -> o.content().equals(place.content()))
        .forEach(hand.board.opened()::remove);
    // Small allocations share a block, so one close too many could close a neighbour.
    if (opened.size() == 1 && hand.oneIn(3)) {
      hand.platform.deviceMemory().closeIpc(place.address());
    }
  }
}
