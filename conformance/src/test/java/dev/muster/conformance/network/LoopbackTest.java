package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.DataType;
import dev.muster.platform.Endpoint;
import dev.muster.platform.Memory;
import dev.muster.platform.Platform;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Socket network over this machine's loopback. */
@Timeout(120)
class LoopbackTest {
  private final List<String> log = new CopyOnWriteArrayList<>();

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "::1"})
  void everyPairSwapsEverySize(String ip) throws Exception {
    Platform platform = CPlugin.process(Map.of("NCCL_NET", "Socket", "NCCL_DEBUG", "INFO"), log);
    Assumptions.assumeTrue(
        platform.sockets().interfaces().stream().anyMatch(each -> each.ip().equals(ip)),
        "this machine has no " + ip);
    Ranks ranks = new Ranks(3);
    try (var free = new ServerSocket(0, 1, InetAddress.getByName(ip))) {
      ranks.options = ranks.options.root(new Endpoint.Inet(ip, free.getLocalPort()).toString());
    }
    ranks.onThreads(platform, peer -> peer.swap(Ranks.SIZES));
    ranks.requireSuccess();
    assertThat(log).anyMatch(line -> line.endsWith("TCP at " + ip));
  }

  /** The sender's pages are mostly untouched, so this takes 2 GiB of memory. */
  @Test
  void aTransferMayBeLargerThanTwoGibibytes() throws Exception {
    long bytes = (1L << 31) + 4096 + 3;
    long[] marks = {0, (1 << 30) - 1, 1 << 30, 1L << 31, bytes - 1};
    Ranks ranks = new Ranks(2);
    ranks.onThreads(
        CPlugin.process(Map.of("NCCL_NET", "Socket"), log),
        peer -> {
          Memory memory = peer.platform().memory();
          long address = memory.mapAnonymous(bytes);
          MemorySegment view = memory.view(address, bytes);
          if (peer.rank() == 0) {
            for (int i = 0; i < marks.length; i++) {
              view.set(ValueLayout.JAVA_BYTE, marks[i], (byte) (i + 1));
            }
            peer.comm().send(address, bytes, DataType.UINT8, 1, peer.comm().stream());
          } else {
            peer.comm().receive(address, bytes, DataType.UINT8, 0, peer.comm().stream());
            assertThat(Arrays.stream(marks).map(at -> view.get(ValueLayout.JAVA_BYTE, at)))
                .containsExactly(1L, 2L, 3L, 4L, 5L);
          }
          memory.unmap(address, bytes);
        });
    ranks.requireSuccess();
  }
}
