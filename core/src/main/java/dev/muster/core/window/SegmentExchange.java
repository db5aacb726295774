package dev.muster.core.window;

import dev.muster.Window;
import dev.muster.WindowOptions;
import dev.muster.core.link.Links;
import dev.muster.core.link.RankResources;
import dev.muster.core.memory.Backing;
import dev.muster.core.memory.CuMemBacking;
import dev.muster.core.memory.DeviceBacking;
import dev.muster.core.memory.MemoryHandle;
import dev.muster.core.memory.PeerDevices;
import dev.muster.core.memory.Region;
import dev.muster.core.memory.Releaser;
import dev.muster.core.memory.Unreachable;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Retry;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import dev.muster.platform.Errno;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One rank's part in making the segments of one window, and in mapping those of its peers. */
record SegmentExchange(NodeCalls node, Links links, WindowOptions options, long token, long bytes) {
  /**
   * Makes this rank's segment, and opens the others.
   *
   * @param own keeps this rank's segment
   * @param others keeps its mappings of the others
   */
  Mapped share(WindowSpec spec, Releaser.Entry own, Releaser.Entry others) {
    HostCapacity capacity = new HostCapacity(node.platform());
    Optional<Shortage> shortage = Shortage.agree(node.resources(), () -> survey(spec, capacity));
    if (shortage.isPresent() && spec.mayFallBack()) {
      return fallBack(spec, shortage.get().detail(), own, others);
    } else if (shortage.isPresent()) {
      throw shortage.get().fail(node.context());
    }
    Owner.Part segment = own.owner().part();
    Owner.Part descriptors = node.owner().part();
    Runnable namesAreGone = new ShmNames(node.resources()).watch(names(spec));
    Optional<Made> made = tryMake(spec, capacity, segment.owner(), descriptors.owner());
    if (spec.mayFallBack() && !node.allAgree("taking huge pages", made.isPresent())) {
      descriptors.close();
      segment.close();
      // Until then the names are still in use.
      node.barrier().meet();
      namesAreGone.run();
      return fallBack(spec, "a rank was refused them", own, others);
    }
    Made segments = made.orElseThrow();
    List<RankFacts> peers =
        node.resources().plan().linkOrder(node.index()).stream()
            .filter(
                peer ->
                    peer != node.index()
                        && spec.shared()
                        && (!spec.kind().isOnDevice() || links.isOnDevice(peer)))
            .map(node.resources().plan()::rank)
            .toList();
    DescriptorPassing.Handed handed =
        new DescriptorPassing(node, descriptors.owner())
            .pass(
                segments.handle(),
                peers.stream()
                    .filter(segments.backing()::needsExport)
                    .map(RankFacts::localRank)
                    .toList(),
                options.passing());
    List<Long> addresses = open(spec, segments, peers, handed.handles(), others.owner());
    Map<Long, Region> regions = new HashMap<>();
    addresses.stream()
        .filter(address -> address != 0)
        .forEach(
            address ->
                regions.put(
                    address,
                    node.releaser()
                        .region(
                            address == segments.handle().address() ? own : others,
                            address,
                            bytes)));
    descriptors.close();
    node.barrier().meet();
    namesAreGone.run();
    return new Mapped(
        token, spec.kind(), bytes, segments.pageSize(), handed.passing(), addresses, regions);
  }

  private record Made(Backing backing, MemoryHandle handle, long pageSize) {}

  private Mapped fallBack(WindowSpec spec, String why, Releaser.Entry own, Releaser.Entry others) {
    node.context().log().warn("the window gets no huge pages: " + why);
    return share(spec.withOrdinaryPages(), own, others);
  }

  private Optional<Shortage> survey(WindowSpec spec, HostCapacity capacity) {
    if (spec.kind().isOnDevice()) {
      return Optional.empty();
    } else if (spec.isHuge()) {
      return capacity.forHugePages(spec.kind(), options.directory(), bytes, node.size());
    }
    new ShmNames(node.resources()).sweep();
    return capacity.forOrdinaryPages(spec.kind(), bytes, node.size());
  }

  private List<String> names(WindowSpec spec) {
    return IntStream.range(0, node.size())
        .mapToObj(
            index ->
                switch (spec.kind()) {
                  case POSIX -> Stream.of(PosixBacking.path(token, index));
                  case SYSTEM_V -> Stream.of(SystemVBacking.marker(token, index));
                  default -> Stream.<String>empty();
                })
        .flatMap(paths -> paths)
        .toList();
  }

