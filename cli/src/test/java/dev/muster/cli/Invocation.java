package dev.muster.cli;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.muster.cli.console.Console;
import dev.muster.cli.console.Style;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/** A finished call of the command. */
public record Invocation(int status, String out, String err) {
  /** Calls the command in this JVM. */
  public static Invocation muster(String... args) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status =
        Main.run(new Console(new PrintWriter(out), new PrintWriter(err), Style.PLAIN), args);
    return new Invocation(status, out.toString(), err.toString());
  }

  /** Standard output, which must be one JSON object and nothing else. */
  public JsonObject json() {
    return JsonParser.parseString(out).getAsJsonObject();
  }

  /** The value of one key, as text, in each object of one of the JSON's lists. */
  public List<String> column(String list, String key) {
    return json().getAsJsonArray(list).asList().stream()
        .map(entry -> entry.getAsJsonObject().get(key))
        .map(value -> value.isJsonNull() ? "null" : value.getAsString())
        .toList();
  }
}
