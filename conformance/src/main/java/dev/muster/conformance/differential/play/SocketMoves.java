package dev.muster.conformance.differential.play;

import dev.muster.conformance.differential.play.Holdings.FileKind;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/**
 * Sockets in every state. Only files are sent over them: sockets sent over each other can form
 * cycles, which Linux collects at a time of its own.
 */
final class SocketMoves {
  static final List<Action> ALL =
      List.of(
          new Action("socket", 1, SocketMoves::create),
          new Action("pair", 2, SocketMoves::createPair),
          new Action("bind", 2, env -> sockets(env).bind(socket(env), endpoint(env))),
          new Action("listen", 2, env -> listen(env, socket(env))),
          new Action("connect", 2, env -> sockets(env).connect(socket(env), endpoint(env))),
          new Action("serve", 4, SocketMoves::serve),
          new Action("dial", 6, env -> sockets(env).connect(create(env), endpoint(env))),
          new Action("accept", 6, SocketMoves::accept),
          new Action("send", 12, SocketMoves::send),
          new Action("receive", 12, SocketMoves::receive),
          new Action("flood", 1, SocketMoves::flood));

  private SocketMoves() {}

  private static Sockets sockets(MoveEnvironment env) {
    return env.platform.sockets();
  }

  private static int socket(MoveEnvironment env) {
    FileKind[] wrong = {FileKind.FILE, FileKind.BELL, FileKind.DIRECTORY};
    return DescriptorMoves.choose(env, FileKind.SOCKET, SocketMoves::createPair, wrong).number();
  }

  private static Endpoint endpoint(MoveEnvironment env) {
    if (env.oneIn(3)) {
      return new Endpoint.File(FileMoves.path(env));
    }
    String name = env.mailbox.directory() + "/s";
    int length = env.oneIn(8) ? Endpoint.MAX_BYTES + env.below(2) : name.length();
    return new Endpoint.Abstract(name + "s".repeat(length - name.length()));
  }

  private static int create(MoveEnvironment env) {
    return env.held.add(sockets(env).create(), FileKind.SOCKET);
  }

  private static void createPair(MoveEnvironment env) {
    Sockets.Pair pair = sockets(env).createPair();
    env.held.add(pair.first(), FileKind.SOCKET);
    env.held.add(pair.second(), FileKind.SOCKET);
  }

  private static void listen(MoveEnvironment env, int socket) {
    sockets(env).listen(socket, env.oneOf(0, 1, 1, 8, -1));
  }

  private static void serve(MoveEnvironment env) {
    int socket = create(env);
    sockets(env).bind(socket, endpoint(env));
    listen(env, socket);
  }

  /** On one socket, or on all, so that a listener is seldom missed. */
  private static void accept(MoveEnvironment env) {
    List<Integer> asked =
        env.oneIn(3)
            ? List.of(socket(env))
            : env.held.descriptors.stream().map(Holdings.Descriptor::number).toList();
    for (int socket : asked) {
      env.attempt(() -> env.say(keep(env, sockets(env).accept(socket), FileKind.SOCKET)));
    }
  }

  private static void send(MoveEnvironment env) {
    int socket = socket(env);
    byte[] bytes = new byte[env.oneOf(0, 1, 3, 3, 8)];
    Arrays.fill(bytes, (byte) env.below(256));
    ByteBuffer buffer = ByteBuffer.wrap(bytes);
    env.say(sockets(env).send(socket, buffer, env.oneIn(3) ? FileMoves.file(env) : Sockets.NONE));
    env.say(buffer.position());
  }

  private static void receive(MoveEnvironment env) {
    ByteBuffer buffer = ByteBuffer.allocate(env.oneOf(0, 1, 2, 4, 64, 64, 64));
    Sockets.Received received = sockets(env).receive(socket(env), buffer);
    env.say(received.bytes());
    env.say(HexFormat.of().formatHex(buffer.array(), 0, buffer.position()));
    if (keep(env, received.descriptor(), FileKind.FILE)) {
      env.say("a file of " + env.platform.storage().size(received.descriptor()));
    }
  }

  /** How much fits is a setting of the machine, so only what follows from being full is told. */
  private static void flood(MoveEnvironment env) {
    Sockets.Pair pair = sockets(env).createPair();
    int[] sender = {env.held.add(pair.first(), FileKind.SOCKET)};
    int receiver = env.held.add(pair.second(), FileKind.SOCKET);
    int[] wanted = {Descriptors.WRITABLE};
    ByteBuffer buffer = ByteBuffer.allocate(64 * 1024);
    long inFlight = 0;
    while (sockets(env).send(sender[0], buffer.clear(), Sockets.NONE) > 0) {
      inFlight += buffer.position();
    }
    env.say(env.platform.descriptors().poll(sender, wanted, 0)[0]);
    while (sockets(env).receive(receiver, buffer.clear()).bytes() > 0) {
      inFlight -= buffer.position();
    }
    env.say(inFlight);
    env.say(env.platform.descriptors().poll(sender, wanted, 0)[0]);
  }

  private static boolean keep(MoveEnvironment env, int descriptor, FileKind kind) {
    if (descriptor != Sockets.NONE) {
      env.held.add(descriptor, kind);
    }
    return descriptor != Sockets.NONE;
  }
}
