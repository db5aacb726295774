package dev.muster.sim.plugin;

import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Platform;
import dev.muster.sim.ScriptedPlugin;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A scripted plugin's CollNet. The group's first member stands in for the switch. */
final class SimCollNet extends SimPlugin implements CollNetPlugin {
  private static final int INT32 = 2;
  private static final int FLOAT32 = 7;
  private static final int SUM = 0;

  private final Set<Comm> switches = ConcurrentHashMap.newKeySet();

  SimCollNet(ScriptedPlugin script, Platform platform, GpuMemory gpuMemory) {
    super(script, platform, gpuMemory);
  }

  @Override
  public int version() {
    return script.collNetVersion();
  }

  @Override
  public long connect(long[] handles, int rank, long listener) {
    begin("collNetConnect");
    var comm = new Comm(new ArrayList<>());
    if (rank == 0) {
      switches.add(comm);
      while (comm.pipes.size() < handles.length - 1) {
        answer(listener, true).ifPresent(comm.pipes::add);
      }
    } else {
      comm.pipes.add(dial(handles[0]));
    }
    return add(comm);
  }

  @Override
  public boolean supports(int type, int op) {
    begin("collNetReduceSupport");
    return op == SUM && (type == INT32 || type == FLOAT32);
  }

  @Override
  public OptionalLong allReduce(
      long comm, Region send, Region receive, int count, int type, int op) {
    begin("collNetIallreduce");
    require(op == SUM && (type == INT32 || type == FLOAT32), "that reduction is not supported");
    require(send.bytes() == 4L * count && receive.bytes() == send.bytes(), "the sizes differ");
    return request(
        comm,
        owner -> {
          ByteBuffer own = registered(owner, send);
          ByteBuffer result = registered(owner, receive);
          return switches.contains(owner)
              ? new Summing(owner.pipes, own, result, type)
              : contribute(owner.pipes.getFirst(), own, result);
        });
  }

  @Override
  public OptionalLong flush(long comm, Region buffer) {
    begin("collNetIflush");
    return OptionalLong.empty();
  }

  @Override
  public void close(long comm) {
    closeComm("collNetCloseColl", comm);
  }

  private static Supplier<OptionalInt> contribute(
      MessageSocket pipe, ByteBuffer own, ByteBuffer result) {
    pipe.send(own);
    MessageSocket.Message sum = pipe.receive(result);
    return () -> pipe.advance(sum) ? OptionalInt.of(result.limit()) : OptionalInt.empty();
  }

  /** Gathers every contribution, and then sends the sum to all. */
  private static final class Summing implements Supplier<OptionalInt> {
    private final List<MessageSocket> pipes;
    private final ByteBuffer result;
    private final int type;
    private List<MessageSocket.Message> messages;
    private boolean summed;

    Summing(List<MessageSocket> pipes, ByteBuffer own, ByteBuffer result, int type) {
      this.pipes = pipes;
      this.result = result.put(own).flip().order(ByteOrder.LITTLE_ENDIAN);
      this.type = type;
      messages =
          pipes.stream().map(pipe -> pipe.receive(ByteBuffer.allocate(result.limit()))).toList();
    }

    @Override
    public OptionalInt get() {
      if (!summed && advance()) {
        messages.forEach(message -> add(message.body.order(ByteOrder.LITTLE_ENDIAN)));
        messages = pipes.stream().map(pipe -> pipe.send(result.duplicate())).toList();
        summed = true;
      }
      return summed && advance() ? OptionalInt.of(result.limit()) : OptionalInt.empty();
    }

    private boolean advance() {
      boolean done = true;
      for (int i = 0; i < pipes.size(); i++) {
        done &= pipes.get(i).advance(messages.get(i));
      }
      return done;
    }

    private void add(ByteBuffer other) {
      for (int at = 0; at < result.limit(); at += Integer.BYTES) {
        if (type == INT32) {
          result.putInt(at, result.getInt(at) + other.getInt(at));
        } else {
          result.putFloat(at, result.getFloat(at) + other.getFloat(at));
        }
      }
    }
  }
}
