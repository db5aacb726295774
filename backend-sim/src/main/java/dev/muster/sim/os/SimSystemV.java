package dev.muster.sim.os;

import dev.muster.platform.Errno;
import dev.muster.platform.Resource;
import dev.muster.platform.SystemV;
import dev.muster.sim.process.Client;

/** System V shared memory. A machine's file {@value #LARGEST} bounds a segment. */
final class SimSystemV implements SystemV {
  private static final String LARGEST = "/proc/sys/kernel/shmmax";

  private final Client client;
  private final Linux linux;
  private final SimMemory memory;
  private final String namespace;

  SimSystemV(Client client, Linux linux, SimMemory memory, String namespace) {
    this.client = client;
    this.linux = linux;
    this.memory = memory;
    this.namespace = namespace;
  }

  @Override
  public int create(int key, long bytes, boolean huge) {
    client.act("shmget");
    client.require(linux.segments().byKey(namespace, key) == null, Errno.EEXIST);
    long largest =
        Long.parseUnsignedLong(
            linux.machine().files().getOrDefault(LARGEST, "" + Long.MAX_VALUE).strip());
    client.require(bytes > 0 && Long.compareUnsigned(bytes, largest) <= 0, Errno.EINVAL);
    client.require(bytes <= Linux.MEMORY_BYTES, Errno.ENOMEM);
    Inode inode = new Inode(huge ? linux.hugePages() : linux.memory());
    inode.resize(bytes);
    client.require(!huge || inode.back(0, bytes), Errno.ENOMEM);
    return linux
        .segments()
        .add(namespace, key, inode, id -> client.made(Resource.NAME, id, bytes, "" + id))
        .id;
  }

  @Override
  public int find(int key) {
    client.ask("shmget", key);
    return client.found(linux.segments().byKey(namespace, key), Errno.ENOENT).id;
  }

  @Override
  public long attach(int id) {
    client.act("shmat");
    SegmentTable.Segment segment = segment(id);
    segment.retain();
    return memory.map(segment.inode.size(), segment.inode, segment);
  }

  @Override
  public void detach(long address) {
    client.act("shmdt");
    memory.detach(address);
  }

  @Override
  public void remove(int id) {
    client.act("shmctl");
    segment(id).remove();
  }

  private SegmentTable.Segment segment(int id) {
    return client.found(linux.segments().byId(namespace, id), Errno.EINVAL);
  }
}
