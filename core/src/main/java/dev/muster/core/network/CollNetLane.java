package dev.muster.core.network;

import dev.muster.core.schedule.Signature;
import dev.muster.core.support.Owner;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.DeviceMemory;
import dev.muster.platform.Loop;
import dev.muster.platform.Plugin;
import dev.muster.platform.Port;
import dev.muster.platform.Words;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.OptionalLong;

/** Has the network reduce what a node's lowest rank sends to itself, and hands back the result. */
final class CollNetLane implements Lane {
  private final Id out;
  private final Id in;
  private final CollNetPlugin collNet;
  private final Words words;
  private final PeerMemory memory;
  private final long comm;
  private final long sendRegistration;
  private final long receiveRegistration;
  private final Deque<Long> requests = new ArrayDeque<>();
  private long done;

  /** Joins the group of these handles, which may wait for all of it. */
  CollNetLane(
      Words words,
      CollNetPlugin collNet,
      long[] handles,
      int place,
      long listener,
      PeerMemory memory,
      Owner owner) {
    this.out = new Id(memory.onHost.peer(), Port.Fifo.DATA, 0, true);
    this.in = new Id(out.peer(), out.fifo(), 0, false);
    this.collNet = collNet;
    this.words = words;
    this.memory = memory;
    long joined = collNet.connect(handles, place, listener);
    owner.push(() -> collNet.close(joined));
    this.comm = joined;
    this.sendRegistration = register(out, owner);
    this.receiveRegistration = register(in, owner);
  }

  @Override
  public Id id() {
    return out;
  }

  @Override
  public boolean advance() {
    boolean moved = post();
    if (!requests.isEmpty() && collNet.test(requests.getFirst()).isPresent()) {
      requests.removeFirst();
      PeerMemory.copyHeader(words, memory.header(out, done), memory.header(in, done));
      words.storeRelease(memory.freed(out), ++done);
      moved = true;
    }
    return moved;
  }

  private boolean post() {
    long message = done + requests.size();
    long header = memory.header(out, message);
    long flag = words.load(header);
    if (!Port.announces(flag, message)
        || message - words.load(memory.freed(in)) >= memory.onHost.slots()) {
      return false;
    }
    long at = header + Port.SIGNATURE;
    Signature call =
        Signature.decode(new Loop.Signature(words.load(at), words.load(at + Long.BYTES)))
            .orElseThrow();
    CollNetReduction reduction = CollNetReduction.of(call.partialType(), call.op()).orElseThrow();
    int bytes = (int) flag;
    OptionalLong request =
        collNet.allReduce(
            comm,
            new Plugin.Region(memory.slot(out, message), bytes, sendRegistration),
            new Plugin.Region(memory.slot(in, message), bytes, receiveRegistration),
            bytes / call.partialType().bytes(),
            reduction.type(),
            reduction.op());
    request.ifPresent(requests::add);
    return request.isPresent();
  }

  private long register(Id lane, Owner owner) {
    DeviceMemory.Range slots = memory.slotsOf(lane);
    return NetDevice.register(collNet, comm, slots.address(), slots.bytes(), owner);
  }
}
