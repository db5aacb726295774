package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.core.memory.MemoryHandle;
import dev.muster.core.support.Owner;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Descriptors;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Takes each rank's offer, and its descriptor, to its peers.
 *
 * @param owner keeps the descriptors that arrive
 */
record DescriptorPassing(NodeCalls node, Owner owner) {
  /** The handles by rank, and how their descriptors came, if any did. */
  record Handed(List<MemoryHandle> handles, Optional<Window.Passing> passing) {}

  /** {@code takers} are the ranks that get this one's descriptor, and whose descriptors it gets. */
  Handed pass(MemoryHandle own, List<Integer> takers, Window.Passing wish) {
    if (wish == Window.Passing.PIDFD_GETFD) {
      Optional<List<MemoryHandle>> fetched = fetch(own, takers);
      if (node.allAgree("fetching descriptors", fetched.isPresent())) {
        return result(fetched.orElseThrow(), wish);
      }
    }
    node.exchange().post("offering a segment", own.toBytes(), own.descriptor(), takers::contains);
    return result(
        node.exchange().collect(owner).stream()
            .map(value -> MemoryHandle.fromBytes(value.bytes(), value.descriptor()))
            .toList(),
        Window.Passing.SCM_RIGHTS);
  }

  private static Handed result(List<MemoryHandle> handles, Window.Passing passing) {
    return new Handed(
        handles,
        Optional.of(passing)
            .filter(_ -> handles.stream().anyMatch(handle -> handle.descriptor() != Sockets.NONE)));
  }

  private Optional<List<MemoryHandle>> fetch(MemoryHandle own, List<Integer> takers) {
    String namespace = pidNamespace();
    WireWriter out =
        new WireWriter()
            .putText(namespace)
            .putLong(node.platform().self().pid())
            .putInt(own.descriptor())
            .putBytes(own.toBytes());
    List<MemoryHandle> handles = new ArrayList<>();
    for (WireReader in : node.gather("showing a segment", out)) {
      // In another namespace the same pid is some other process.
      boolean pidHolds = in.getText().equals(namespace) && !namespace.isEmpty();
      long pid = in.getLong();
      int theirs = in.getInt();
      boolean wanted = theirs != Sockets.NONE && takers.contains(handles.size());
      int descriptor = wanted && pidHolds ? fetch(pid, theirs) : Sockets.NONE;
      if (wanted && descriptor == Sockets.NONE) {
        return Optional.empty();
      }
      handles.add(MemoryHandle.fromBytes(in.getBytes(), descriptor));
    }
    return Optional.of(handles);
  }

  private int fetch(long pid, int theirs) {
    Descriptors descriptors = node.platform().descriptors();
    try (Owner.Part briefly = owner.part()) {
      int process = descriptors.openProcess(pid);
      briefly.owner().push(() -> descriptors.close(process));
      int descriptor = descriptors.fetch(process, theirs);
      owner.push(() -> descriptors.close(descriptor));
      return descriptor;
    } catch (PlatformException e) {
      node.context().log().info("descriptors will pass by socket: " + e.getMessage());
      return Sockets.NONE;
    }
  }

  private String pidNamespace() {
    try {
      return node.platform().storage().readLink("/proc/self/ns/pid").orElse("");
    } catch (PlatformException unknown) {
      return "";
    }
  }
}
