package dev.muster.cuda.linux;

import static dev.muster.cuda.linux.LinuxAbi.IPC_CREAT;
import static dev.muster.cuda.linux.LinuxAbi.IPC_EXCL;
import static dev.muster.cuda.linux.LinuxAbi.IPC_RMID;
import static dev.muster.cuda.linux.LinuxAbi.OWNER_ONLY;
import static dev.muster.cuda.linux.LinuxAbi.SHM_HUGETLB;

import dev.muster.platform.SystemV;

/** System V shared memory. */
public final class LinuxSystemV implements SystemV {
  @Override
  public int create(int key, long bytes, boolean huge) {
    return Libc.SHMGET.run(
        key, bytes, IPC_CREAT | IPC_EXCL | OWNER_ONLY | (huge ? SHM_HUGETLB : 0));
  }

  @Override
  public int find(int key) {
    return Libc.SHMGET.run(key, 0, 0);
  }

  @Override
  public long attach(int id) {
    return Libc.SHMAT.runLong(id, 0, 0);
  }

  @Override
  public void detach(long address) {
    Libc.SHMDT.run(address);
  }

  @Override
  public void remove(int id) {
    Libc.SHMCTL.run(id, IPC_RMID, 0);
  }
}
