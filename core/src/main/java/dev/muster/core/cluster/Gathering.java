package dev.muster.core.cluster;

import dev.muster.core.control.Channel;
import dev.muster.core.control.Job;
import dev.muster.core.control.Message;
import dev.muster.core.support.Failures;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Sockets;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** All-gathers over the tree: values are joined on the way up, and the whole is sent down. */
final class Gathering {
  private final Job job;
  private final Branches branches;
  private final Consumer<byte[]> deliver;
  private final Map<Integer, Message.Value> fromChildren = new TreeMap<>();
  private Message.@Nullable Value own;

  Gathering(Branches branches, Consumer<byte[]> deliver) {
    this.job = branches.job;
    this.branches = branches;
    this.deliver = deliver;
  }

  /** A rank's entry. An empty value has none, so a barrier costs the same at any size. */
  static byte[] entry(int rank, byte[] value) {
    return value.length == 0 ? value : new WireWriter().putInt(rank).putBytes(value).toBytes();
  }

  /** The values in a run of entries, by rank. */
  static List<byte[]> values(byte[] entries, int total) {
    byte[][] values = new byte[total][];
    Arrays.fill(values, new byte[0]);
    for (WireReader in = new WireReader(entries); in.hasMore(); ) {
      values[in.getInt()] = in.getBytes();
    }
    return Arrays.asList(values);
  }

  /** The operation during which this rank is gathering, or 0. */
  long operation() {
    return own == null ? 0 : own.operation();
  }

  void post(Message.Value value) {
    own = value;
    sendUp();
  }

  void receive(int from, Message.Value value) {
    if (branches.children.containsKey(from)) {
      fromChildren.put(from, value);
      sendUp();
    } else {
      sendDown(value);
    }
  }

  private void sendUp() {
    Message.Value posted = own;
    if (posted == null || fromChildren.size() < branches.children.size()) {
      return;
    }
    ByteBuffer joined =
        ByteBuffer.allocate(
                posted.bytes().length
                    + fromChildren.values().stream().mapToInt(value -> value.bytes().length).sum())
            .put(posted.bytes());
    fromChildren.forEach(
        (child, value) -> {
          if (!value.purpose().equals(posted.purpose())) {
            job.fail(
                Failures.differentCalls(
                    job.step(), branches.self, posted.purpose(), child, value.purpose()));
          }
          joined.put(value.bytes());
        });
    fromChildren.clear();
    Message.Value whole =
        new Message.Value(posted.operation(), posted.purpose(), joined.array(), Sockets.NONE);
    if (!job.hasFailed()) {
      branches
          .parent()
          .ifPresentOrElse(parent -> parent.getValue().send(whole), () -> sendDown(whole));
    }
  }

  private void sendDown(Message.Value whole) {
    own = null;
    Channel.sendToAll(branches.children.values(), whole);
    deliver.accept(whole.bytes());
  }
}
