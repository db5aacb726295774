package dev.muster.cli.conform;

import static dev.muster.cli.Invocation.muster;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.Invocation;
import dev.muster.cli.console.JunitXml;
import dev.muster.conformance.Verdict;
import dev.muster.conformance.lab.SimLab;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.w3c.dom.Element;
import org.xml.sax.InputSource;

class ConformCommandTest {
  @TempDir Path folder;

  @Test
  void reportsEachRuleAndWhatItRanOn() throws Exception {
    Path xml = folder.resolve("report.xml");

    Invocation call =
        muster(
            ("conform --json --topology single-h100 --rules 5 --tries 2 --junit-xml " + xml)
                .split(" "));

    assertThat(call.status()).isZero();
    assertThat(call.json().get("backend").getAsString()).isEqualTo("sim");
    assertThat(call.json().get("driver").getAsString()).contains("CUDA 13.0");
    assertThat(call.column("gpus", "name")).containsExactly("NVIDIA H100 80GB HBM3");
    assertThat(call.column("rules", "id")).startsWith("5.1", "5.2");
    assertThat(call.column("rules", "status")).startsWith("passed", "skipped");
    assertThat(call.column("rules", "tries")).startsWith("2", "0");
    assertThat(call.column("rules", "reason")).startsWith("null", "needs a second GPU");
    Element suite = parse(Files.readString(xml));
    assertThat(suite.getAttribute("skipped")).isEqualTo("1");
    assertThat(suite.getElementsByTagName("testcase").getLength())
        .isEqualTo(call.column("rules", "id").size());
  }

  @Test
  void marksARuleThatNoHardwareHasRun() {
    assertThat(muster("conform", "--rules", "6.11,9.1", "--tries", "1").out())
        .contains("6.11*", "No hardware has run this rule", "2 passed, 0 failed, 0 skipped")
        .doesNotContain("9.1*");
  }

  @Test
  void aGateFailsOnAMachineThatIsNotAsExpected() {
    Invocation call =
        muster("conform --json --rules 9.1 --topology single-h100 --expect rtx4090-2".split(" "));

    assertThat(call.status()).isEqualTo(1);
    assertThat(call.json().get("ok").getAsBoolean()).isFalse();
    assertThat(call.column("rules", "reason")).contains("rtx4090-2 has 2 GPUs, but 1 are here");
  }

  @Test
  void aGateListsEachWayInWhichANodeIsLess(@TempDir Path directory) throws IOException {
    String start = "{'musterMachine': 1, 'peerAccess': 'works', ";
    Path file =
        Files.writeString(
            directory.resolve("file.json"),
            (start + "'gpus': 2, 'links': 'NV18', 'nvSwitch': true}").replace('\'', '"'));
    Path node =
        Files.writeString(
            directory.resolve("node.json"),
            (start + "'gpus': [{'memory': '8G'}, {}], 'links': 'SYS', 'driver': '12.2'}")
                .replace('\'', '"'));
    String gate = "conform --json --rules 9.1 --tries 1 --expect " + file;

    Invocation call = muster((gate + " --topology " + node).split(" "));

    assertThat(call.status()).isEqualTo(1);
    assertThat(call.out())
        .contains("0 NVLinks, not 18", "GPU 0 has 8,192 MiB", "CUDA 12.2, which is older");
    assertThat(muster(gate.split(" ")).status()).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "--tries 0, --tries is 0",
    "--rules 99, no rule '99'",
    "--devices 8, no device 8",
    "--backend host --devices 0, has no devices",
    "--backend host --topology gb200, is for the simulator",
    "--expect gb200 --devices 0, proves every GPU",
    "--expect nowhere.json, neither a file nor a preset",
    "--record answers.gz, --backend cuda",
    "--recorded nowhere.gz, nowhere.gz",
    "--junit-xml nowhere/report.xml, nowhere/report.xml"
  })
  void aWrongCallNamesItsCause(String flags, String cause) {
    Invocation call = muster(("conform --json " + flags).split(" "));

    assertThat(call.status()).isEqualTo(2);
    assertThat(call.json().get("message").getAsString()).contains(cause);
    assertThat(call.json().keySet()).contains("ok", "backend", "rules");
  }

  @Test
  void aFailureStaysTextInXml() throws Exception {
    Verdict failed =
        new Verdict(
            "1.1", "a & b", Verdict.Status.FAILED, 3, "<x y=\"\0\">]]>\nmore", Duration.ZERO);

    String xml = JunitXml.of(new Findings(SimLab.varied().equipment(), 0, List.of(failed)).suite());

    Element suite = parse(xml);
    assertThat(suite.getAttribute("failures")).isEqualTo("1");
    assertThat(suite.getElementsByTagName("failure").item(0).getTextContent())
        .isEqualTo("<x y=\"?\">]]>\nmore");
  }

  private static Element parse(String xml) throws Exception {
    return DocumentBuilderFactory.newInstance()
        .newDocumentBuilder()
        .parse(new InputSource(new StringReader(xml)))
        .getDocumentElement();
  }
}
