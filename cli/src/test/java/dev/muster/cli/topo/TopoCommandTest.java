package dev.muster.cli.topo;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.muster.cli.Invocation;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.file.Machines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Document;

class TopoCommandTest {
  @Test
  void jsonHasCountsAndTheMatrixInNvidiaSmisWords() {
    JsonObject json = muster("topo", "dgx1-v100", "--json").json();
    assertThat(json.get("gpus").getAsInt()).isEqualTo(8);
    assertThat(json.get("nics").getAsInt()).isEqualTo(4);
    assertThat(json.getAsJsonArray("matrix").get(0).getAsJsonArray().asList())
        .map(JsonElement::getAsString)
        .containsExactly("X", "NV1", "NV1", "NV2", "NV2", "SYS", "SYS", "SYS");
  }

  @Test
  void theTextCanBePastedBackAndTheSavedFileIsTheMachine(@TempDir Path directory) {
    Path saved = directory.resolve("saved.json");
    Invocation shown = muster("topo", "pcie-8", "--save", saved.toString());
    Machine preset = Machine.preset("pcie-8");
    assertThat(Machines.load(saved).machine()).isEqualTo(preset);
    Machine pasted = Machines.parse("pasted", shown.out()).machine();
    assertThat(pasted.wiring().connections()).isEqualTo(preset.wiring().connections());
    assertThat(pasted.wiring().nics()).isEqualTo(preset.wiring().nics());
  }

  @Test
  void thePictureShowsTheChosenRingAndKeepsNamesAsText(@TempDir Path directory) throws Exception {
    String name = "<b>&\"box\"";
    Path file =
        Files.writeString(
            directory.resolve("m.json"),
            Machines.toJson(Machine.preset("dgx1-v100").withName(name)));
    Path svg = directory.resolve("m.svg");
    JsonObject json =
        muster(
                "topo",
                file.toString(),
                "--svg",
                svg.toString(),
                "--ring",
                "fastest-links",
                "--json")
            .json();
    Document picture =
        DocumentBuilderFactory.newDefaultInstance().newDocumentBuilder().parse(svg.toFile());
    String ring =
        json.getAsJsonArray("ring").asList().stream()
            .map(rank -> "GPU " + rank)
            .collect(Collectors.joining(" "));
    assertThat(ring).doesNotStartWith("GPU 0 GPU 1");
    assertThat(
            picture
                .getDocumentElement()
                .getTextContent()
                .replaceAll("NUMA \\d", "")
                .replaceAll("\\s+", " "))
        .contains(name, ring);
  }

  @Test
  void badInputIsAWrongCallAndLosesNothing(@TempDir Path directory) throws IOException {
    Path cut = Files.writeString(directory.resolve("cut.txt"), "GPU0 GPU1\nGPU0 X PIX\n");
    Invocation refused = muster("topo", cut.toString());
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.err()).contains("line 2", "cut off").doesNotContain("Exception");
    Path whole =
        Files.writeString(directory.resolve("whole.txt"), "GPU0 GPU1\nGPU0 X PIX\nGPU1 PIX X\n");
    assertThat(muster("topo", whole.toString(), "--save", whole.toString()).status()).isEqualTo(2);
    assertThat(whole).content().startsWith("GPU0");
    assertThat(muster("topo", "no-gpu", "--svg", directory.resolve("x.svg").toString()).err())
        .contains("sees no GPU");
  }
}
