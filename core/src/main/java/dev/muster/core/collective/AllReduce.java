package dev.muster.core.collective;

import dev.muster.DataType;
import dev.muster.ReduceOp;
import dev.muster.core.link.LinkBuffer;
import dev.muster.core.link.Links;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

/**
 * A two-shot all-reduce: each rank combines one slice of all inputs and gives it to everyone. One
 * rank computes each element, in the order of ranks, so all get the same bits.
 *
 * <p>Between buffers that all have mapped it is one round with no copy. Otherwise slices pass
 * through the link buffers, as many rounds as that takes, and peers' memory is only written.
 */
public final class AllReduce implements Collective {
  private static final int ALIGNMENT = 16;

  private final Links links;
  private final int rank;
  private final int ranks;
  private final Operand send;
  private final Operand receive;
  private final long bytes;
  private final DataType type;
  private final ReduceOp op;
  private final int signature;

  public AllReduce(
      Links links,
      int rank,
      Operand send,
      Operand receive,
      long count,
      DataType type,
      ReduceOp op) {
    this.links = links;
    this.rank = rank;
    this.ranks = links.layout().ranks();
    this.send = send;
    this.receive = receive;
    this.bytes = count * type.bytes();
    this.type = type;
    this.op = op;
    WireWriter call =
        new WireWriter().putText("all-reduce").putLong(count).putEnum(type).putEnum(op);
    if (isDirect()) {
      call.putLong(send.buffer())
          .putLong(send.offset())
          .putLong(receive.buffer())
          .putLong(receive.offset());
    }
    CRC32 hash = new CRC32();
    hash.update(call.toBytes());
    this.signature = Math.max(1, (int) hash.getValue() & Integer.MAX_VALUE);
  }

  /** Whether this is the same call again. */
  public boolean repeats(
      long sendAddress, long receiveAddress, long count, DataType otherType, ReduceOp otherOp) {
    return send.address() == sendAddress
        && receive.address() == receiveAddress
        && bytes == count * otherType.bytes()
        && type == otherType
        && op == otherOp;
  }

  public boolean isDirect() {
    return send.isShared() && receive.isShared();
  }

  @Override
  public int signature() {
    return signature;
  }

  @Override
  public long rounds() {
    return isDirect() || ranks == 1 ? 1 : Math.max(1, Math.ceilDiv(bytes, roundBytes()));
  }

  @Override
  public List<Step> round(long index, Barriers barriers) {
    List<Step> steps = new ArrayList<>();
    if (ranks == 1) {
      copy(steps, receive.address(), send.address(), bytes);
    } else if (isDirect()) {
      Slice own = slice(0, bytes, rank);
      barriers.add(steps, 0, signature);
      reduce(
          steps,
          peer -> receive.everywhere().get(peer) + own.start(),
          peer -> send.everywhere().get(peer) + own.start(),
          own.bytes());
      barriers.add(steps, 1, signature);
    } else {
      long start = index * roundBytes();
      staged(steps, start, Math.min(roundBytes(), bytes - start), barriers);
    }
    return steps;
  }

  private void staged(List<Step> steps, long start, long length, Barriers barriers) {
    LinkBuffer layout = links.layout();
    for (int peer : peers()) {
      Slice slice = slice(start, length, peer);
      copy(
          steps,
          links.remote(peer) + layout.slot(0, rank),
          send.address() + slice.start(),
          slice.bytes());
    }
    barriers.add(steps, 0, signature);
    Slice own = slice(start, length, rank);
    reduce(
        steps,
        peer ->
            peer == rank
                ? receive.address() + own.start()
                : links.remote(peer) + layout.slot(1, rank),
        peer ->
            peer == rank ? send.address() + own.start() : links.local(peer) + layout.slot(0, peer),
        own.bytes());
    barriers.add(steps, 1, signature);
    for (int peer : peers()) {
      Slice slice = slice(start, length, peer);
      copy(
          steps,
          receive.address() + slice.start(),
          links.local(peer) + layout.slot(1, peer),
          slice.bytes());
    }
  }

  private record Slice(long start, long bytes) {}

  private Slice slice(long start, long length, int owner) {
    long each = Math.ceilDiv(length, (long) ranks * ALIGNMENT) * ALIGNMENT;
    long offset = Math.min(length, owner * each);
    return new Slice(start + offset, Math.min(each, length - offset));
  }

  /** From the next rank on, so that not all write to the same peer at once. */
  private int[] peers() {
    return IntStream.range(1, ranks).map(ahead -> (rank + ahead) % ranks).toArray();
  }

  private long roundBytes() {
    return links.layout().slotBytes() * ranks;
  }

  private void reduce(List<Step> steps, IntToLongFunction to, IntToLongFunction from, long length) {
    if (length > 0) {
      steps.add(new Step.Reduce(onEach(to), onEach(from), length / type.bytes(), type, op));
    }
  }

  private List<Long> onEach(IntToLongFunction address) {
    return IntStream.range(0, ranks).mapToLong(address).boxed().toList();
  }

  private static void copy(List<Step> steps, long to, long from, long length) {
    if (length > 0 && to != from) {
      steps.add(new Step.Copy(to, from, length));
    }
  }
}
