package dev.muster.platform;

/** What can be done with any file descriptor. The platform makes them all close-on-exec. */
public interface Descriptors {
  /** For {@link #poll}: there is something to read or accept, or the other end has closed. */
  int READABLE = 1;

  /** For {@link #poll}: there is room to write. */
  int WRITABLE = 4;

  /** Closes a descriptor. */
  @Call("close")
  @Releases(Resource.DESCRIPTOR)
  void close(int descriptor);

  /** Makes a descriptor that is readable between {@link #signal} and {@link #drain}. */
  @Call(
      value = "eventfd",
      os = {Errno.EMFILE, Errno.ENOMEM})
  @Acquires(Resource.DESCRIPTOR)
  int createEventFd();

  /** Makes an eventfd readable. */
  @Call("eventfd_write")
  void signal(int eventfd);

  /** Makes an eventfd unreadable, if it is not already. */
  @Call("eventfd_read")
  void drain(int eventfd);

  /**
   * Waits until a descriptor is ready or the time is up. It is deaf to interrupts, so call it on a
   * {@linkplain Tasks#start task} and include an eventfd.
   *
   * @param wanted for each descriptor, {@link #READABLE}, {@link #WRITABLE} or both
   * @param timeoutNanos negative for none
   * @return for each descriptor, what is ready. A hang-up or an error counts as readable
   */
  @Call(
      value = "ppoll",
      os = {Errno.EINTR, Errno.ENOMEM})
  int[] poll(int[] descriptors, int[] wanted, long timeoutNanos);

  /** Makes a descriptor for a process of the caller's pid namespace. */
  @Call(
      value = "pidfd_open",
      os = {Errno.EMFILE, Errno.ENOSYS})
  @Acquires(Resource.DESCRIPTOR)
  int openProcess(long pid);

  /** Copies a descriptor of that process. It needs Linux 5.6, and the right to trace it. */
  @Call(
      value = "pidfd_getfd",
      os = {Errno.EMFILE, Errno.EPERM})
  @Acquires(Resource.DESCRIPTOR)
  int fetch(int process, int descriptor);
}
