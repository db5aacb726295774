package dev.muster.core.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.context.Origin;
import dev.muster.core.diagnosis.Position;
import dev.muster.core.diagnosis.Status;
import dev.muster.core.support.Fuzz;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Descriptors;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Whatever a stranger sends, a channel gives whole messages or ends. It never throws. */
public class FrameFuzzTest {
  /** Jazzer's way in. */
  public static void fuzzerTestOneInput(byte[] input) {
    var _ = yieldsMessages(input);
  }

  @Test
  void damagedFrames() {
    Failure.NativeCall call = new Failure.NativeCall("mmap", NativeError.Source.OS, 12);
    Failure failure =
        new Failure(
            Result.SYSTEM_ERROR,
            OptionalInt.of(1),
            "joining",
            "no room",
            Optional.of(call),
            "Free some.");
    Message.Location place = new Message.Location("node", "10.0.0.1", 1);
    Stream<Message> messages =
        Stream.of(
            new Message.Hello(new byte[16]),
            new Message.Challenge(new byte[32], new byte[16], 0),
            new Message.Claim(new byte[32], 1, 0, 1, 2, Optional.of(place), Optional.of(failure)),
            new Message.Failed(Origin.of(failure), true),
            new Message.Value(true, 1, "a barrier", new byte[2000], Sockets.NONE),
            new Message.Parent(0, place),
            new Message.Query(
                Optional.of(new Position(1, "a call", 2, List.of("count", "3"), true, 1, 0, 0))),
            new Message.Answer(
                List.of(
                    new Status(
                        "world", 1, 1, Status.State.WAITING, 0, "a call", 2, 0, List.of("#1")))),
            new Message.Note(Message.Topic.MEMORY, new byte[8]),
            new Message.Losses(new BitSet(), BitSet.valueOf(new long[] {5})),
            new Message.Leaving(1, 2, 3, ""));
    Fuzz.run(
        messages
            .map(MessageCodec::encode)
            .map(body -> new WireWriter().putBytes(body).putBytes(body).toBytes())
            .toList(),
        FrameFuzzTest::yieldsMessages);
  }

  private static boolean yieldsMessages(byte[] input) {
    List<String> whole = read(input, Integer.MAX_VALUE);
    assertThat(read(input, 7)).as("read in pieces").isEqualTo(whole);
    return !whole.isEmpty();
  }

  private static List<String> read(byte[] input, int piece) {
    Channel channel = new Channel(delivering(ByteBuffer.wrap(input), piece), 0);
    List<String> messages = new ArrayList<>();
    for (int reads = 0; !channel.hasEnded(); reads++) {
      if (reads > input.length) {
        throw new AssertionError("the channel has stopped reading");
      }
      channel.receive();
      for (Message message = channel.next(); message != null; message = channel.next()) {
        messages.add(HexFormat.of().formatHex(MessageCodec.encode(message)));
      }
    }
    return messages;
  }

  private static Platform delivering(ByteBuffer input, int piece) {
    InvocationHandler calls =
        (self, method, arguments) ->
            switch (method.getName()) {
              case "receive" -> {
                ByteBuffer into = (ByteBuffer) arguments[1];
                int count = Math.min(piece, Math.min(into.remaining(), input.remaining()));
                into.put(input.slice(input.position(), count));
                input.position(input.position() + count);
                yield new Sockets.Received(count == 0 ? -1 : count, Sockets.NONE);
              }
              default -> self;
            };
    Class<?>[] parts = {Platform.class, Sockets.class, Descriptors.class};
    return (Platform) Proxy.newProxyInstance(Platform.class.getClassLoader(), parts, calls);
  }
}
