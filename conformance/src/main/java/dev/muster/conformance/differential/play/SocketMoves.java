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
          new Action("bind", 2, hand -> sockets(hand).bind(socket(hand), endpoint(hand))),
          new Action("listen", 2, hand -> listen(hand, socket(hand))),
          new Action("connect", 2, hand -> sockets(hand).connect(socket(hand), endpoint(hand))),
          new Action("serve", 4, SocketMoves::serve),
          new Action("dial", 6, hand -> sockets(hand).connect(create(hand), endpoint(hand))),
          new Action("accept", 6, SocketMoves::accept),
          new Action("send", 12, SocketMoves::send),
          new Action("receive", 12, SocketMoves::receive),
          new Action("flood", 1, SocketMoves::flood));

  private SocketMoves() {}

  private static Sockets sockets(Hand hand) {
    return hand.platform.sockets();
  }

  private static int socket(Hand hand) {
    FileKind[] wrong = {FileKind.FILE, FileKind.BELL, FileKind.DIRECTORY};
    return DescriptorMoves.choose(hand, FileKind.SOCKET, SocketMoves::createPair, wrong).number();
  }

  private static Endpoint endpoint(Hand hand) {
    if (hand.oneIn(3)) {
      return new Endpoint.File(FileMoves.path(hand));
    }
    String name = hand.board.directory() + "/s";
    int length = hand.oneIn(8) ? Endpoint.MAX_BYTES + hand.below(2) : name.length();
    return new Endpoint.Abstract(name + "s".repeat(length - name.length()));
  }

  private static int create(Hand hand) {
    return hand.held.add(sockets(hand).create(), FileKind.SOCKET);
  }

  private static void createPair(Hand hand) {
    Sockets.Pair pair = sockets(hand).createPair();
    hand.held.add(pair.first(), FileKind.SOCKET);
    hand.held.add(pair.second(), FileKind.SOCKET);
  }

  private static void listen(Hand hand, int socket) {
    sockets(hand).listen(socket, hand.oneOf(0, 1, 1, 8, -1));
  }

  private static void serve(Hand hand) {
    int socket = create(hand);
    sockets(hand).bind(socket, endpoint(hand));
    listen(hand, socket);
  }

  /** On one socket, or on all, so that a listener is seldom missed. */
  private static void accept(Hand hand) {
    List<Integer> asked =
        hand.oneIn(3)
            ? List.of(socket(hand))
            : hand.held.descriptors.stream().map(Holdings.Descriptor::number).toList();
    for (int socket : asked) {
      hand.attempt(() -> hand.say(keep(hand, sockets(hand).accept(socket), FileKind.SOCKET)));
    }
  }

  private static void send(Hand hand) {
    int socket = socket(hand);
    byte[] bytes = new byte[hand.oneOf(0, 1, 3, 3, 8)];
    Arrays.fill(bytes, (byte) hand.below(256));
    ByteBuffer buffer = ByteBuffer.wrap(bytes);
    hand.say(
        sockets(hand).send(socket, buffer, hand.oneIn(3) ? FileMoves.file(hand) : Sockets.NONE));
    hand.say(buffer.position());
  }

  private static void receive(Hand hand) {
    ByteBuffer buffer = ByteBuffer.allocate(hand.oneOf(0, 1, 2, 4, 64, 64, 64));
    Sockets.Received received = sockets(hand).receive(socket(hand), buffer);
    hand.say(received.bytes());
    hand.say(HexFormat.of().formatHex(buffer.array(), 0, buffer.position()));
    if (keep(hand, received.descriptor(), FileKind.FILE)) {
      hand.say("a file of " + hand.platform.storage().size(received.descriptor()));
    }
  }

  /** How much fits is a setting of the machine, so only what follows from being full is told. */
  private static void flood(Hand hand) {
    Sockets.Pair pair = sockets(hand).createPair();
    int[] sender = {hand.held.add(pair.first(), FileKind.SOCKET)};
    int receiver = hand.held.add(pair.second(), FileKind.SOCKET);
    int[] wanted = {Descriptors.WRITABLE};
    ByteBuffer buffer = ByteBuffer.allocate(64 * 1024);
    long inFlight = 0;
    while (sockets(hand).send(sender[0], buffer.clear(), Sockets.NONE) > 0) {
      inFlight += buffer.position();
    }
    hand.say(hand.platform.descriptors().poll(sender, wanted, 0)[0]);
    while (sockets(hand).receive(receiver, buffer.clear()).bytes() > 0) {
      inFlight -= buffer.position();
    }
    hand.say(inFlight);
    hand.say(hand.platform.descriptors().poll(sender, wanted, 0)[0]);
  }

  private static boolean keep(Hand hand, int descriptor, FileKind kind) {
    if (descriptor != Sockets.NONE) {
      hand.held.add(descriptor, kind);
    }
    return descriptor != Sockets.NONE;
  }
}
