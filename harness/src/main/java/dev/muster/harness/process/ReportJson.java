package dev.muster.harness.process;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonDeserializationContext;
import com.google.gson.JsonDeserializer;
import com.google.gson.JsonElement;
import com.google.gson.JsonParseException;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializationContext;
import com.google.gson.JsonSerializer;
import dev.muster.harness.fault.Fault;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The form in which a {@link ProcessReport} crosses between processes. */
final class ReportJson {
  private record Versioned(int version, @Nullable ProcessReport report) {}

  private static final int VERSION = 1;
  private static final Gson GSON =
      new GsonBuilder()
          .registerTypeAdapter(Fault.class, new AsText<>(Fault::toString, Fault::parse))
          .registerTypeAdapter(Duration.class, new AsText<>(Duration::toString, Duration::parse))
          .registerTypeAdapter(
              OptionalInt.class,
              new AsText<OptionalInt>(
                  value -> value.isPresent() ? Integer.toString(value.getAsInt()) : "",
                  text ->
                      text.isEmpty()
                          ? OptionalInt.empty()
                          : OptionalInt.of(Integer.parseInt(text))))
          .registerTypeAdapter(Optional.class, new AsArray())
          .create();

  private ReportJson() {}

  static String write(ProcessReport report) {
    return GSON.toJson(new Versioned(VERSION, report));
  }

  static ProcessReport read(String json) {
    Versioned read;
    try {
      read = GSON.fromJson(json, Versioned.class);
    } catch (RuntimeException e) {
      throw new IllegalArgumentException("a process's report is mangled: " + e.getMessage(), e);
    }
    if (read == null || read.version() != VERSION || read.report() == null) {
      throw new IllegalArgumentException("a process's report is not of version " + VERSION);
    }
    return read.report();
  }

  private record AsText<T>(Function<T, String> format, Function<String, T> parse)
      implements JsonSerializer<T>, JsonDeserializer<T> {
    @Override
    public JsonElement serialize(T value, Type type, JsonSerializationContext context) {
      return new JsonPrimitive(format.apply(value));
    }

    @Override
    public T deserialize(JsonElement json, Type type, JsonDeserializationContext context) {
      return parse.apply(json.getAsString());
    }
  }

  private static final class AsArray
      implements JsonSerializer<Optional<?>>, JsonDeserializer<Optional<?>> {
    @Override
    public JsonElement serialize(Optional<?> value, Type type, JsonSerializationContext context) {
      JsonArray array = new JsonArray();
      value.ifPresent(present -> array.add(context.serialize(present)));
      return array;
    }

    @Override
    public Optional<?> deserialize(JsonElement json, Type type, JsonDeserializationContext context)
        throws JsonParseException {
      Type element = ((ParameterizedType) type).getActualTypeArguments()[0];
      JsonArray array = json.getAsJsonArray();
      return array.isEmpty()
          ? Optional.empty()
          : Optional.of(context.deserialize(array.get(0), element));
    }
  }
}
