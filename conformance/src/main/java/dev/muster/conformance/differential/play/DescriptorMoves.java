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
          new Action("ring", 1, env -> env.platform.descriptors().signal(eventfd(env))),
          new Action("silence", 1, env -> env.platform.descriptors().drain(eventfd(env))),
          new Action("hand over", 3, env -> handOver(env, env.pick(env.held.descriptors))),
          new Action("take over", 4, DescriptorMoves::takeOver));

  private static final int LABEL_BYTES = 32;

  private DescriptorMoves() {}

  /** Mostly a descriptor of the right kind, and now and then one of a wrong kind, or none. */
  static Descriptor choose(
      MoveEnvironment env, FileKind right, Consumer<MoveEnvironment> maker, FileKind... wrong) {
    if (env.oneIn(8)) {
      List<Descriptor> choices = new ArrayList<>(List.of(NOT_OPEN));
      env.held.descriptors.stream()
          .filter(descriptor -> List.of(wrong).contains(descriptor.kind()))
          .forEach(choices::add);
      return env.pick(choices);
    }
    return env.pickOrMake(env.held.descriptors, d -> d.kind() == right, maker).orElse(NOT_OPEN);
  }

  static void close(MoveEnvironment env) {
    Descriptor descriptor = env.oneIn(20) ? NOT_OPEN : env.pick(env.held.descriptors);
    env.platform.descriptors().close(descriptor.number());
    env.held.descriptors.remove(descriptor);
  }

  private static void poll(MoveEnvironment env) {
    List<Integer> all = new ArrayList<>(List.of(env.held.wire));
    env.held.descriptors.forEach(descriptor -> all.add(descriptor.number()));
    if (env.oneIn(10)) {
      all.add(env.oneOf(NOT_OPEN.number(), -1));
    }
    int both = Descriptors.READABLE | Descriptors.WRITABLE;
    int[] wanted = new int[all.size()];
    Arrays.setAll(wanted, _ -> env.oneOf(both, both, Descriptors.READABLE, Descriptors.WRITABLE));
    int[] descriptors = all.stream().mapToInt(Integer::intValue).toArray();
    env.say(
        Arrays.toString(env.platform.descriptors().poll(descriptors, wanted, env.oneOf(0, 1000))));
  }

  private static int eventfd(MoveEnvironment env) {
    Consumer<MoveEnvironment> maker =
        h -> h.held.add(h.platform.descriptors().createEventFd(), FileKind.BELL);
    return choose(env, FileKind.BELL, maker).number();
  }

  /** Sends a copy over the wire, with a label that says what it is. */
  static void handOver(MoveEnvironment env, Descriptor descriptor) {
    env.passIf(env.held.wire == Sockets.NONE);
    String label = descriptor.kind() + "," + descriptor.content() + "," + descriptor.bytes() + ",";
    byte[] bytes = Arrays.copyOf(label.getBytes(StandardCharsets.UTF_8), LABEL_BYTES);
    env.platform.sockets().send(env.held.wire, ByteBuffer.wrap(bytes), descriptor.number());
  }

  static void takeOver(MoveEnvironment env) {
    env.passIf(env.held.wire == Sockets.NONE);
    ByteBuffer bytes = ByteBuffer.allocate(LABEL_BYTES);
    Sockets.Received received = env.platform.sockets().receive(env.held.wire, bytes);
    env.say(received.bytes());
    if (received.descriptor() != Sockets.NONE) {
      String[] label = new String(bytes.array(), StandardCharsets.UTF_8).split(",", -1);
      env.held.descriptors.add(
          new Descriptor(
              received.descriptor(),
              FileKind.valueOf(label[0]),
              label[1],
              Long.parseLong(label[2])));
    }
  }
}
