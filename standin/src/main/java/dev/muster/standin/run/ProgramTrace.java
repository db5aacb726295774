package dev.muster.standin.run;

import com.google.gson.stream.JsonWriter;
import dev.muster.standin.calls.Entry;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Writes a run's calls in the Trace Event Format, as they are made, if a file was asked for. */
final class ProgramTrace implements Closeable {
  private static final int VERSION = 1;

  private final @Nullable JsonWriter json;
  private final long origin = System.nanoTime();
  private final Set<Integer> named = new HashSet<>();
  private @Nullable IOException failure;

  ProgramTrace(Optional<Path> file) throws IOException {
    json = file.isEmpty() ? null : new JsonWriter(Files.newBufferedWriter(file.get()));
    if (json != null) {
      json.beginObject().name("displayTimeUnit").value("ns");
      json.name("otherData").beginObject().name("musterTraceVersion").value(VERSION).endObject();
      json.name("traceEvents").beginArray();
    }
  }

  /** Adds a call that ends now. */
  void add(int rank, long thread, Entry entry, long startNanos, long result) {
    if (json == null) {
      return;
    }
    long end = System.nanoTime();
    synchronized (this) {
      try {
        if (named.add(rank)) {
          begin(json, "M", "process_name", rank, thread);
          json.name("args")
              .beginObject()
              .name("name")
              .value("rank " + rank)
              .endObject()
              .endObject();
        }
        begin(json, "X", entry.call(), rank, thread);
        json.name("ts")
            .value((startNanos - origin) / 1e3)
            .name("dur")
            .value((end - startNanos) / 1e3);
        json.name("args").beginObject().name("result").value(result).endObject().endObject();
      } catch (IOException e) {
        failure = e;
      }
    }
  }

  @Override
  public synchronized void close() throws IOException {
    if (failure != null) {
      throw failure;
    } else if (json != null) {
      json.endArray().endObject().close();
    }
  }

  // Viewers take process 0 for the kernel.
  private static void begin(JsonWriter json, String phase, String name, int rank, long thread)
      throws IOException {
    json.beginObject().name("ph").value(phase).name("name").value(name);
    json.name("pid").value(rank + 1L).name("tid").value(thread);
  }
}
