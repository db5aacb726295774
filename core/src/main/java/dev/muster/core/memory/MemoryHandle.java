package dev.muster.core.memory;

import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.IpcHandle;
import dev.muster.platform.Sockets;
import java.util.Optional;

/**
 * Memory that a rank has made, and what a peer needs to open it.
 *
 * @param address where the maker's processor sees it
 * @param hostAddress where the maker's process has mapped it, or 0
 * @param ipc its IPC handle, if it has one
 * @param descriptor the holder's own descriptor for it, or {@link Sockets#NONE}
 * @param refusal why there is no handle or descriptor, if one was wanted
 */
public record MemoryHandle(
    long address,
    long hostAddress,
    long bytes,
    Optional<IpcHandle> ipc,
    int descriptor,
    String refusal) {
  /** No memory at all. */
  public static MemoryHandle refused(String refusal) {
    return new MemoryHandle(0, 0, 0, Optional.empty(), Sockets.NONE, refusal);
  }

  public byte[] toBytes() {
    WireWriter out =
        new WireWriter()
            .putLong(address)
            .putLong(hostAddress)
            .putLong(bytes)
            .putFlag(ipc.isPresent());
    ipc.ifPresent(handle -> out.putBytes(handle.bytes()));
    return out.putText(refusal).toBytes();
  }

  public static MemoryHandle fromBytes(byte[] bytes, int descriptor) {
    WireReader in = new WireReader(bytes);
    return new MemoryHandle(
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.getFlag() ? Optional.of(IpcHandle.of(in.getBytes())) : Optional.empty(),
        descriptor,
        in.getText());
  }
}
