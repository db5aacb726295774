package dev.muster.conformance.network;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.network.Piece;
import dev.muster.cuda.HostBackend;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Socket network over this machine's loopback. */
@Timeout(120)
class LoopbackTest {
  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "::1"})
  void everyPairSwapsEverySize(String ip) throws Exception {
    Assumptions.assumeTrue(
        HostBackend.platform().sockets().interfaces().stream()
            .anyMatch(each -> each.ip().equals(ip)),
        "this machine has no " + ip);
    run(3, ip, peer -> peer.swap(peer.others(), SocketNetworkTest.SIZES));
  }

  /** The sender's pages are mostly untouched, so this takes 2 GiB of memory. */
  @Test
  void aPieceMayBeLargerThanTwoGibibytes() throws Exception {
    long bytes = (1L << 31) + 4096 + 3;
    run(
        2,
        "127.0.0.1",
        peer -> {
          long address = peer.map(bytes);
          MemorySegment memory = peer.memory().view(address, bytes);
          long[] marks = {0, (1 << 30) - 1, 1 << 30, 1L << 31, bytes - 1};
          List<Piece> piece = List.of(new Piece(1 - peer.rank(), address, bytes, 0));
          if (peer.rank() == 0) {
            for (int i = 0; i < marks.length; i++) {
              memory.set(ValueLayout.JAVA_BYTE, marks[i], (byte) (i + 1));
            }
            peer.transport().exchange(piece, List.of());
          } else {
            peer.transport().exchange(List.of(), piece);
            assertThat(Arrays.stream(marks).map(at -> memory.get(ValueLayout.JAVA_BYTE, at)))
                .containsExactly(1L, 2L, 3L, 4L, 5L);
          }
        });
  }

  private static void run(int size, String ip, Peers.Script script) throws Exception {
    Peers peers = new Peers(size);
    peers.usualIp = _ -> Optional.of(ip);
    peers.onThreads(HostBackend.platform(), script);
    assertThat(peers.failures).isEmpty();
  }
}
