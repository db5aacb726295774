package dev.muster.cli.run;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

class HostsRunTest {
  @Test
  void everyRankUsesTheNetwork() {
    JsonObject json =
        muster("run", "--nodes", "2", "--ranks", "4", "--bytes", "1M", "--json").json();
    assertThat(json.get("network").getAsString()).isEqualTo("IB");
    assertThat(networkLinks(json)).containsExactly("0>2", "1>3", "2>0", "3>1");
    assertThat(muster("run", "--ranks", "2", "--json").json().get("network").isJsonNull()).isTrue();
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "the host backend needs Linux")
  void theNetworkCanBeForcedOnRealProcesses() {
    JsonObject json =
        muster(
                "run --backend host --ranks 2 --mode processes --force-network --json"
                    .split(" ", -1))
            .json();
    assertThat(json.get("ok").getAsBoolean()).as(json.toString()).isTrue();
    assertThat(networkLinks(json)).containsExactly("0>1", "1>0");
  }

  @Test
  void aLargeJobIsSummedUp() {
    String text = muster("run --nodes 20 --ranks 40 --cpu --bytes 128".split(" ", -1)).out();
    assertThat(text)
        .contains("20 simulated dgx-a100 hosts", "... > 39 (40 ranks)", "network (IB)", "OK");
    assertThat(text.lines()).hasSizeLessThan(20);
  }

  @Test
  void anOutageNeedsHosts() {
    assertThat(muster("run", "--fault", "1:@joined=partition").err()).contains("--nodes 2");
  }

  private static List<String> networkLinks(JsonObject json) {
    return json.getAsJsonArray("links").asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(link -> link.get("kind").getAsString().equals("NETWORK"))
        .map(link -> link.get("from") + ">" + link.get("to"))
        .toList();
  }
}
