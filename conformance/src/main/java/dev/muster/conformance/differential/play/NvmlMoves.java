package dev.muster.conformance.differential.play;

import dev.muster.platform.Nvml;
import dev.muster.platform.NvmlError;
import dev.muster.platform.PlatformException;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/** NVML, started or not. */
final class NvmlMoves {
  static final List<Action> ALL =
      List.of(
          new Action("nvml init", 4, NvmlMoves::init),
          new Action("nvml shutdown", 2, NvmlMoves::shutdown),
          new Action("driver version", 2, hand -> hand.say(nvml(hand).driverVersion())),
          new Action("device at", 3, NvmlMoves::deviceAt),
          new Action("index", 2, hand -> hand.say(nvml(hand).index(device(hand)))),
          new Action("nearby cpus", 1, hand -> hand.say(nvml(hand).nearbyCpus(device(hand)))),
          new Action("common ancestor", 1, NvmlMoves::commonAncestor),
          new Action("nvlink", 3, NvmlMoves::nvLink),
          new Action("nvml device count", 1, 4, hand -> hand.say(nvml(hand).deviceCount() > 0)),
          new Action("nvml device by index", 2, 4, NvmlMoves::deviceByIndex),
          new Action(
              "nvml bus id",
              1,
              4,
              hand -> hand.say(hand.board.busIds().contains(nvml(hand).busId(device(hand))))),
          new Action("health", 5, 4, NvmlMoves::health));

  private NvmlMoves() {}

  private static Nvml nvml(Hand hand) {
    return hand.platform.nvml();
  }

  private static long device(Hand hand) {
    return hand.oneIn(6)
        ? 0
        : hand.pickOrMake(hand.held.nvmlDevices, _ -> true, NvmlMoves::deviceAt).orElse(0L);
  }

  private static void init(Hand hand) {
    nvml(hand).init();
    hand.held.nvmlSessions++;
  }

  private static void shutdown(Hand hand) {
    nvml(hand).shutdown();
    if (--hand.held.nvmlSessions == 0) {
      List<Long> stale = List.copyOf(hand.held.nvmlDevices);
      hand.held.nvmlDevices.clear();
      hand.say(nvml(hand).index(hand.pick(stale)));
    }
  }

  private static void deviceAt(Hand hand) {
    String real = hand.pick(hand.board.busIds());
    List<String> odd =
        List.of("0000" + real, real.toLowerCase(Locale.ROOT), "00EE:EE:00.0", "junk", "");
    long device = nvml(hand).deviceAt(hand.oneIn(3) ? hand.pick(odd) : real);
    hand.say(hand.held.nvmlDevices.contains(device));
    hand.held.nvmlDevices.add(device);
  }

  private static void deviceByIndex(Hand hand) {
    hand.say(nvml(hand).index(nvml(hand).device(hand.oneOf(0, 0, 9999, -1))));
  }

  /** Readings vary, and so does which of them a GPU has, so only their misuse is compared. */
  private static void health(Hand hand) {
    Nvml nvml = nvml(hand);
    long device = device(hand);
    List<Supplier<?>> readings =
        List.of(
            () -> nvml.field(device, Nvml.Field.ECC_DBE_VOL_TOTAL, 0),
            () -> nvml.clockEvents(device),
            () -> nvml.pcieGeneration(device),
            () -> nvml.pcieWidth(device),
            () -> nvml.maxPcieGeneration(device),
            () -> nvml.maxPcieWidth(device),
            () -> nvml.fabric(device));
    try {
      var _ = hand.pick(readings).get();
    } catch (PlatformException e) {
      if (!e.is(NvmlError.NOT_SUPPORTED) && !e.is(NvmlError.FUNCTION_NOT_FOUND)) {
        throw e;
      }
    }
  }

  private static void commonAncestor(Hand hand) {
    hand.say(nvml(hand).commonAncestor(device(hand), device(hand)));
  }

  private static void nvLink(Hand hand) {
    long device = device(hand);
    int link = hand.oneOf(0, 0, 1, 99, -1);
    hand.say(
        switch (hand.below(3)) {
          case 0 -> nvml(hand).isNvLinkUp(device, link);
          case 1 -> nvml(hand).nvLinkPeer(device, link);
          default -> nvml(hand).isNvLinkToSwitch(device, link);
        });
  }
}
