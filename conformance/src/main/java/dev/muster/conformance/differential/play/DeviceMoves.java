package dev.muster.conformance.differential.play;

import dev.muster.platform.Driver;
import java.util.Collections;
import java.util.List;

/** Starting the driver, asking about devices, contexts and peer access. */
final class DeviceMoves {
  static final List<Action> QUERIES =
      List.of(
          new Action("init", 2, DeviceMoves::init),
          new Action("library", 1, DeviceMoves::library),
          new Action("count", 1, hand -> hand.say(driver(hand).deviceCount())),
          new Action("describe", 3, DeviceMoves::describe),
          new Action("attribute", 2, DeviceMoves::attribute),
          new Action("can access peer", 1, DeviceMoves::canAccessPeer));

  static final List<Action> CONTEXTS =
      List.of(
          new Action("retain", 3, hand -> retain(hand, anyDevice(hand))),
          new Action("release context", 5, DeviceMoves::release),
          new Action("set current", 3, DeviceMoves::setCurrent),
          new Action("current", 2, DeviceMoves::current),
          new Action("enable peer", 1, hand -> driver(hand).enablePeerAccess(peer(hand))),
          new Action("disable peer", 1, hand -> driver(hand).disablePeerAccess(peer(hand))));

  private static final int[] ATTRIBUTES = {
    16, 20, 75, 76, 102, 103, 110, 116, 122, 124, 128, 132, 134, 0, -1, 9999
  };

  private DeviceMoves() {}

  /** An action that is now and then played with no current context. */
  static Action inContext(String name, int weight, Action.Body body) {
    return new Action(
        name,
        weight,
        hand -> {
          int device = hand.held.currentDevice;
          if (device < 0 || !hand.oneIn(25)) {
            body.play(hand);
            return;
          }
          makeCurrent(hand, -1);
          try {
            body.play(hand);
          } finally {
            makeCurrent(hand, device);
          }
        });
  }

  static int anyDevice(Hand hand) {
    int count = hand.board.busIds().size();
    return hand.oneIn(8) ? hand.oneOf(-1, count, 9999) : hand.below(count);
  }

  /** A device's context as last retained, or 0. */
  static long context(Hand hand, int device) {
    return hand.held.contexts.getOrDefault(device, 0L);
  }

  static void makeCurrent(Hand hand, int device) {
    driver(hand).setCurrentContext(context(hand, device));
    hand.held.currentDevice = device;
  }

  static void retain(Hand hand, int device) {
    long context = driver(hand).retainPrimaryContext(device);
    hand.held.references.add(device);
    Long before = hand.held.contexts.put(device, context);
    if (before != null) {
      hand.say(before == context);
    }
    if (hand.held.keepsContexts) {
      hand.fixtures.keepContext(device);
    }
  }

  private static Driver driver(Hand hand) {
    return hand.platform.driver();
  }

  private static void init(Hand hand) {
    driver(hand).init(hand.oneOf(0, 0, 0, 1));
    hand.held.driverStarted = true;
  }

  private static void library(Hand hand) {
    hand.say(driver(hand).load().contains("libcuda"));
    hand.say(driver(hand).version());
    List<String> symbols =
        List.of("cuInit", "cuMemCreate", "cuStreamBatchMemOp", Move.MADE_UP_SYMBOL, "");
    hand.say(driver(hand).has(hand.pick(symbols)));
  }

  private static void describe(Hand hand) {
    int device = anyDevice(hand);
    hand.say(
        switch (hand.below(5)) {
          case 0 -> driver(hand).device(device);
          case 1 -> driver(hand).name(device);
          case 2 -> driver(hand).uuid(device);
          case 3 -> driver(hand).busId(device);
          default -> driver(hand).totalMemory(device);
        });
  }

  private static void attribute(Hand hand) {
    hand.say(driver(hand).attribute(hand.oneOf(ATTRIBUTES), anyDevice(hand)));
  }

  private static void canAccessPeer(Hand hand) {
    hand.say(driver(hand).canAccessPeer(anyDevice(hand), anyDevice(hand)));
  }

  private static void release(Hand hand) {
    Holdings held = hand.held;
    int device = anyDevice(hand);
    boolean exists = device >= 0 && device < hand.board.busIds().size();
    hand.passIf(held.keepsContexts && exists && Collections.frequency(held.references, device) < 2);
    driver(hand).releasePrimaryContext(device);
    held.references.remove(Integer.valueOf(device));
    if (!held.references.contains(device)) {
      held.places.removeIf(place -> place.device() == device);
      held.streams.removeIf(stream -> stream.device() == device);
      held.events.removeIf(event -> event.device() == device);
      held.modules.removeIf(module -> module.device() == device);
    }
  }

  private static void setCurrent(Hand hand) {
    List<Integer> known = List.copyOf(hand.held.contexts.keySet());
    makeCurrent(hand, known.isEmpty() || hand.oneIn(6) ? -1 : hand.pick(known));
  }

  private static void current(Hand hand) {
    hand.say(driver(hand).currentContext() == context(hand, hand.held.currentDevice));
    hand.say(driver(hand).currentDevice());
  }

  private static long peer(Hand hand) {
    return context(hand, anyDevice(hand));
  }
}
