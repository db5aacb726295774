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

  private static Sockets sockets(Hand hand) {
    return hand.platform.sockets();
  }

  private static int create(Hand hand) {
    return hand.held.add(sockets(hand).createTcp(false), FileKind.TCP);
  }

  private static int bound(Hand hand) {
    int socket = create(hand);
    sockets(hand).bind(socket, ANY_PORT);
    return socket;
  }

  private static void talk(Hand hand) {
    int listener = bound(hand);
    sockets(hand).listen(listener, 1);
    hand.say(sockets(hand).accept(listener));
    int caller = create(hand);
    sockets(hand).connect(caller, sockets(hand).localEndpoint(listener));
    await(hand, caller, Descriptors.WRITABLE);
    await(hand, listener, Descriptors.READABLE);
    int callee = sockets(hand).accept(listener);
    hand.say(sockets(hand).localEndpoint(callee).equals(sockets(hand).localEndpoint(listener)));
    if (hand.oneIn(2)) {
      send(hand, callee);
      await(hand, caller, Descriptors.READABLE);
      receive(hand, caller);
    }
    send(hand, caller);
    await(hand, callee, Descriptors.READABLE);
    boolean unread = hand.oneIn(2);
    if (!unread) {
      receive(hand, callee);
    }
    hand.attempt(() -> sockets(hand).listen(caller, 1));
    hand.platform.descriptors().close(callee);
    await(hand, caller, Descriptors.READABLE);
    receive(hand, caller);
    receive(hand, caller);
    if (unread) {
      send(hand, caller);
    }
  }

  /** A socket that has never sent owes nothing. One that does is tested between namespaces. */
  private static void unacknowledged(Hand hand) {
    hand.say(sockets(hand).unacknowledgedNanos(hand.oneIn(4) ? -1 : bound(hand)));
  }

  private static void refused(Hand hand) {
    Endpoint.Inet nobody = sockets(hand).localEndpoint(bound(hand));
    int caller = create(hand);
    sockets(hand).connect(caller, nobody);
    await(hand, caller, Descriptors.READABLE);
    if (hand.oneIn(2)) {
      send(hand, caller);
    } else {
      receive(hand, caller);
    }
  }

  private static void sharePort(Hand hand) {
    int first = bound(hand);
    if (hand.oneIn(2)) {
      sockets(hand).listen(first, 1);
    }
    int second = create(hand);
    sockets(hand).bind(second, sockets(hand).localEndpoint(first));
    hand.say("bound");
    sockets(hand).listen(first, 1);
    sockets(hand).listen(second, 1);
  }

  private static void misuse(Hand hand) {
    int socket = hand.oneIn(2) ? create(hand) : bound(hand);
    switch (hand.below(7)) {
      case 0 -> sockets(hand).bind(socket, ANY_PORT);
      case 1 -> sockets(hand).bind(create(hand), new Endpoint.Inet("::1", 0));
      case 2 -> hand.say(sockets(hand).accept(socket));
      case 3 -> send(hand, socket);
      case 4 -> receive(hand, socket);
      case 5 -> hand.say(sockets(hand).localEndpoint(socket).ip());
      default -> sockets(hand).localEndpoint(FileMoves.file(hand));
    }
  }

  /** Only numeric addresses, for which no name server is asked. */
  private static void addresses(Hand hand) {
    hand.say(sockets(hand).resolve(hand.pick(List.of(LOOPBACK, "10.1.2.3"))));
    hand.say(sockets(hand).interfaces().stream().filter(i -> i.ip().equals(LOOPBACK)).toList());
  }

  private static void send(Hand hand, int socket) {
    hand.say(sockets(hand).send(socket, ByteBuffer.wrap(new byte[] {1, 2, 3}), Sockets.NONE));
  }

  private static void receive(Hand hand, int socket) {
    ByteBuffer buffer = ByteBuffer.allocateDirect(8);
    hand.attempt(() -> hand.say(sockets(hand).receive(socket, buffer).bytes()));
  }

  private static void await(Hand hand, int socket, int event) {
    int[] ready =
        hand.platform.descriptors().poll(new int[] {socket}, new int[] {event}, PATIENCE_NANOS);
    hand.passIf(ready[0] == 0);
  }
}
