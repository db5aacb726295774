package dev.muster.core.link;

import dev.muster.core.device.GpuProcessor;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.MemoryHandle;
import dev.muster.core.memory.Unreachable;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.PlatformException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** One round in which each rank of a node shows its peers some memory, and opens theirs. */
public final class IpcExchange {
  private final RankResources resources;
  private final Backing backing;
  private final List<Integer> peers;
  private final Owner.Part descriptors;
  private final long[] addresses;
  private MemoryHandle own = MemoryHandle.refused("");
  private List<MemoryHandle> handles = List.of();

  /** An exchange with these local ranks. */
  public IpcExchange(RankResources resources, Backing backing, List<Integer> peers) {
    this.resources = resources;
    this.backing = backing;
    this.peers = peers;
    this.descriptors = resources.imports().part();
    this.addresses = new long[resources.plan().size()];
  }

  /** Makes this rank's memory, without waiting, and gives its address or 0 if it was refused. */
  public long create(long bytes, Owner owner) {
    own = backing.create(bytes, needsExport(), owner, descriptors.owner());
    return own.address();
  }

  /** Shows memory that exists already. */
  public void show(MemoryHandle handle) {
    own = handle;
  }

  /** Whether any peer must open the memory, and cannot just use its address. */
  public boolean needsExport() {
    return peers.stream().anyMatch(this::needsExport);
  }

  public void post(String purpose) {
    resources
        .exchange()
        .post(
            purpose,
            own.toBytes(),
            own.descriptor(),
            local -> peers.contains(local) && needsExport(local));
  }

  public void collect() {
    handles =
        resources.exchange().collect(descriptors.owner()).stream()
            .map(value -> MemoryHandle.fromBytes(value.bytes(), value.descriptor()))
            .toList();
  }

  /** Opens a peer's memory. */
  public void open(int peer, Owner owner) {
    addresses[peer] = backing.open(handles.get(peer), resources.plan().rank(peer), owner);
  }

  /** Opens a peer's memory, or says why that cannot be done. */
  public Optional<String> tryOpen(int peer, Owner owner) {
    try {
      open(peer, owner);
      return Optional.empty();
    } catch (Unreachable e) {
      return Optional.of(String.valueOf(e.getMessage()));
    } catch (PlatformException e) {
      RankFacts other = resources.plan().rank(peer);
      boolean hidden =
          other.gpu().isPresent()
              && resources.processor() instanceof GpuProcessor
              && !resources.devices().sees(other);
      return Optional.of(
          e.getMessage()
              + (hidden ? ", and CUDA_VISIBLE_DEVICES or a container hides the peer's GPU" : ""));
    }
  }

  /** Where this rank reaches a peer's memory, or 0 if it has not opened it. */
  public long address(int peer) {
    return addresses[peer];
  }

  /** A last round, which tells where each local rank reaches this one's memory, or gives 0. */
  public List<Long> swapAddresses(String purpose) {
    WireWriter out = new WireWriter();
    Arrays.stream(addresses).forEach(out::putLong);
    resources.exchange().post(purpose, out.toBytes());
    int offset = resources.context().localRank() * Long.BYTES;
    List<Long> theirs =
        resources.exchange().collect().stream()
            .map(row -> ByteBuffer.wrap(row).getLong(offset))
            .toList();
    closeDescriptors();
    return theirs;
  }

  /** Call it once every rank has posted again, and so has received its own. */
  public void closeDescriptors() {
    descriptors.close();
  }

  private boolean needsExport(int peer) {
    return backing.needsExport(resources.plan().rank(peer));
  }
}
