package dev.muster.conformance.differential.play;

import dev.muster.platform.Nvml;
import java.util.List;
import java.util.Locale;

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
          new Action("nvlink", 3, NvmlMoves::nvLink));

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
