package dev.muster.cli.conform;

import dev.muster.conformance.Verdict;
import java.io.IOException;
import java.io.Writer;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;

/** Writes findings in the form that CI servers read. */
final class JunitXml {
  private static final Pattern NOT_XML =
      Pattern.compile("[\\p{Cc}\\p{Cs}\\x{FFFE}\\x{FFFF}&&[^\\t\\n]]");

  private final XMLStreamWriter xml;

  private JunitXml(XMLStreamWriter xml) {
    this.xml = xml;
  }

  static void write(Findings findings, Writer out) throws IOException {
    try {
      new JunitXml(XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(out)).suite(findings);
    } catch (XMLStreamException e) {
      throw new IOException("The JUnit XML could not be written: " + e.getMessage(), e);
    }
  }

  private void suite(Findings findings) throws XMLStreamException {
    String name = "muster.conform." + findings.equipment().backend();
    xml.writeStartDocument("UTF-8", "1.0");
    open("testsuite", "name", name, "tests", findings.verdicts().size(), "errors", 0);
    attributes(
        "failures",
        findings.count(Verdict.Status.FAILED),
        "skipped",
        findings.count(Verdict.Status.SKIPPED));
    attributes("time", seconds(findings.time()));
    open("properties");
    for (Map.Entry<String, String> property : findings.description().entrySet()) {
      open("property", "name", property.getKey(), "value", property.getValue());
      xml.writeEndElement();
    }
    xml.writeEndElement();
    for (Verdict verdict : findings.verdicts()) {
      open(
          "testcase",
          "classname",
          name,
          "name",
          verdict.id() + " " + verdict.title(),
          "time",
          seconds(verdict.time()));
      if (verdict.status() != Verdict.Status.PASSED) {
        String message = verdict.reason().lines().findFirst().orElse("");
        open(verdict.status() == Verdict.Status.FAILED ? "failure" : "skipped", "message", message);
        xml.writeCharacters(clean(verdict.reason()));
        xml.writeEndElement();
      }
      xml.writeEndElement();
    }
    xml.writeEndDocument();
    xml.writeCharacters("\n");
    xml.flush();
  }

  private void open(String element, Object... namesAndValues) throws XMLStreamException {
    xml.writeCharacters("\n");
    xml.writeStartElement(element);
    attributes(namesAndValues);
  }

  private void attributes(Object... namesAndValues) throws XMLStreamException {
    for (int i = 0; i < namesAndValues.length; i += 2) {
      xml.writeAttribute((String) namesAndValues[i], clean(namesAndValues[i + 1].toString()));
    }
  }

  private static String seconds(Duration time) {
    return String.format(Locale.ROOT, "%.3f", time.toMillis() / 1e3);
  }

  private static String clean(String text) {
    return NOT_XML.matcher(text).replaceAll("?");
  }
}
