package dev.muster.cli.grid;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Invocation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GridCommandTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--dims 4,4 --ranks-per-node 4 | newRank | [0,1,4,5,2,3,6,7,8,9,12,13,10,11,14,15]",
        "--dims 4,4,2,2 --ranks-per-node 4 | block | [1,1,2,2]",
        "--dims 4,4,2,2 --ranks-per-node 4 --block round-robin | offNodeLinks | 192",
        "--dims 4,4 --block 4,1 | nodeGrid | [1,4]",
        "--dims 4 --hosts r0i0n0,r0i0n1,r0i0n2,r0i0n3 | newRank | [0,1,3,2]",
        "--dims 4 --hosts r0i0n0,r0i0n1,r0i0n2,login --hypercube 0 | newRank | [0,1,2,3]"
      })
  void scriptsGetThePlacement(String flags, String key, String value) {
    assertThat(muster(("grid --json " + flags).split(" ")).json().get(key)).hasToString(value);
  }

  @Test
  void peopleGetAPicture() {
    assertThat(muster("grid", "--dims", "2,2,4", "--block", "2,1,2", "--hosts", "a,b,c,d").out())
        .isEqualTo(
            """
        grid   2,2,4 (16 ranks)
        block  2,1,2 (as given)
        nodes  1,2,2
        links  24 of 48 leave their node

        The old rank at each position, with lines between nodes. New ranks count along the rows.

        0,*,*             1,*,*
         0  1 |  4  5      2  3 |  6  7
        ------+------     ------+------
         8  9 | 12 13     10 11 | 14 15

        a  ranks 0-3    from 0,0,0
        b  ranks 4-7    from 0,0,2
        c  ranks 8-11   from 0,1,0
        d  ranks 12-15  from 0,1,2
        """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--dims 4,0 | is 0", "--dims 4,4 --ranks-per-node 3 | equal nodes of 3",
            "--dims 4,4 --hosts a,b,c | 3 equal nodes",
        "--dims 4,4 --ranks-per-node 4 --block 4,2 | a node has 4",
            "--dims 2 --hosts r0i0n0,b | mixed", "--dims 2 --hosts a, | empty name",
        "--dims 2 --block best | fewest-links", "--dims 2 --hypercube 2 | 0 or 1",
            "--dims 65536,65536 | more than"
      })
  void aWrongCallNamesItsCause(String flags, String cause) {
    Invocation call = muster(("grid " + flags).split(" "));
    assertThat(call.status()).isEqualTo(2);
    assertThat(call.err()).contains(cause).hasLineCount(1);
  }
}
