package dev.muster.core.network;

import dev.muster.core.support.Owner;
import dev.muster.platform.CollNetPlugin;
import dev.muster.platform.Memory;
import dev.muster.platform.Plugin;
import dev.muster.platform.Plugin.Region;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;

/** Ranks that reduce together in the network. It lives on the plugin's task. */
final class CollNetGroup {
  private static final int CHUNK_BYTES = PluginLink.CHUNK_BYTES;
  private static final int SLOTS = PluginLink.SLOTS;
  private static final int SLOTS_BYTES = PluginLink.SLOTS_BYTES;

  private final Errands errands;
  private final Memory memory;
  private final CollNetPlugin collNet;
  private final long slots;
  private final long comm;
  private final long registration;

  CollNetGroup(
      Site site, Errands errands, CollNetPlugin collNet, int device, List<Integer> members) {
    this.errands = errands;
    this.memory = site.platform().memory();
    this.collNet = collNet;
    Owner owner = errands.held();
    long memoryAt =
        errands.asking(
            () ->
                errands.map(2L * SLOTS_BYTES + (long) members.size() * Plugin.HANDLE_BYTES, owner));
    slots = memoryAt;
    long[] handles = new long[members.size()];
    Arrays.setAll(handles, i -> memoryAt + 2L * SLOTS_BYTES + (long) i * Plugin.HANDLE_BYTES);
    int own = members.indexOf(site.rank());
    long listener = errands.asking(() -> collNet.listen(device, handles[own]));
    owner.push(() -> collNet.closeListen(listener));
    swapHandles(site, members, handles, own);
    long joined = collNet.connect(handles, own, listener);
    owner.push(() -> collNet.close(joined));
    comm = joined;
    registration =
        errands.asking(
            () -> Device.register(collNet, joined, memoryAt, 2 * SLOTS_BYTES, Plugin.HOST, owner));
  }

  void allReduce(long address, long bytes, int elementBytes, Reduction reduction) {
    Run run = new Run(address, bytes, elementBytes, reduction);
    while (run.landed * CHUNK_BYTES < bytes) {
      errands.awaitProgress(() -> run.launch() || run.land());
    }
  }

  private void swapHandles(Site site, List<Integer> members, long[] handles, int own) {
    byte[] mine = memory.view(handles[own], Plugin.HANDLE_BYTES).toArray(ValueLayout.JAVA_BYTE);
    int[] others = IntStream.range(0, members.size()).filter(i -> i != own).toArray();
    for (int other : others) {
      site.mailbox().send(members.get(other), Mailbox.Subject.COLLECTIVE, mine);
    }
    for (int other : others) {
      MemorySegment handle = memory.view(handles[other], Plugin.HANDLE_BYTES);
      errands.awaitProgress(
          () ->
              site.mailbox()
                  .poll(members.get(other), Mailbox.Subject.COLLECTIVE)
                  .map(theirs -> handle.copyFrom(MemorySegment.ofArray(theirs)))
                  .isPresent());
    }
  }

  /** One all-reduce, in chunks of which several are in flight. */
  private final class Run {
    private final long address;
    private final long bytes;
    private final int elementBytes;
    private final Reduction reduction;
    private final Deque<Long> requests = new ArrayDeque<>();
    private long filled;
    private long landed;

    Run(long address, long bytes, int elementBytes, Reduction reduction) {
      this.address = address;
      this.bytes = bytes;
      this.elementBytes = elementBytes;
      this.reduction = reduction;
    }

    boolean launch() {
      long chunk = landed + requests.size();
      if (requests.size() == SLOTS || chunk * CHUNK_BYTES >= bytes) {
        return false;
      }
      Region send = slot(chunk, 0);
      if (filled == chunk) {
        errands.touch(() -> view(send).copyFrom(inCaller(chunk)));
        filled++;
      }
      OptionalLong request =
          collNet.allReduce(
              comm,
              send,
              slot(chunk, SLOTS_BYTES),
              size(chunk) / elementBytes,
              reduction.type(),
              reduction.op());
      request.ifPresent(requests::add);
      return request.isPresent();
    }

    boolean land() {
      if (requests.isEmpty() || collNet.test(requests.getFirst()).isEmpty()) {
        return false;
      }
      requests.removeFirst();
      errands.touch(() -> inCaller(landed).copyFrom(view(slot(landed, SLOTS_BYTES))));
      landed++;
      return true;
    }

    private Region slot(long chunk, long side) {
      return new Region(slots + side + chunk % SLOTS * CHUNK_BYTES, size(chunk), registration);
    }

    private int size(long chunk) {
      return (int) Math.min(CHUNK_BYTES, bytes - chunk * CHUNK_BYTES);
    }

    private MemorySegment inCaller(long chunk) {
      return memory.view(address + chunk * CHUNK_BYTES, size(chunk));
    }

    private MemorySegment view(Region region) {
      return memory.view(region.address(), region.bytes());
    }
  }
}
