package dev.muster.conformance.differential.play;

import dev.muster.conformance.differential.play.Holdings.Descriptor;
import dev.muster.conformance.differential.play.Holdings.FileKind;
import dev.muster.platform.Descriptors;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** Closing, polling, eventfds, and handing descriptors to the other process. */
final class DescriptorMoves {
  /** Never open. A descriptor that was just closed will not do: the JVM may have reused it. */
  static final Descriptor NOT_OPEN = new Descriptor(Integer.MAX_VALUE - 9, FileKind.NOTHING, "", 0);

  static final List<Action> ALL =
      List.of(
          new Action("close", 5, DescriptorMoves::close),
          new Action("poll", 5, DescriptorMoves::poll),
          new Action("ring", 1, hand -> hand.platform.descriptors().signal(eventfd(hand))),
          new Action("silence", 1, hand -> hand.platform.descriptors().drain(eventfd(hand))),
          new Action("hand over", 3, hand -> handOver(hand, hand.pick(hand.held.descriptors))),
          new Action("take over", 4, DescriptorMoves::takeOver));

  private static final int LABEL_BYTES = 32;

  private DescriptorMoves() {}

  /** Mostly a descriptor of the right kind, and now and then one of a wrong kind, or none. */
  static Descriptor choose(Hand hand, FileKind right, Consumer<Hand> maker, FileKind... wrong) {
    if (hand.oneIn(8)) {
      List<Descriptor> choices = new ArrayList<>(List.of(NOT_OPEN));
      hand.held.descriptors.stream()
          .filter(descriptor -> List.of(wrong).contains(descriptor.kind()))
          .forEach(choices::add);
      return hand.pick(choices);
    }
    return hand.pickOrMake(hand.held.descriptors, d -> d.kind() == right, maker).orElse(NOT_OPEN);
  }

  static void close(Hand hand) {
    Descriptor descriptor = hand.oneIn(20) ? NOT_OPEN : hand.pick(hand.held.descriptors);
    hand.platform.descriptors().close(descriptor.number());
    hand.held.descriptors.remove(descriptor);
  }

  private static void poll(Hand hand) {
    List<Integer> all = new ArrayList<>(List.of(hand.held.wire));
    hand.held.descriptors.forEach(descriptor -> all.add(descriptor.number()));
    if (hand.oneIn(10)) {
      all.add(hand.oneOf(NOT_OPEN.number(), -1));
    }
    int both = Descriptors.READABLE | Descriptors.WRITABLE;
    int[] wanted = new int[all.size()];
    Arrays.setAll(wanted, _ -> hand.oneOf(both, both, Descriptors.READABLE, Descriptors.WRITABLE));
    int[] descriptors = all.stream().mapToInt(Integer::intValue).toArray();
    hand.say(
        Arrays.toString(
            hand.platform.descriptors().poll(descriptors, wanted, hand.oneOf(0, 1000))));
  }

  private static int eventfd(Hand hand) {
    Consumer<Hand> maker = h -> h.held.add(h.platform.descriptors().createEventFd(), FileKind.BELL);
    return choose(hand, FileKind.BELL, maker).number();
  }

  /** Sends a copy over the wire, with a label that says what it is. */
  static void handOver(Hand hand, Descriptor descriptor) {
    hand.passIf(hand.held.wire == Sockets.NONE);
    String label = descriptor.kind() + "," + descriptor.content() + "," + descriptor.bytes() + ",";
    byte[] bytes = Arrays.copyOf(label.getBytes(StandardCharsets.UTF_8), LABEL_BYTES);
    hand.platform.sockets().send(hand.held.wire, ByteBuffer.wrap(bytes), descriptor.number());
  }

  static void takeOver(Hand hand) {
    hand.passIf(hand.held.wire == Sockets.NONE);
    ByteBuffer bytes = ByteBuffer.allocate(LABEL_BYTES);
    Sockets.Received received = hand.platform.sockets().receive(hand.held.wire, bytes);
    hand.say(received.bytes());
    if (received.descriptor() != Sockets.NONE) {
      String[] label = new String(bytes.array(), StandardCharsets.UTF_8).split(",", -1);
      hand.held.descriptors.add(
          new Descriptor(
              received.descriptor(),
              FileKind.valueOf(label[0]),
              label[1],
              Long.parseLong(label[2])));
    }
  }
}
