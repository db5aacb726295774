package dev.muster.cli.bench;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Invocation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BenchCommandTest {
  @Test
  void oneRunChecksEveryOperationInEachTypeAndKindOfMemory() {
    Invocation bench =
        bench(
            "--ranks 3 --sizes 100,20K --type float32,bfloat16 --memory ordinary,registered,buffer"
                + " --op allReduce,reduce,broadcast,allGather,reduceScatter,allToAll,sendReceive");

    assertThat(bench.status()).as(bench.out()).isZero();
    assertThat(bench.column("results", "name")).hasSize(2 * 2 * 3 * 7).contains("allToAll");
    assertThat(bench.column("results", "type")).containsOnly("float32", "bfloat16");
    assertThat(bench.column("results", "memory")).containsOnly("ordinary", "registered", "buffer");
  }

  @ParameterizedTest
  @CsvSource({
    "--type bfloat16, --op allReduce",
    "--bytes 1K --sizes 2K, Leave one out",
    "--op reduce --sizes 6, multiple of 4",
    "--op allGather --ranks 4 --bytes 8, --bytes 16"
  })
  void aWrongCallSaysWhatToDo(String flags, String remedy) {
    Invocation bench = bench(flags);

    assertThat(bench.status()).isEqualTo(2);
    assertThat(bench.out()).contains(remedy);
  }

  private static Invocation bench(String flags) {
    return muster(("bench --json " + flags).split(" ", -1));
  }
}
