package dev.muster.platform;

/** System V shared memory, which the processes of one IPC namespace find by key. */
public interface SystemV {
  /**
   * Makes a zeroed segment with mode 0600, and gives its id. It outlives the process unless it is
   * {@linkplain #remove removed}.
   *
   * @param key not 0, and not in use
   * @param huge whether to take its pages from the pool of huge pages
   */
  @Call(
      value = "shmget",
      os = {Errno.ENOMEM, Errno.ENOSPC})
  @Acquires(Resource.NAME)
  int create(int key, long bytes, boolean huge);

  /** The id of the segment with this key, which is not 0. */
  @Call(value = "shmget", os = Errno.EACCES)
  int find(int key);

  /** Maps a whole segment. */
  @Call(value = "shmat", os = Errno.ENOMEM)
  @Acquires(Resource.MAPPING)
  long attach(int id);

  /** Undoes {@link #attach}. */
  @Call("shmdt")
  @Releases(Resource.MAPPING)
  void detach(long address);

  /** Frees a segment's key now, and its memory once no process has it attached. */
  @Call("shmctl")
  @Releases(Resource.NAME)
  void remove(int id);
}
