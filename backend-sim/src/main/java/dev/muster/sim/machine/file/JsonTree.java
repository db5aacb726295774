package dev.muster.sim.machine.file;

import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import java.io.EOFException;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses JSON into values that remember where they were. */
final class JsonTree {
  private static final int MAX_DEPTH = 16;
  private static final int MAX_VALUES = 1_000_000;
  private static final Pattern LINE = Pattern.compile(" at line ([0-9]+) column ([0-9]+)");

  /** A Markdown fence round the whole file. */
  private static final Pattern FENCE = Pattern.compile("\\A(\\s*+)```[a-z]*+|```\\s*+\\z");

  private final Source source;
  private final JsonReader reader;
  private int values;

  private JsonTree(Source source) {
    this.source = source;
    String text = source.text().replace("\r\n", "\n").replace('\r', '\n');
    this.reader = new JsonReader(new StringReader(FENCE.matcher(text).replaceAll("$1")));
    reader.setStrictness(Strictness.STRICT);
  }

  static Value parse(Source source) {
    JsonTree tree = new JsonTree(source);
    try {
      Value root = tree.value("", 0);
      if (tree.reader.peek() != JsonToken.END_DOCUMENT) {
        throw source.error(tree.line(), "text follows the machine. Keep one machine in a file.");
      }
      return root;
    } catch (EOFException e) {
      throw source.error(tree.line(), "the JSON is cut off. Give the whole file.");
    } catch (IOException e) {
      throw source.error(
          tree.line(),
          "the JSON is broken at column "
              + tree.position(2)
              + ". Look for a missing or extra comma, a comment, or quotes that are not \"straight\".");
    }
  }

  private Value value(String path, int depth) throws IOException {
    JsonToken token = reader.peek();
    int line = line();
    if (depth > MAX_DEPTH || ++values > MAX_VALUES) {
      throw source.error(
          line,
          "the JSON is over the limit of 16 levels or a million values, so it is no machine file.");
    }
    Value.Content content =
        switch (token) {
          case BEGIN_OBJECT -> new Value.Members(members(path, depth));
          case BEGIN_ARRAY -> new Value.Items(items(path, depth));
          case BOOLEAN -> new Value.Scalar(Boolean.toString(reader.nextBoolean()));
          case NULL ->
              throw source.error(line, path + ": null means nothing here. Leave the key out.");
          default -> new Value.Scalar(reader.nextString());
        };
    return new Value(source, line, path, content);
  }

  private Map<String, Value> members(String path, int depth) throws IOException {
    Map<String, Value> members = new LinkedHashMap<>();
    reader.beginObject();
    while (reader.hasNext()) {
      String key = reader.nextName();
      String shown = key.matches("[\\w,>/.-]{1,60}") ? key : Source.quote(key);
      Value member = value(path.isEmpty() ? shown : path + "." + shown, depth + 1);
      if (members.put(key, member) != null) {
        throw member.error("this key is given twice. Keep one.");
      }
    }
    reader.endObject();
    return members;
  }

  private List<Value> items(String path, int depth) throws IOException {
    List<Value> items = new ArrayList<>();
    reader.beginArray();
    while (reader.hasNext()) {
      items.add(value(path + "[" + items.size() + "]", depth + 1));
    }
    reader.endArray();
    return items;
  }

  private int line() {
    return position(1);
  }

  /** Gson tells its position only in this text. */
  private int position(int group) {
    Matcher position = LINE.matcher(reader.toString());
    return position.find() ? Integer.parseInt(position.group(group)) : 1;
  }
}
