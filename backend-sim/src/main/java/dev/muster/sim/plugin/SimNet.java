package dev.muster.sim.plugin;

import dev.muster.platform.NetPlugin;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.sim.ScriptedPlugin;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A scripted plugin's connections. One is made when the listener's greeting has come. */
final class SimNet extends SimPlugin implements NetPlugin {
  private record Dialing(MessageSocket pipe, MessageSocket.Message greeting) {}

  /** By the address of the handle, where a real plugin would keep this. */
  private final Map<Long, Dialing> dialing = new ConcurrentHashMap<>();

  SimNet(ScriptedPlugin script, Platform platform, GpuMemory gpuMemory) {
    super(script, platform, gpuMemory);
  }

  @Override
  public int version() {
    return script.version();
  }

  @Override
  public OptionalLong connect(int device, long handle) {
    Dialing attempt = dialing.remove(handle);
    try {
      begin("netConnect");
    } catch (PlatformException scripted) {
      // The caller has no way to drop a connection that is half made.
      if (attempt != null) {
        attempt.pipe.close();
      }
      throw scripted;
    }
    if (attempt == null) {
      MessageSocket pipe = dial(handle);
      attempt = new Dialing(pipe, pipe.receive(ByteBuffer.allocate(0)));
    }
    Dialing current = attempt;
    if (overNetwork("netConnect", () -> isGreeted(current))) {
      return OptionalLong.of(add(new Comm(List.of(current.pipe))));
    }
    dialing.put(handle, current);
    return OptionalLong.empty();
  }

  @Override
  public OptionalLong accept(long listener) {
    begin("netAccept");
    Optional<MessageSocket> caller = answer(listener, version() == 4);
    if (caller.isEmpty()) {
      return OptionalLong.empty();
    }
    MessageSocket pipe = caller.get();
    overNetwork("netAccept", () -> greet(pipe));
    return OptionalLong.of(add(new Comm(List.of(pipe))));
  }

  @Override
  public OptionalLong send(long comm, Region data) {
    begin("netIsend");
    return request(
        comm, owner -> progress(owner, owner.pipes.getFirst().send(registered(owner, data))));
  }

  @Override
  public OptionalLong receive(long comm, Region buffer) {
    begin("netIrecv");
    return request(
        comm, owner -> progress(owner, owner.pipes.getFirst().receive(registered(owner, buffer))));
  }

  @Override
  public OptionalLong flush(long comm, Region buffer) {
    begin("netIflush");
    return OptionalLong.empty();
  }

  @Override
  public void closeSend(long comm) {
    closeComm("netCloseSend", comm);
  }

  @Override
  public void closeReceive(long comm) {
    closeComm("netCloseRecv", comm);
  }

  private boolean isGreeted(Dialing attempt) {
    try {
      if (version() == 4) {
        attempt.pipe.finish(attempt.greeting);
      }
      return attempt.pipe.advance(attempt.greeting);
    } catch (PlatformException e) {
      attempt.pipe.close();
      throw e;
    }
  }

  private static boolean greet(MessageSocket pipe) {
    try {
      return pipe.advance(pipe.send(ByteBuffer.allocate(0)));
    } catch (PlatformException e) {
      pipe.close();
      throw e;
    }
  }

  private static Supplier<OptionalInt> progress(Comm comm, MessageSocket.Message message) {
    return () ->
        comm.pipes.getFirst().advance(message)
            ? OptionalInt.of(message.body.limit())
            : OptionalInt.empty();
  }
}
