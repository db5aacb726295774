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
          new Action("driver version", 2, env -> env.say(nvml(env).driverVersion())),
          new Action("device at", 3, NvmlMoves::deviceAt),
          new Action("index", 2, env -> env.say(nvml(env).index(device(env)))),
          new Action("nearby cpus", 1, env -> env.say(nvml(env).nearbyCpus(device(env)))),
          new Action("common ancestor", 1, NvmlMoves::commonAncestor),
          new Action("nvlink", 3, NvmlMoves::nvLink),
          new Action("nvml device count", 1, 4, env -> env.say(nvml(env).deviceCount() > 0)),
          new Action("nvml device by index", 2, 4, NvmlMoves::deviceByIndex),
          new Action(
              "nvml bus id",
              1,
              4,
              env -> env.say(env.mailbox.busIds().contains(nvml(env).busId(device(env))))),
          new Action("health", 5, 4, NvmlMoves::health));

  private NvmlMoves() {}

  private static Nvml nvml(MoveEnvironment env) {
    return env.platform.nvml();
  }

  private static long device(MoveEnvironment env) {
    return env.oneIn(6)
        ? 0
        : env.pickOrMake(env.held.nvmlDevices, _ -> true, NvmlMoves::deviceAt).orElse(0L);
  }

  private static void init(MoveEnvironment env) {
    nvml(env).init();
    env.held.nvmlSessions++;
  }

  private static void shutdown(MoveEnvironment env) {
    nvml(env).shutdown();
    if (--env.held.nvmlSessions == 0) {
      List<Long> stale = List.copyOf(env.held.nvmlDevices);
      env.held.nvmlDevices.clear();
      env.say(nvml(env).index(env.pick(stale)));
    }
  }

  private static void deviceAt(MoveEnvironment env) {
    String real = env.pick(env.mailbox.busIds());
    List<String> odd =
        List.of("0000" + real, real.toLowerCase(Locale.ROOT), "00EE:EE:00.0", "junk", "");
    long device = nvml(env).deviceAt(env.oneIn(3) ? env.pick(odd) : real);
    env.say(env.held.nvmlDevices.contains(device));
    env.held.nvmlDevices.add(device);
  }

  private static void deviceByIndex(MoveEnvironment env) {
    env.say(nvml(env).index(nvml(env).device(env.oneOf(0, 0, 9999, -1))));
  }

  /** Readings vary, and so does which of them a GPU has, so only their misuse is compared. */
  private static void health(MoveEnvironment env) {
    Nvml nvml = nvml(env);
    long device = device(env);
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
      var _ = env.pick(readings).get();
    } catch (PlatformException e) {
      if (!e.is(NvmlError.NOT_SUPPORTED) && !e.is(NvmlError.FUNCTION_NOT_FOUND)) {
        throw e;
      }
    }
  }

  private static void commonAncestor(MoveEnvironment env) {
    env.say(nvml(env).commonAncestor(device(env), device(env)));
  }

  private static void nvLink(MoveEnvironment env) {
    long device = device(env);
    int link = env.oneOf(0, 0, 1, 99, -1);
    env.say(
        switch (env.below(3)) {
          case 0 -> nvml(env).isNvLinkUp(device, link);
          case 1 -> nvml(env).nvLinkPeer(device, link);
          default -> nvml(env).isNvLinkToSwitch(device, link);
        });
  }
}
