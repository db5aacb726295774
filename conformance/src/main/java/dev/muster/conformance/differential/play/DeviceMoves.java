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
          new Action("count", 1, env -> env.say(driver(env).deviceCount())),
          new Action("describe", 3, DeviceMoves::describe),
          new Action("attribute", 2, DeviceMoves::attribute),
          new Action("can access peer", 1, DeviceMoves::canAccessPeer));

  static final List<Action> CONTEXTS =
      List.of(
          new Action("retain", 3, env -> retain(env, anyDevice(env))),
          new Action("release context", 5, DeviceMoves::release),
          new Action("set current", 3, DeviceMoves::setCurrent),
          new Action("current", 2, DeviceMoves::current),
          new Action("enable peer", 1, env -> driver(env).enablePeerAccess(peer(env))),
          new Action("disable peer", 1, env -> driver(env).disablePeerAccess(peer(env))));

  private static final int[] ATTRIBUTES = {
    16, 20, 75, 76, 102, 103, 110, 116, 122, 124, 128, 132, 134, 0, -1, 9999
  };

  private DeviceMoves() {}

  /** An action that is now and then played with no current context. */
  static Action inContext(String name, int weight, Action.Body body) {
    return new Action(
        name,
        weight,
        env -> {
          int device = env.held.currentDevice;
          if (device < 0 || !env.oneIn(25)) {
            body.play(env);
            return;
          }
          makeCurrent(env, -1);
          try {
            body.play(env);
          } finally {
            makeCurrent(env, device);
          }
        });
  }

  static int anyDevice(MoveEnvironment env) {
    int count = env.mailbox.busIds().size();
    return env.oneIn(8) ? env.oneOf(-1, count, 9999) : env.below(count);
  }

  /** A device's context as last retained, or 0. */
  static long context(MoveEnvironment env, int device) {
    return env.held.contexts.getOrDefault(device, 0L);
  }

  static void makeCurrent(MoveEnvironment env, int device) {
    driver(env).setCurrentContext(context(env, device));
    env.held.currentDevice = device;
  }

  static void retain(MoveEnvironment env, int device) {
    long context = driver(env).retainPrimaryContext(device);
    env.held.references.add(device);
    Long before = env.held.contexts.put(device, context);
    if (before != null) {
      env.say(before == context);
    }
    if (env.held.keepsContexts) {
      env.fixtures.keepContext(device);
    }
  }

  private static Driver driver(MoveEnvironment env) {
    return env.platform.driver();
  }

  private static void init(MoveEnvironment env) {
    driver(env).init(env.oneOf(0, 0, 0, 1));
    env.held.driverStarted = true;
  }

  private static void library(MoveEnvironment env) {
    env.say(driver(env).load().contains("libcuda"));
    env.say(driver(env).version());
    List<String> symbols =
        List.of("cuInit", "cuMemCreate", "cuStreamBatchMemOp", Turn.MADE_UP_SYMBOL, "");
    env.say(driver(env).has(env.pick(symbols)));
  }

  private static void describe(MoveEnvironment env) {
    int device = anyDevice(env);
    env.say(
        switch (env.below(5)) {
          case 0 -> driver(env).device(device);
          case 1 -> driver(env).name(device);
          case 2 -> driver(env).uuid(device);
          case 3 -> driver(env).busId(device);
          default -> driver(env).totalMemory(device);
        });
  }

  private static void attribute(MoveEnvironment env) {
    env.say(driver(env).attribute(env.oneOf(ATTRIBUTES), anyDevice(env)));
  }

  private static void canAccessPeer(MoveEnvironment env) {
    env.say(driver(env).canAccessPeer(anyDevice(env), anyDevice(env)));
  }

  private static void release(MoveEnvironment env) {
    Holdings held = env.held;
    int device = anyDevice(env);
    boolean exists = device >= 0 && device < env.mailbox.busIds().size();
    env.passIf(held.keepsContexts && exists && Collections.frequency(held.references, device) < 2);
    driver(env).releasePrimaryContext(device);
    held.references.remove(Integer.valueOf(device));
    if (!held.references.contains(device)) {
      held.places.removeIf(place -> place.device() == device);
      held.streams.removeIf(stream -> stream.device() == device);
      held.events.removeIf(event -> event.device() == device);
      held.modules.removeIf(module -> module.device() == device);
    }
  }

  private static void setCurrent(MoveEnvironment env) {
    List<Integer> known = List.copyOf(env.held.contexts.keySet());
    makeCurrent(env, known.isEmpty() || env.oneIn(6) ? -1 : env.pick(known));
  }

  private static void current(MoveEnvironment env) {
    env.say(driver(env).currentContext() == context(env, env.held.currentDevice));
    env.say(driver(env).currentDevice());
  }

  private static long peer(MoveEnvironment env) {
    return context(env, anyDevice(env));
  }
}
