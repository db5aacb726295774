package dev.muster.grid;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.MusterException;
import dev.muster.grid.GridOptions.BlockRule;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlacementTest {
  private static final GridOptions DEFAULTS = GridOptions.defaults();

  @ParameterizedTest
  @CsvSource({
    "4.4.4.4, 8, 2.2.2.1",
    "4.6, 12, 2.6",
    "4.4.2.2, 4, 2.2.1.1",
    "15.5, 25, 5.5",
    "8.3, 8, 8.1",
    "6, 1, 1",
    "6.6, 4, 2.2"
  })
  void g4RoundRobin(String grid, int nodeSize, String block) {
    assertThat(place(grid, nodeSize, DEFAULTS.rule(BlockRule.ROUND_ROBIN)).block())
        .isEqualTo(Extents.parse(block));
  }

  @ParameterizedTest
  @CsvSource({
    "4.4.2.2, 4, 1.1.2.2, 128",
    "7.14, 7, 7.1, 98",
    "4.6, 12, 4.3, 8",
    "4.4.4.4, 8, 2.2.2.1, 640",
    "7.7, 7, 1.7, 49",
    "2.3, 6, 2.3, 0",
    "2.1, 1, 1.1, 2"
  })
  void x29TheDefaultCutsFewestLinksAndBreaksTiesAsStated(
      String grid, int nodeSize, String block, int cut) {
    Placement placement = place(grid, nodeSize, DEFAULTS);
    assertThat(placement.block()).isEqualTo(Extents.parse(block));
    assertThat(placement.offNodeLinks()).isEqualTo(cut);
  }

  @Test
  void x29RoundRobinCutsMoreAndKnowsNoLargePrime() {
    GridOptions options = DEFAULTS.rule(BlockRule.ROUND_ROBIN);
    assertThat(place("4,4,2,2", 4, options).offNodeLinks()).isEqualTo(192);
    assertThat(place("4,4,2,2", 4, options).links()).isEqualTo(256);
    refused(() -> place("7,7", 7, options), "2, 3 and 5");
  }

  @Test
  void g5TheVariableWinsOverTheRuleButNotOverAGivenBlock() {
    Extents grid = Extents.of(4, 4, 2, 2);
    assertThat(Placement.of(grid, 4, List.of(), DEFAULTS.withVariable(grid, "2.2.1.1")).block())
        .isEqualTo(Extents.of(2, 2, 1, 1));
    GridOptions given = DEFAULTS.block(Extents.of(4, 1, 1, 1));
    assertThat(given.withVariable(grid, "nonsense"))
        .isEqualTo(given)
        .hasSameHashCodeAs(given)
        .isNotEqualTo(DEFAULTS);
    assertThat(DEFAULTS.withVariable(grid, " "))
        .isEqualTo(DEFAULTS)
        .isNotEqualTo(DEFAULTS.hypercube(false))
        .isNotEqualTo(DEFAULTS.rule(BlockRule.ROUND_ROBIN));
  }

  @ParameterizedTest
  @CsvSource({
    "2.0, is 0",
    "2.-2, is -2",
    "3.1, on axis 0",
    "2.2.1, has 3 axes",
    "2.1, a node has 4",
    "two, not a list",
    "2..2, not a list",
    "2.99999999999, not a list"
  })
  void g5AWrongVariableIsNamed(String value, String cause) {
    refused(
        () -> place("4,4", 4, DEFAULTS.withVariable(Extents.of(4, 4), value)),
        "GRID_SHM_DIMS_2",
        cause);
  }

  @Test
  void g6PlainPlacement() {
    Placement placement = place("4,4", 4, DEFAULTS);
    assertThat(placement.newRanks())
        .containsExactly(0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15);
    assertThat(placement.nodeGrid()).isEqualTo(Extents.of(2, 2));
  }

  @Test
  void g2NodesNeedNotBeConsecutive() {
    assertThat(
            Placement.of(Extents.of(6), List.of(0, 1, 1, 2, 0, 2), List.of(), DEFAULTS).newRanks())
        .containsExactly(0, 2, 3, 4, 1, 5);
  }

  @Test
  void x25ImpossibleNodesAreRefused() {
    Extents grid = Extents.of(2, 3);
    refused(
        () -> Placement.of(grid, List.of(0, 0, 1, 1, 1, 2), List.of(), DEFAULTS),
        "unequal",
        "rank 2 of 3");
    refused(
        () -> Placement.of(grid, List.of(0, 0, 0, 0), List.of(), DEFAULTS),
        "6 positions",
        "4 ranks");
    refused(
        () -> Placement.of(grid, List.of(1, 1, 1, 0, 0, 0), List.of(), DEFAULTS), "node 0 is due");
    refused(
        () -> Placement.of(grid, List.of(0, 0, 0, -1, -1, -1), List.of(), DEFAULTS),
        "node 1 is due");
    refused(() -> Placement.of(grid, 4, List.of(), DEFAULTS), "equal nodes of 4");
    refused(() -> Placement.of(grid, 0, List.of(), DEFAULTS), "equal nodes of 0");
    refused(() -> Placement.of(grid, 2, List.of("a", "b"), DEFAULTS), "2 host names for 3 nodes");
  }

  @ParameterizedTest
  @CsvSource({"r1i2n10, 329", "r0i0n0, 0", "r0i0n9-ib0.example.org, 8", "r3i7n34, 1023"})
  void g7Addresses(String host, int address) {
    assertThat(Placement.of(Extents.of(2), 2, List.of(host), DEFAULTS).hypercubeAddresses())
        .containsExactly(address);
  }

  @Test
  void g7AxisZeroHasTheLowestBits() {
    assertThat(Placement.of(Extents.of(2, 4), 1, cube(16, 8), DEFAULTS).newRanks())
        .containsExactly(0, 4, 1, 5, 3, 7, 2, 6);
  }

  @Test
  void g8TheGrayCodeIsDecoded() {
    List<Integer> positions = Placement.of(Extents.of(8), 1, cube(0, 8), DEFAULTS).newRanks();
    assertThat(IntStream.range(0, 8).map(positions::indexOf))
        .containsExactly(0, 1, 3, 2, 6, 7, 5, 4);
  }

  @Test
  void g8EveryStepIsOneHopInWhateverOrderTheHostsCome() {
    List<String> hosts = new ArrayList<>(cube(256, 128));
    Collections.shuffle(hosts.subList(1, hosts.size()), new Random(1));
    Extents grid = Extents.of(16, 4, 4);
    Placement placement = Placement.of(grid, 2, hosts, DEFAULTS);
    IntFunction<Integer> address =
        rank -> placement.hypercubeAddresses().get(placement.newRanks().indexOf(rank) / 2);
    for (int rank = 0; rank < grid.volume(); rank++) {
      for (int axis = 0; axis < grid.axes(); axis++) {
        assertThat(
                Integer.bitCount(
                    address.apply(rank) ^ address.apply(grid.neighbourOf(rank, Face.upper(axis)))))
            .isLessThanOrEqualTo(1);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "2, 1, r0i0n0 login, mixed",
    "2, 1, login r0i0n0, mixed",
    "2, 1, r0i0n7 r0i0n8, outside",
    "1, 1, r4i0n0, outside",
    "1, 1, r0i8n0, outside",
    "1, 1, r0i0n36, outside",
    "1, 1, r0i0n99999999999, outside",
    "3, 1, r0i0n0 r0i0n1 r0i0n2, powers of two",
    "6, 3, r0i0n0 r0i0n1, powers of two",
    "4, 2, r0i0n0 r0i0n2, addresses 0 to 1",
    "2, 1, r0i0n1 r0i0n0, addresses 1 to 2",
    "2, 1, r0i0n1 r0i0n1, one each"
  })
  void x26X27HostsThatFormNoHypercubeAreRefusedUnlessItIsOff(
      int extent, int nodeSize, String names, String cause) {
    List<String> hosts = List.of(names.split(" "));
    refused(
        () -> Placement.of(Extents.of(extent), nodeSize, hosts, DEFAULTS),
        cause,
        "turn hypercube placement off");
    assertThat(
            Placement.of(Extents.of(extent), nodeSize, hosts, DEFAULTS.hypercube(false)).newRanks())
        .isSorted();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "4,2,1",
        "4.2.1",
        "4x2x1",
        " 4, 2, 1\r\n",
        "4 2 1",
        "4-2-1",
        "4:2/1",
        "[4, 2, 1]",
        "\"4.2.1\""
      })
  void extentsAreReadAsPeopleWriteThem(String text) {
    assertThat(Extents.parse(text)).isEqualTo(Extents.of(4, 2, 1)).hasToString("4,2,1");
  }

  @Test
  void extentsHaveLimitsThatNoOverflowGetsPast() {
    assertThat(Extents.of(1024, 1024).volume()).isEqualTo(Extents.MAX_VOLUME);
    assertThat(Extents.parse("1" + ",1".repeat(15)).axes()).isEqualTo(Extents.MAX_AXES);
    refused(() -> Extents.of(1024, 1025), "more than 1048576");
    refused(() -> Extents.of(65536, 65536, 65536, 65536), "more than 1048576");
    refused(() -> Extents.parse("1" + ",1".repeat(16)), "17 axes");
    refused(() -> Extents.of(), "0 axes");
    refused(() -> Extents.parse("?".repeat(101)), "'" + "?".repeat(100) + "...'");
  }

  @Test
  void positionsAreRowMajorAndWrapRound() {
    Extents grid = Extents.of(2, 1, 3);
    assertThat(grid.coordinatesOf(5)).containsExactly(1, 0, 2);
    assertThat(grid.indexOf(List.of(-1, 7, 4))).isEqualTo(4);
    assertThat(
            Stream.of(Face.lower(0), Face.upper(0), Face.upper(1), Face.lower(2), Face.upper(2))
                .map(face -> grid.neighbourOf(5, face)))
        .containsExactly(2, 2, 5, 4, 3);
    refused(() -> grid.along(3), "no axis 3");
    refused(() -> grid.indexOf(List.of(0)), "1 coordinates");
    assertThatThrownBy(() -> grid.coordinatesOf(6)).hasMessageContaining("INVALID_RANK");
  }

  private static Placement place(String grid, int nodeSize, GridOptions options) {
    return Placement.of(Extents.parse(grid), nodeSize, List.of(), options);
  }

  /** The names of hosts with consecutive addresses. */
  private static List<String> cube(int first, int count) {
    return IntStream.range(first, first + count)
        .mapToObj(at -> "r" + at / 256 + "i" + at / 32 % 8 + "n" + (at / 8 % 4 * 9 + at % 8))
        .toList();
  }

  private static void refused(Runnable call, String... words) {
    assertThatThrownBy(call::run)
        .isInstanceOf(MusterException.class)
        .hasMessageStartingWith("INVALID_ARGUMENT")
        .hasMessageContainingAll(words);
  }
}
