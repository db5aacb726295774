package dev.muster.core.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.plan.RankTable;
import dev.muster.core.support.Fuzz;
import dev.muster.core.support.WireReader;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Bytes are refused, or are a directory in which every rank has a node and an address. */
public class DirectoryFuzzTest {
  /** Jazzer's way in. */
  public static void fuzzerTestOneInput(byte[] input) {
    var _ = isDirectory(input);
  }

  @Test
  void damagedDirectories() {
    Fuzz.run(
        List.of(onNodes("a"), onNodes("abc"), onNodes("abcabcabcabc")),
        DirectoryFuzzTest::isDirectory);
  }

  @Test
  void nodesAreLedAndNumberedByTheirLowestRanks() {
    RankTable table = Directory.fromBytes(onNodes("cabaa")).table();

    assertThat(table.leaders()).containsExactly(0, 1, 2);
    assertThat(table.members(1)).containsExactly(1, 3, 4);
    assertThat(table.largestNode()).isEqualTo(3);
  }

  private static byte[] onNodes(String nodes) {
    return Directory.of(
            nodes
                .chars()
                .mapToObj(node -> new Message.Location("n" + node, "10.0.0." + node, 1))
                .toList())
        .toBytes();
  }

  private static boolean isDirectory(byte[] input) {
    Directory directory;
    try {
      directory = Directory.fromBytes(input);
    } catch (WireReader.Malformed refused) {
      return false;
    }
    RankTable table = directory.table();
    for (int rank = 0; rank < table.ranks(); rank++) {
      assertThat(table.members(table.nodeOf(rank))).contains(rank).startsWith(table.leaderOf(rank));
      assertThat(directory.endpoint(rank).port()).isNotNegative();
    }
    return true;
  }
}
