package dev.muster.sim.machine.file;

import java.io.StringReader;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.jspecify.annotations.Nullable;

/**
 * The elements of an NCCL topology file.
 *
 * @param elements all of them, in the file's order; the first is {@code <system>}
 */
record PciTree(Source source, List<PciTree.Element> elements) {
  /** The XML of {@code nvidia-smi -q -x} has {@code <pci>} elements too. */
  static final String SMI_ROOT = "<nvidia_smi_log";

  private static final Pattern ROOT = Pattern.compile("<system[\\s>/]");
  private static final Pattern ROOT_END = Pattern.compile("</system\\s*+>");
  private static final Pattern STRUCTURE =
      Pattern.compile("<(?:cpu|pci)[\\s>/]|<system\\s++version|<!ENTITY");
  private static final Pattern ENTITY =
      Pattern.compile("<!ENTITY|&(?!(?:amp|lt|gt|quot|apos);)[A-Za-z_][\\w.-]{0,80};");
  private static final int MAX_DEPTH = 64;
  private static final int MAX_ELEMENTS = 250_000;

  /** An element, which is equal only to itself. */
  static final class Element {
    final String name;
    final int line;
    final @Nullable Element parent;
    final List<Element> children = new ArrayList<>();
    private final Map<String, String> attributes = new HashMap<>();

    private Element(XMLStreamReader xml, @Nullable Element parent) {
      this.name = xml.getLocalName();
      this.line = xml.getLocation().getLineNumber();
      this.parent = parent;
      for (int n = 0; n < xml.getAttributeCount(); n++) {
        attributes.put(xml.getAttributeLocalName(n), xml.getAttributeValue(n).strip());
      }
    }

    /** An attribute, or an empty string. */
    String get(String attribute) {
      return attributes.getOrDefault(attribute, "");
    }

    Optional<Element> child(String childName) {
      return children.stream().filter(child -> child.name.equals(childName)).findFirst();
    }

    /** The elements of this name that enclose this one, outermost first. */
    List<Element> ancestors(String ancestorName) {
      List<Element> found = new ArrayList<>();
      for (Element above = parent; above != null; above = above.parent) {
        if (above.name.equals(ancestorName)) {
          found.addFirst(above);
        }
      }
      return found;
    }
  }

  static boolean recognises(Source source) {
    return source.text().contains("<")
        && STRUCTURE.matcher(source.text()).find()
        && !source.text().contains(SMI_ROOT);
  }

  static PciTree parse(Paste paste) {
    Source source = paste.source();
    XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
    try {
      return new PciTree(
          source,
          elements(source, factory.createXMLStreamReader(new StringReader(document(paste)))));
    } catch (XMLStreamException e) {
      String message = String.valueOf(e.getMessage());
      String cause = message.substring(message.indexOf('\n') + 1).replace("Message: ", "");
      int line = e.getLocation() == null ? 1 : e.getLocation().getLineNumber();
      throw source.error(line, "the XML is broken or cut off: " + cause + " Give the whole file.");
    }
  }

  private static List<Element> elements(Source source, XMLStreamReader xml)
      throws XMLStreamException {
    List<Element> elements = new ArrayList<>();
    Deque<Element> open = new ArrayDeque<>();
    while (xml.hasNext()) {
      int event = xml.next();
      if (event == XMLStreamConstants.END_ELEMENT) {
        open.pop();
      } else if (event == XMLStreamConstants.START_ELEMENT) {
        Element element = new Element(xml, open.peek());
        if (open.size() == MAX_DEPTH || elements.size() == MAX_ELEMENTS) {
          throw source.error(
              element.line,
              "the XML is over the limit of 64 levels or 250,000 elements, so it is no real topology.");
        }
        if (element.parent != null) {
          element.parent.children.add(element);
        }
        elements.add(element);
        open.push(element);
      }
    }
    return elements;
  }

  /** The {@code <system>} element alone, on the lines where it was. */
  private static String document(Paste paste) {
    Source source = paste.source();
    Source bare = new Source(source.name(), withoutComments(source.text()));
    String text = bare.text();
    Matcher root = ROOT.matcher(text);
    Matcher rootEnd = ROOT_END.matcher(text);
    boolean hasRoot = root.find();
    int start = hasRoot ? root.start() : 0;
    int end = rootEnd.find(start) ? rootEnd.end() : text.length();
    Matcher use = ENTITY.matcher(text).region(start, end);
    int entity =
        text.contains("<!ENTITY") ? text.indexOf("<!ENTITY") : use.find() ? use.start() : -1;
    if (entity >= 0) {
      throw source.error(bare.lineAt(entity), "XML entities are refused. Write their values out.");
    } else if (!hasRoot) {
      throw source.error(
          1,
          text.contains("</system")
              ? "the XML is cut off: it does not start with <system>. Give the whole file."
              : "this XML has no <system>. Give all of the file that NCCL writes to NCCL_TOPO_DUMP_FILE.");
    } else if (root.find(end)) {
      throw source.error(
          bare.lineAt(root.start()), "a second <system> starts here. Keep one machine in a file.");
    }
    boolean prologOnly = text.substring(0, start).replaceFirst("<\\?xml[^>]*+>", "").isBlank();
    paste.markRead(prologOnly ? 1 : bare.lineAt(start), bare.lineAt(end));
    return "\n".repeat(bare.lineAt(start) - 1) + text.substring(start, end);
  }

  private static String withoutComments(String text) {
    StringBuilder kept = new StringBuilder();
    int from = 0;
    for (int start = text.indexOf("<!--"); start >= 0; start = text.indexOf("<!--", from)) {
      int end = text.indexOf("-->", start);
      if (end < 0) {
        break;
      }
      kept.append(text, from, start);
      text.substring(start, end).chars().filter(c -> c == '\n').forEach(kept::appendCodePoint);
      from = end + "-->".length();
    }
    return kept.append(text, from, text.length()).toString();
  }

  List<Element> named(String name) {
    return elements.stream().filter(element -> element.name.equals(name)).toList();
  }

  /** A whole-number attribute, if it is there. */
  Optional<Integer> number(Element element, String attribute, int least, int most) {
    String text = element.get(attribute);
    if (text.isEmpty()) {
      return Optional.empty();
    } else if (!text.matches("-?[0-9]{1,9}")
        || Integer.parseInt(text) < least
        || Integer.parseInt(text) > most) {
      throw error(
          element,
          "its "
              + attribute
              + " is "
              + Source.quote(text)
              + ". Give a number from "
              + least
              + " to "
              + most
              + ".");
    }
    return Optional.of(Integer.parseInt(text));
  }

  MachineFileException error(Element element, String problem) {
    return source.error(element.line, "<" + element.name + ">: " + problem);
  }
}
