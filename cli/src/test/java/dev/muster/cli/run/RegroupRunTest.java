package dev.muster.cli.run;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import org.junit.jupiter.api.Test;

class RegroupRunTest {
  @Test
  void aFailureInOnePartOfASplitSparesTheOther() {
    JsonObject json = run("--regroup split --fault 3:cuMemCreate:3=OUT_OF_MEMORY");
    assertThat(json.getAsJsonArray("ranks").asList())
        .extracting(rank -> rank.getAsJsonObject().get("code").getAsString())
        .containsExactly("SUCCESS", "REMOTE_ERROR", "SUCCESS", "CUDA_MALLOC_FAILED");
    assertThat(json.getAsJsonArray("breaches")).isEmpty();
  }

  @Test
  void survivorsOfADeathWorkOnAndStillReportIt() {
    JsonObject plain = run("--fault 0:@joined=kill");
    JsonObject shrunk = run("--fault 0:@joined=kill --regroup shrink");
    assertThat(shrunk.get("code").getAsString()).isEqualTo(plain.get("code").getAsString());
    assertThat(shrunk.getAsJsonArray("breaches")).isEmpty();
    assertThat(shrunk.get("calls").getAsLong()).isGreaterThan(plain.get("calls").getAsLong());
  }

  private static JsonObject run(String flags) {
    return muster(("run --json --ranks 4 --mode processes " + flags).split(" ", -1)).json();
  }
}
