package dev.muster.core.network.ib;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.Verbs.Gid;
import dev.muster.platform.Verbs.GidEntry;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PortChoiceTest {
  private static final Gid LINK_LOCAL = new Gid(0xfe80L << 48, 1);
  private static final Gid IPV6 = new Gid(0xfd00_0000_0000_0007L, 1);
  private static final List<GidEntry> TABLE =
      List.of(
          new GidEntry(0, LINK_LOCAL, 1),
          new GidEntry(1, LINK_LOCAL, 2),
          new GidEntry(2, new Gid(0, 0xffff_0a01_0005L), 1),
          new GidEntry(3, new Gid(0, 0xffff_0a01_0005L), 2),
          new GidEntry(5, new Gid(0, 0xffff_c0a8_0105L), 2),
          new GidEntry(7, IPV6, 2));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "mlx5 | mlx5_10 | 1 | true",
        "=mlx5_1 | mlx5_10 | 1 | false",
        "=mlx5_0:1, mlx5_1:1 | mlx5_1 | 1 | true",
        "=mlx5_0:1,mlx5_1:1 | mlx5_1 | 2 | false",
        "^=mlx5_1,mlx5_4 | mlx5_4 | 1 | false",
        "^=mlx5_1,mlx5_4 | mlx5_10 | 1 | true",
        "=mlx5_0::0:1 | mlx5_0 | 2 | true",
        "^mlx5_0, | mlx5_1 | 1 | true"
      })
  void portsAreFilteredAsInNccl(String filter, String card, int port, boolean allowed) {
    assertThat(PortSearch.allows(filter, card, port)).isEqualTo(allowed);
  }

  @ParameterizedTest
  @CsvSource({
    ", true, 2, , 3",
    ", true, 1, , 2",
    ", false, 2, , 7",
    ", true, 2, 192.168.0.0/16, 5",
    ", true, 2, fd00:0:0:7::/64, 7",
    ", true, 2, 10.2.0.0/16, ",
    "1, true, 2, , 1",
    "4, true, 2, , "
  })
  void aGidIsChosenAsInNccl(Long index, boolean ipv4, int version, String range, Integer chosen) {
    Optional<GidRange> within =
        Optional.ofNullable(range).map(text -> GidRange.SYNTAX.read(text).orElseThrow());
    GidChoice choice = new GidChoice(Optional.ofNullable(index), ipv4, version, within);
    assertThat(choice.among(TABLE).map(GidEntry::index)).isEqualTo(Optional.ofNullable(chosen));
  }

  @ParameterizedTest
  @ValueSource(strings = {"10.0.0.0", "10.0.0.256/8", "10.0.0.0/33", "1::2::3/8", "fd00:1/8", "/8"})
  void aBadRangeIsRefused(String text) {
    assertThat(GidRange.SYNTAX.read(text)).isEmpty();
  }
}
