package dev.muster.core.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.core.control.Message;
import dev.muster.core.support.Fuzz;
import dev.muster.core.support.WireReader;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Bytes are refused, or are a roster in which every rank has a node and can be reached. */
public class RosterFuzzTest {
  /** Jazzer's way in. */
  public static void fuzzerTestOneInput(byte[] input) {
    var _ = isRoster(input);
  }

  @Test
  void damagedRosters() {
    Fuzz.run(List.of(roster(1), roster(3), roster(12)), RosterFuzzTest::isRoster);
  }

  private static byte[] roster(int ranks) {
    return Roster.of(
            IntStream.range(0, ranks)
                .mapToObj(rank -> new Message.Whereabouts("node " + rank % 3, "10.0.0.1", 1))
                .toList(),
            IntStream.range(0, ranks).mapToObj(place -> (ranks - place) % ranks).toList())
        .toBytes();
  }

  private static boolean isRoster(byte[] input) {
    Roster roster;
    try {
      roster = Roster.fromBytes(input);
    } catch (WireReader.Malformed refused) {
      return false;
    }
    for (int rank = 0; rank < roster.ranks(); rank++) {
      int node = roster.nodeOf(rank);
      assertThat(roster.members(node)).contains(rank).startsWith(roster.leader(node));
      if (rank != 0) {
        assertThat(roster.nextHop(roster.nextHop(rank, 0), rank)).isEqualTo(rank);
      }
    }
    return true;
  }
}
