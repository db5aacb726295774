package dev.muster.conformance.differential.play;

import dev.muster.conformance.differential.play.Holdings.FileKind;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * TCP over the loopback interface, to the process's own sockets only. Segments arrive in their own
 * time, so a move waits for each one that it expects.
 */
final class TcpMoves {
  static final List<Action> ALL =
      List.of(
          new Action("tcp talk", 4, TcpMoves::talk),
          new Action("tcp refused", 1, TcpMoves::refused),
          new Action("tcp share a port", 2, TcpMoves::sharePort),
          new Action("tcp misuse", 4, TcpMoves::misuse),
          new Action("unacknowledged", 1, 5, TcpMoves::unacknowledged),
          new Action("addresses", 1, TcpMoves::addresses));

  private static final String LOOPBACK = "127.0.0.1";
  private static final Endpoint.Inet ANY_PORT = new Endpoint.Inet(LOOPBACK, 0);
  private static final long PATIENCE_NANOS = 5_000_000_000L;

  private TcpMoves() {}

  private static Sockets sockets(MoveEnvironment env) {
    return env.platform.sockets();
  }

  private static int create(MoveEnvironment env) {
    return env.held.add(sockets(env).createTcp(false), FileKind.TCP);
  }

  private static int bound(MoveEnvironment env) {
    int socket = create(env);
    sockets(env).bind(socket, ANY_PORT);
    return socket;
  }

  private static void talk(MoveEnvironment env) {
    int listener = bound(env);
    sockets(env).listen(listener, 1);
    env.say(sockets(env).accept(listener));
    int caller = create(env);
    sockets(env).connect(caller, sockets(env).localEndpoint(listener));
    await(env, caller, Descriptors.WRITABLE);
    await(env, listener, Descriptors.READABLE);
    int callee = sockets(env).accept(listener);
    env.say(sockets(env).localEndpoint(callee).equals(sockets(env).localEndpoint(listener)));
    if (env.oneIn(2)) {
      send(env, callee);
      await(env, caller, Descriptors.READABLE);
      receive(env, caller);
    }
    send(env, caller);
    await(env, callee, Descriptors.READABLE);
    boolean unread = env.oneIn(2);
    if (!unread) {
      receive(env, callee);
    }
    env.attempt(() -> sockets(env).listen(caller, 1));
    env.platform.descriptors().close(callee);
    await(env, caller, Descriptors.READABLE);
    receive(env, caller);
    receive(env, caller);
    if (unread) {
      send(env, caller);
    }
  }

  /** A socket that has never sent owes nothing. One that does is tested between namespaces. */
  private static void unacknowledged(MoveEnvironment env) {
    env.say(sockets(env).unacknowledgedNanos(env.oneIn(4) ? -1 : bound(env)));
  }

  private static void refused(MoveEnvironment env) {
    Endpoint.Inet nobody = sockets(env).localEndpoint(bound(env));
    int caller = create(env);
    sockets(env).connect(caller, nobody);
    await(env, caller, Descriptors.READABLE);
    if (env.oneIn(2)) {
      send(env, caller);
    } else {
      receive(env, caller);
    }
  }

  private static void sharePort(MoveEnvironment env) {
    int first = bound(env);
    if (env.oneIn(2)) {
      sockets(env).listen(first, 1);
    }
    int second = create(env);
    sockets(env).bind(second, sockets(env).localEndpoint(first));
    env.say("bound");
    sockets(env).listen(first, 1);
    sockets(env).listen(second, 1);
  }

  private static void misuse(MoveEnvironment env) {
    int socket = env.oneIn(2) ? create(env) : bound(env);
    switch (env.below(7)) {
      case 0 -> sockets(env).bind(socket, ANY_PORT);
      case 1 -> sockets(env).bind(create(env), new Endpoint.Inet("::1", 0));
      case 2 -> env.say(sockets(env).accept(socket));
      case 3 -> send(env, socket);
      case 4 -> receive(env, socket);
      case 5 -> env.say(sockets(env).localEndpoint(socket).ip());
      default -> sockets(env).localEndpoint(FileMoves.file(env));
    }
  }

  /** Only numeric addresses, for which no name server is asked. */
  private static void addresses(MoveEnvironment env) {
    env.say(sockets(env).resolve(env.pick(List.of(LOOPBACK, "10.1.2.3"))));
    env.say(sockets(env).interfaces().stream().filter(i -> i.ip().equals(LOOPBACK)).toList());
  }

  private static void send(MoveEnvironment env, int socket) {
    env.say(sockets(env).send(socket, ByteBuffer.wrap(new byte[] {1, 2, 3}), Sockets.NONE));
  }

  private static void receive(MoveEnvironment env, int socket) {
    ByteBuffer buffer = ByteBuffer.allocateDirect(8);
    env.attempt(() -> env.say(sockets(env).receive(socket, buffer).bytes()));
  }

  private static void await(MoveEnvironment env, int socket, int event) {
    int[] ready =
        env.platform.descriptors().poll(new int[] {socket}, new int[] {event}, PATIENCE_NANOS);
    env.passIf(ready[0] == 0);
  }
}
