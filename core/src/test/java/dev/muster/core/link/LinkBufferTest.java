package dev.muster.core.link;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.control.Board;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LinkBufferTest {
  @ParameterizedTest
  @CsvSource({"2, 1", "3, 4096", "8, 2097152", "128, 1", "128, 2097152"})
  void nothingOverlapsAndEachAnnexHoldsAChild(int ranks, long size) {
    LinkBuffer layout = new LinkBuffer(ranks, size);
    long end = LinkBuffer.echo(ranks);
    for (int word = 0; word < Board.PHASES * ranks; word++) {
      end = after(end, layout.signal(word / ranks, word % ranks), Long.BYTES);
    }
    for (int slot = 0; slot < 2 * ranks; slot++) {
      end = after(end, layout.slot(slot / ranks, slot % ranks), layout.slotBytes());
    }
    LinkBuffer child = new LinkBuffer(ranks, layout.annexSize());
    for (int annex = 0; annex < LinkBuffer.ANNEXES; annex++) {
      end = after(end, layout.annex(annex), child.slot(1, ranks - 1) + child.slotBytes());
    }
    assertThat(layout.bytes()).isBetween(end, 3 * size / 2 + (80 << 10));
  }

  private static long after(long end, long start, long bytes) {
    assertThat(start).isGreaterThanOrEqualTo(end);
    return start + bytes;
  }
}
