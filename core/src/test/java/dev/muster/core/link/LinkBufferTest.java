package dev.muster.core.link;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.plan.Fifos;
import dev.muster.core.plan.RankTable;
import dev.muster.platform.Port;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LinkBufferTest {
  @ParameterizedTest
  @CsvSource({"2, 1, 64", "3, 4096, 1", "8, 8388608, 16", "128, 1, 1", "128, 8388608, 2"})
  void nothingOverlapsAndEveryFifoFits(int ranks, long size, int blocks) {
    LinkBuffer layout = new LinkBuffer(ranks, blocks, Fifos.roomForPeer(size, ranks, false));
    Fifos fifos = Fifos.of(size, RankTable.ofOneNode(ranks), blocks, false);
    List<Integer> peers = IntStream.range(0, ranks).filter(peer -> peer != 1).boxed().toList();
    long end = LinkBuffer.echo(ranks);
    for (int peer : peers) {
      end = after(end, layout.control(1, peer), (long) fifos.blocks() * Port.CONTROL_BYTES);
    }
    end = after(end, layout.headerBytes(), 0);
    for (int peer : peers) {
      end =
          after(
              end, layout.data(1, peer), (long) fifos.blocks() * fifos.slots() * fifos.slotBytes());
    }

    assertThat(fifos.slotBytes()).isGreaterThanOrEqualTo(16);
    assertThat(layout.bytes()).isBetween(end, size + (160 << 10));
  }

  private static long after(long end, long start, long bytes) {
    assertThat(start).isGreaterThanOrEqualTo(end);
    return start + bytes;
  }
}
