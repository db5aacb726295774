package dev.muster.cli.job;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonDeserializationContext;
import com.google.gson.JsonDeserializer;
import com.google.gson.JsonElement;
import com.google.gson.JsonSerializationContext;
import com.google.gson.JsonSerializer;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;

/** Records as text, for the pipes between the command and its workers. Nothing stores it. */
public final class Wire {
  private static final Gson GSON =
      new GsonBuilder()
          .registerTypeAdapter(
              Duration.class, new As<>(Long.class, Duration::toNanos, Duration::ofNanos))
          .registerTypeAdapter(
              OptionalInt.class,
              new As<OptionalInt, int[]>(
                  int[].class,
                  value -> value.stream().toArray(),
                  one -> Arrays.stream(one).findAny()))
          .registerTypeHierarchyAdapter(Optional.class, new Optionals())
          .create();

  private Wire() {}

  /** The text of a value. */
  public static String write(Object value) {
    return GSON.toJson(value);
  }

  /** The value of a text. */
  public static <T> T read(String text, Class<T> type) {
    return GSON.fromJson(text, type);
  }

  /** Sends a type as a simpler one. */
  private record As<T, S>(Class<S> simple, Function<T, S> to, Function<S, T> from)
      implements JsonSerializer<T>, JsonDeserializer<T> {
    @Override
    public JsonElement serialize(T value, Type type, JsonSerializationContext context) {
      return context.serialize(to.apply(value));
    }

    @Override
    public T deserialize(JsonElement json, Type type, JsonDeserializationContext context) {
      return from.apply(context.deserialize(json, simple));
    }
  }

  /** Sends an optional as a list of at most one. */
  private static final class Optionals
      implements JsonSerializer<Optional<?>>, JsonDeserializer<Optional<?>> {
    @Override
    public JsonElement serialize(Optional<?> value, Type type, JsonSerializationContext context) {
      return context.serialize(value.stream().toArray());
    }

    @Override
    public Optional<?> deserialize(
        JsonElement json, Type type, JsonDeserializationContext context) {
      Type content = ((ParameterizedType) type).getActualTypeArguments()[0];
      return json.getAsJsonArray().asList().stream()
          .findAny()
          .map(one -> context.<Object>deserialize(one, content));
    }
  }
}
