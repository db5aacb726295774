package dev.muster.sim.os;

import dev.muster.sim.Held;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One host's System V segments. Each IPC namespace sees only its own. */
final class SegmentTable {
  /** A segment, which lives until it is removed and its last attachment has gone. */
  final class Segment extends OpenFile {
    final int id = nextId++;
    final Inode inode;
    private final String namespace;
    private final int key;
    private @Nullable Held name;

    private Segment(String namespace, int key, Inode inode) {
      this.namespace = namespace;
      this.key = key;
      this.inode = inode;
    }

    void remove() {
      if (name != null) {
        name = null;
        release();
      }
    }

    @Override
    protected String describe() {
      return "System V segment " + id;
    }

    @Override
    protected void closed() {
      segments.remove(id);
      inode.release();
    }
  }

  private final Map<Integer, Segment> segments = new TreeMap<>();
  private int nextId = 1;

  Segment add(String namespace, int key, Inode inode, IntFunction<Held> name) {
    Segment segment = new Segment(namespace, key, inode);
    segment.name = name.apply(segment.id);
    segment.retain();
    inode.retain();
    segments.put(segment.id, segment);
    return segment;
  }

  @Nullable Segment byId(String namespace, int id) {
    Segment segment = segments.get(id);
    return segment != null && segment.namespace.equals(namespace) ? segment : null;
  }

  @Nullable Segment byKey(String namespace, int key) {
    return segments.values().stream()
        .filter(each -> each.name != null && each.key == key && each.namespace.equals(namespace))
        .findFirst()
        .orElse(null);
  }

  Stream<Held> names() {
    return segments.values().stream().flatMap(segment -> Stream.ofNullable(segment.name));
  }
}
