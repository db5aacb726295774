package dev.muster.harness.probe;

import dev.muster.Backend;
import dev.muster.harness.fault.Intrusion;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** An outsider at the socket where a job meets. It knows the socket's name and nothing else. */
final class Intruder {
  private static final int SILENT_CONNECTIONS = 3;
  private static final int JUNK_BYTES = 600;
  private static final long LOOK_NANOS = 200_000_000;

  private final Platform platform;
  private final List<Integer> sockets = new ArrayList<>();
  private final List<String> files = new ArrayList<>();

  private Intruder(Platform platform) {
    this.platform = platform;
  }

  /** Does its mischief at once, and stays connected until {@code isOver}. */
  static void meddle(Platform platform, Intrusion how, Endpoint endpoint, BooleanSupplier isOver) {
    Intruder intruder = new Intruder(platform);
    try {
      intruder.begin(how, endpoint);
    } catch (PlatformException _) {
      // Nobody listens, or the name is taken: the job has got away.
    }
    platform.tasks().start("intruder", () -> intruder.stay(isOver));
  }

  static void remove(Platform platform, List<String> paths) {
    for (String path : paths) {
      try {
        platform.storage().unlink(path);
      } catch (PlatformException _) {
        // Its owner was quicker.
      }
    }
  }

  private void begin(Intrusion how, Endpoint endpoint) {
    Sockets calls = platform.sockets();
    if (how == Intrusion.SQUAT) {
      int socket = open(endpoint);
      calls.bind(socket, endpoint);
      if (endpoint instanceof Endpoint.File(String path)) {
        files.add(path);
      }
      calls.listen(socket, Backend.MAX_RANKS);
    } else if (how == Intrusion.JUNK) {
      int socket = open(endpoint);
      calls.connect(socket, endpoint);
      calls.send(socket, ByteBuffer.wrap(platform.self().random(JUNK_BYTES)), Sockets.NONE);
    } else {
      for (int i = 0; i < SILENT_CONNECTIONS; i++) {
        calls.connect(open(endpoint), endpoint);
      }
    }
  }

  private int open(Endpoint endpoint) {
    Sockets calls = platform.sockets();
    sockets.add(
        endpoint instanceof Endpoint.Inet inet ? calls.createTcp(inet.isIpv6()) : calls.create());
    return sockets.getLast();
  }

  private void stay(BooleanSupplier isOver) {
    try {
      while (!isOver.getAsBoolean()) {
        platform.tasks().sleep(LOOK_NANOS);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    sockets.forEach(platform.descriptors()::close);
    remove(platform, files);
  }
}
