package dev.muster.cli.console;

import java.io.IOException;
import java.io.StringWriter;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;

/** Writes a report in the form that CI servers read. */
public final class JunitXml {
  private static final Pattern NOT_XML =
      Pattern.compile("[\\p{Cc}\\p{Cs}\\x{FFFE}\\x{FFFF}&&[^\\t\\n]]");

  /** How a case ended. */
  public enum Outcome {
    PASSED,
    FAILED,
    SKIPPED
  }

  /** One case. Its text says why it failed or was skipped, or is its output. */
  public record Case(String name, Outcome outcome, String text, Duration time) {}

  /** A whole report. */
  public record Suite(String name, Map<String, String> properties, List<Case> cases) {
    private long count(Outcome outcome) {
      return cases.stream().filter(each -> each.outcome() == outcome).count();
    }
  }

  private final XMLStreamWriter xml;

  private JunitXml(XMLStreamWriter xml) {
    this.xml = xml;
  }

  /** The document, which declares itself to be UTF-8. */
  public static String of(Suite suite) throws IOException {
    StringWriter out = new StringWriter();
    try {
      new JunitXml(XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(out)).write(suite);
    } catch (XMLStreamException e) {
      throw new IOException("The JUnit XML could not be written: " + e.getMessage(), e);
    }
    return out.toString();
  }

  private void write(Suite suite) throws XMLStreamException {
    xml.writeStartDocument("UTF-8", "1.0");
    open("testsuite", "name", suite.name(), "tests", suite.cases().size(), "errors", 0);
    attributes("failures", suite.count(Outcome.FAILED), "skipped", suite.count(Outcome.SKIPPED));
    attributes(
        "time",
        seconds(suite.cases().stream().map(Case::time).reduce(Duration.ZERO, Duration::plus)));
    open("properties");
    for (Map.Entry<String, String> property : suite.properties().entrySet()) {
      open("property", "name", property.getKey(), "value", property.getValue());
      xml.writeEndElement();
    }
    xml.writeEndElement();
    for (Case each : suite.cases()) {
      open(
          "testcase", "classname", suite.name(), "name", each.name(), "time", seconds(each.time()));
      if (each.outcome() != Outcome.PASSED || !each.text().isEmpty()) {
        String message = each.text().lines().findFirst().orElse("");
        switch (each.outcome()) {
          case PASSED -> open("system-out");
          case FAILED -> open("failure", "message", message);
          case SKIPPED -> open("skipped", "message", message);
        }
        xml.writeCharacters(clean(each.text()));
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
