package dev.muster.cli.console;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import java.util.Collection;
import java.util.OptionalInt;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds the objects of reports. */
public final class Json {
  private static final Gson GSON =
      new GsonBuilder().serializeNulls().disableHtmlEscaping().create();

  private final JsonObject object = new JsonObject();

  /** Adds a number, a text, a record, a collection of such, an {@link OptionalInt} or null. */
  public Json with(String key, @Nullable Object value) {
    if (value instanceof OptionalInt optional) {
      return with(key, optional.isPresent() ? optional.getAsInt() : null);
    }
    object.add(key, GSON.toJsonTree(value));
    return this;
  }

  /** Adds a list with an object for each item. */
  public <T> Json with(String key, Collection<T> items, Function<T, Json> describe) {
    return with(key, items.stream().map(describe).map(Json::build).toList());
  }

  /** The object. */
  public JsonObject build() {
    return object;
  }

  /** An object on one line. */
  public static String toLine(JsonObject object) {
    return GSON.toJson(object) + "\n";
  }
}
