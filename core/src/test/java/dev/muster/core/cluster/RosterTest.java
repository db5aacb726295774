package dev.muster.core.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.core.control.Message.Whereabouts;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RosterTest {
  private static Roster onNodes(String nodes, List<Integer> arrivals) {
    return Roster.of(
        nodes.chars().mapToObj(node -> new Whereabouts("n" + node, "10.0.0." + node, 1)).toList(),
        arrivals);
  }

  @Test
  void nodesAreLedAndNumberedByTheirLowestRanks() {
    Roster roster = Roster.fromBytes(onNodes("cabaa", List.of(0, 4, 3, 2, 1)).toBytes());
    assertThat(roster.leaders()).containsExactly(0, 1, 2);
    assertThat(roster.members(1)).containsExactly(1, 3, 4);
    assertThat(roster.largestNode()).isEqualTo(3);
  }

  @ParameterizedTest
  @CsvSource({
    "1, 2, 1 0 2",
    "0, 8, 0 8",
    "0, 9, 0 1 9",
    "16, 17, 16 1 0 2 17",
    "73, 10, 73 9 1 10"
  })
  void aRouteClimbsNoHigherThanItMust(int from, int to, String expected) {
    Roster roster = onNodes("a".repeat(80), IntStream.range(0, 80).boxed().toList());
    List<Integer> route = new ArrayList<>(List.of(from));
    while (route.getLast() != to && route.size() < 10) {
      route.add(roster.nextHop(route.getLast(), to));
    }
    assertThat(route).map(String::valueOf).containsExactly(expected.split(" "));
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 0, 2})
  void anOrderOfArrivalMustHaveEachRankOnce(int second) {
    byte[] bytes =
        new WireWriter()
            .putInts(new int[] {0, 0})
            .putInts(new int[] {0, second})
            .putInt(1)
            .putText("10.0.0.1")
            .toBytes();
    assertThatThrownBy(() -> Roster.fromBytes(bytes)).isInstanceOf(WireReader.Malformed.class);
  }
}