  private Optional<Made> tryMake(
      WindowSpec spec, HostCapacity capacity, Owner memory, Owner descriptors) {
    try {
      return Optional.of(
          spec.kind().isOnDevice()
              ? onDevice(spec, memory, descriptors)
              : onHost(spec, capacity, memory, descriptors));
    } catch (PlatformException e) {
      if (spec.mayFallBack()) {
        return Optional.empty();
      }
      throw spec.kind().isOnDevice() ? e : capacity.explain(e, spec.kind(), spec.isHuge(), bytes);
    }
  }

  private Made onDevice(WindowSpec spec, Owner memory, Owner descriptors) {
    RankResources resources = node.resources();
    PeerDevices near = resources.devices();
    Backing backing =
        spec.kind() == Window.Kind.DEVICE_CUMEM
            ? new CuMemBacking(near, false)
            : new DeviceBacking(near);
    long padded = Math.ceilDiv(bytes, Window.ALIGNMENT) * Window.ALIGNMENT;
    MemoryHandle handle =
        backing.create(
            padded,
            spec.shared() && resources.plan().ranks().stream().anyMatch(backing::needsExport),
            memory,
            descriptors);
    resources.processor().zero(handle.address(), padded, resources.waits());
    return new Made(backing, handle, 0);
  }

  private Made onHost(WindowSpec spec, HostCapacity capacity, Owner memory, Owner descriptors) {
    Platform platform = node.platform();
    Optional<HostCapacity.Mount> mount =
        spec.kind() == Window.Kind.HUGETLBFS
            ? Optional.of(capacity.requireMount(options.directory()))
            : Optional.empty();
    long page =
        mount.isPresent()
            ? mount.get().pageBytes()
            : spec.isHuge() ? capacity.hugePageBytes() : platform.memory().pageSize();
    Backing backing =
        switch (spec.kind()) {
          case POSIX -> new PosixBacking(node.resources(), token);
          case SYSTEM_V -> new SystemVBacking(node.resources(), token, spec.isHuge());
          default ->
              new UnnamedBacking(
                  platform,
                  spec.kind() == Window.Kind.ANONYMOUS,
                  spec.isHuge(),
                  mount.map(HostCapacity.Mount::directory));
        };
    MemoryHandle handle =
        backing.create(Math.ceilDiv(bytes, page) * page, spec.shared(), memory, descriptors);
    populate(handle);
    return new Made(backing, handle, page);
  }

  /** Takes the faults now, on the owner's CPU, and learns of a limit without a bus error. */
  private void populate(MemoryHandle handle) {
    try {
      Retry.run(() -> node.platform().memory().populate(handle.address(), handle.bytes()));
    } catch (PlatformException e) {
      if (!e.is(Errno.EINVAL)) {
        throw e;
      }
    }
  }

  /** Opens the peers' segments. Where a device cannot, both ends of the pair go without. */
  private List<Long> open(
      WindowSpec spec, Made own, List<RankFacts> peers, List<MemoryHandle> handles, Owner imports) {
    long[] addresses = new long[node.size()];
    addresses[node.index()] = own.handle().address();
    List<Owner.Part> parts = Stream.generate(imports::part).limit(node.size()).toList();
    BitSet opened = new BitSet();
    for (RankFacts peer : peers) {
      try {
        addresses[peer.localRank()] =
            own.backing()
                .open(handles.get(peer.localRank()), peer, parts.get(peer.localRank()).owner());
        opened.set(peer.localRank());
      } catch (Unreachable | PlatformException e) {
        if (!spec.kind().isOnDevice()) {
          throw e;
        }
        node.context()
            .log()
            .warn("the window of rank " + peer.rank() + " stays unmapped: " + e.getMessage());
      }
    }
    List<WireReader> answers =
        node.gather("mapping a window", new WireWriter().putBytes(opened.toByteArray()));
    for (RankFacts peer : peers) {
      if (!opened.get(peer.localRank())
          || !BitSet.valueOf(answers.get(peer.localRank()).getBytes()).get(node.index())) {
        parts.get(peer.localRank()).close();
        addresses[peer.localRank()] = 0;
      }
    }
    return Arrays.stream(addresses).boxed().toList();
  }
}
