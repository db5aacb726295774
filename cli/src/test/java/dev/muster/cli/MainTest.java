package dev.muster.cli;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.muster.UniqueId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MainTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          frobnicate                                     | INVALID_ARGUMENT         | frobnicate
          run --rank 2                                   | INVALID_ARGUMENT         | --ranks
          run --backend opencl                           | INVALID_ARGUMENT         | --backend
          run --ranks 0                                  | UNSUPPORTED_DEVICE_COUNT | from 1 to 128
          run --ranks 129                                | UNSUPPORTED_DEVICE_COUNT | from 1 to 128
          run --devices 0,8                              | INVALID_DEVICE_INDEX     | 8
          run --devices 0,x                              | INVALID_ARGUMENT         | 0,0,1
          run --devices 0,1 --ranks 3                    | INVALID_ARGUMENT         | one for each rank
          run --backend host --devices 0                 | INVALID_ARGUMENT         | no device
          run --backend host --topology dgx-a100         | INVALID_ARGUMENT         | --backend sim
          run --topology dgx-nothing                     | INVALID_ARGUMENT         | dgx-a100
          run --bytes 6                                  | INVALID_ARGUMENT         | multiple of 4
          run --bytes 1T                                 | INVALID_ARGUMENT         | real bytes
          run --bytes lots                               | INVALID_ARGUMENT         | 64K
          run --timeout 0s                               | INVALID_ARGUMENT         | above 0
          run --rounds 0                                 | INVALID_ARGUMENT         | --rounds
          run --nodes 2 --backend host                   | INVALID_ARGUMENT         | muster join
          run --fault nonsense                           | INVALID_ARGUMENT         | RANK
          run --ranks 2 --fault 2=absent                 | INVALID_ARGUMENT         | from 0 to 1
          run --backend host --fault 0:mmap=lose-gpu     | INVALID_ARGUMENT         | simulated GPU
          run --trace /no/such/folder/trace.json         | INVALID_ARGUMENT         | /no/such/folder
          sweep --schedules -1                           | INVALID_ARGUMENT         | schedules
          sweep --kinds gremlins                         | INVALID_ARGUMENT         | lasting-error
          sweep --devices 0,8                            | INVALID_DEVICE_INDEX     | 8
          bench --devices 8                              | INVALID_DEVICE_INDEX     | 8
          bench --resident 1G                            | INVALID_ARGUMENT         | --mode processes
          join --id muster-1-00 --rank 0 --ranks 1       | INVALID_ARGUMENT         | mangled
          join --id ID                                   | INVALID_ARGUMENT         | --rank
          join --id ID --rank 0 --ranks 2 --root node0   | INVALID_ARGUMENT         | HOST:PORT
          join --id ID --rank 0 --ranks 1 --backend sim  | INVALID_ARGUMENT         | muster run
          """)
  void aWrongCallGetsItsCodeTheCauseAndStatus2(String call, String code, String words) {
    String line = call.replace("ID", muster("id").out().strip());
    Invocation scripted = muster((line + " --json").split(" ", -1));
    JsonObject json = scripted.json();
    assertThat(scripted.status()).isEqualTo(2);
    assertThat(json.get("ok").getAsBoolean()).isFalse();
    assertThat(json.get("code").getAsString()).isEqualTo(code);
    assertThat(json.get("message").getAsString()).contains(words);

    Invocation typed = muster(line.split(" ", -1));
    assertThat(typed.status()).isEqualTo(2);
    assertThat(typed.out() + typed.err())
        .contains(code, words)
        .doesNotContain("\tat ", "Exception");
  }

  @Test
  void noCommandIsAWrongCallThatListsThem() {
    Invocation bare = muster();
    assertThat(bare.status()).isEqualTo(2);
    assertThat(bare.out()).isEmpty();
    assertThat(bare.err()).contains("run", "join", "sweep");
  }

  @Test
  void everyCommandHasHelpWithExamplesAndIsCompleted() {
    String script = muster("completion").out();
    for (String verb : Main.commandLine("").getSubcommands().keySet()) {
      Invocation help = muster(verb, "--help");
      assertThat(help.status()).isZero();
      assertThat(help.out()).contains("Examples:", "--json").doesNotContain("\033");
      assertThat(script).contains("_picocli_muster_" + verb);
    }
  }

  @Test
  void theVersionComesFromTheBuild() {
    assertThat(muster("--version").out()).matches("muster \\d+\\.\\d+\\.\\d+\\S*\\R");
  }

  @Test
  void eachIdIsNewAndOnOneLine() {
    String line = muster("id").out();
    assertThat(line).hasLineCount(1);
    assertThat(UniqueId.parse(line))
        .isNotEqualTo(UniqueId.parse(muster("id", "--json").json().get("id").getAsString()));
  }
}
