package dev.muster.core.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.Platform;
import dev.muster.platform.Sockets;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ChannelTest {
  @Test
  void aMessageForSeveralIsEncodedOnceAndEachGetsAllOfIt() {
    List<byte[]> arrays = new ArrayList<>();
    List<Integer> lengths = new ArrayList<>();
    InvocationHandler calls =
        (self, method, arguments) -> {
          if (!method.getName().equals("send")) {
            return self;
          }
          ByteBuffer frame = (ByteBuffer) arguments[1];
          assertThat(frame.arrayOffset()).isZero();
          arrays.add(frame.array());
          lengths.add(frame.remaining());
          frame.position(frame.limit());
          return lengths.getLast();
        };
    Class<?>[] parts = {Platform.class, Sockets.class};
    var platform = (Platform) Proxy.newProxyInstance(Platform.class.getClassLoader(), parts, calls);

    Channel.sendToAll(
        List.of(new Channel(platform, 3), new Channel(platform, 4)),
        new Message.Value(false, 1, "an all-gather", new byte[1000], Sockets.NONE));

    assertThat(arrays.get(1)).isSameAs(arrays.get(0));
    assertThat(lengths).containsExactly(arrays.get(0).length, arrays.get(0).length);
  }
}
