package dev.muster.cuda.linux;

import dev.muster.cuda.ffi.InC;

/** Linux's constants and struct layouts, as far as x86-64 and aarch64 agree on them. */
final class LinuxAbi {
  static final int O_RDONLY = 0;
  static final int O_RDWR = 2;
  static final int O_CREAT = 0x40;
  static final int O_EXCL = 0x80;
  static final int O_NONBLOCK = 0x800;
  static final int O_CLOEXEC = 0x80000;
  static final int F_SETFD = 2;
  static final int FD_CLOEXEC = 1;
  static final int MFD_CLOEXEC = 1;
  static final int MFD_HUGETLB = 4;
  static final int SEEK_END = 2;
  static final int LOCK_EX = 2;
  static final int LOCK_NB = 4;
  static final int PATH_MAX = 4096;

  @InC("S_IRUSR | S_IWUSR")
  static final int OWNER_ONLY = 0x180;

  @InC("sizeof(struct statvfs)")
  static final int STATVFS_BYTES = 112;

  @InC("offsetof(struct statvfs, f_frsize)")
  static final int STATVFS_BLOCK_BYTES = 8;

  @InC("offsetof(struct statvfs, f_blocks)")
  static final int STATVFS_BLOCKS = 16;

  @InC("offsetof(struct statvfs, f_bavail)")
  static final int STATVFS_AVAILABLE = 32;

  @InC("offsetof(struct dirent64, d_reclen)")
  static final int DIRENT_LENGTH = 16;

  @InC("offsetof(struct dirent64, d_name)")
  static final int DIRENT_NAME = 19;

  @InC("PROT_READ | PROT_WRITE")
  static final int READ_AND_WRITE = 3;

  static final int MAP_SHARED = 1;
  static final int MAP_PRIVATE = 2;
  static final int MAP_ANONYMOUS = 0x20;
  static final int MS_ASYNC = 1;
  static final int MADV_POPULATE_READ = 22;
  static final int MADV_POPULATE_WRITE = 23;

  static final int FUTEX_WAKE_OP_PRIVATE = 133;

  @InC("FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0)")
  static final int OR_ZERO = 0x22000000;

  static final int IPC_CREAT = 0x200;
  static final int IPC_EXCL = 0x400;
  static final int IPC_RMID = 0;
  static final int SHM_HUGETLB = 0x800;

  // glibc has wrappers for these only from 2.36.
  @InC("SYS_pidfd_open")
  static final int PIDFD_OPEN = 434;

  @InC("SYS_pidfd_getfd")
  static final int PIDFD_GETFD = 438;

  static final int EFD_CLOEXEC = 0x80000;
  static final int EFD_NONBLOCK = 0x800;
  static final int POLLIN = 1;
  static final int POLLOUT = 4;
  static final int POLLERR = 8;
  static final int POLLHUP = 0x10;
  static final int POLLNVAL = 0x20;

  @InC("sizeof(struct pollfd)")
  static final int POLLFD_BYTES = 8;

  @InC("offsetof(struct pollfd, events)")
  static final int POLLFD_WANTED = 4;

  @InC("offsetof(struct pollfd, revents)")
  static final int POLLFD_READY = 6;

  @InC("sizeof(struct timespec)")
  static final int TIMESPEC_BYTES = 16;

  @InC("offsetof(struct timespec, tv_nsec)")
  static final int TIMESPEC_NANOS = 8;

  static final int AF_UNIX = 1;
  static final int SOCK_STREAM = 1;
  static final int SOCK_NONBLOCK = 0x800;
  static final int SOCK_CLOEXEC = 0x80000;
  static final int SOL_SOCKET = 1;
  static final int SCM_RIGHTS = 1;
  static final int MSG_CTRUNC = 8;
  static final int MSG_DONTWAIT = 0x40;
  static final int MSG_NOSIGNAL = 0x4000;
  static final int MSG_CMSG_CLOEXEC = 0x40000000;

  @InC("sizeof(struct sockaddr_un)")
  static final int SOCKADDR_BYTES = 110;

  @InC("offsetof(struct sockaddr_un, sun_path)")
  static final int SOCKADDR_PATH = 2;

  @InC("sizeof(struct iovec)")
  static final int IOVEC_BYTES = 16;

  @InC("offsetof(struct iovec, iov_len)")
  static final int IOVEC_LENGTH = 8;

  @InC("sizeof(struct msghdr)")
  static final int MSGHDR_BYTES = 56;

  @InC("offsetof(struct msghdr, msg_iov)")
  static final int MSGHDR_IOV = 16;

  @InC("offsetof(struct msghdr, msg_iovlen)")
  static final int MSGHDR_IOV_COUNT = 24;

  @InC("offsetof(struct msghdr, msg_control)")
  static final int MSGHDR_CONTROL = 32;

  @InC("offsetof(struct msghdr, msg_controllen)")
  static final int MSGHDR_CONTROL_LENGTH = 40;

  @InC("offsetof(struct msghdr, msg_flags)")
  static final int MSGHDR_FLAGS = 48;

  @InC("offsetof(struct cmsghdr, cmsg_level)")
  static final int CMSG_LEVEL = 8;

  @InC("offsetof(struct cmsghdr, cmsg_type)")
  static final int CMSG_TYPE = 12;

  @InC("CMSG_LEN(0)")
  static final int CMSG_PAYLOAD = 16;

  @InC("CMSG_LEN(sizeof(int))")
  static final int CMSG_ONE_DESCRIPTOR = 20;

  static final int AF_INET = 2;
  static final int AF_INET6 = 10;
  static final int SO_REUSEADDR = 2;
  static final int IPPROTO_TCP = 6;
  static final int TCP_NODELAY = 1;
  static final int TCP_INFO = 11;
  static final int TCP_SYN_SENT = 2;

  @InC("offsetof(struct tcp_info, tcpi_total_retrans) + 4")
  static final int TCP_INFO_BYTES = 104;

  @InC("offsetof(struct tcp_info, tcpi_probes)")
  static final int TCP_INFO_PROBES = 3;

  @InC("offsetof(struct tcp_info, tcpi_unacked)")
  static final int TCP_INFO_UNACKED = 24;

  @InC("offsetof(struct tcp_info, tcpi_last_ack_recv)")
  static final int TCP_INFO_LAST_ACK_RECEIVED = 56;

  static final int IPPROTO_IPV6 = 41;
  static final int IPV6_V6ONLY = 26;
  static final int INET6_ADDRSTRLEN = 46;
  static final int EINPROGRESS = 115;
  static final int IFF_UP = 1;
  static final int IFF_LOOPBACK = 8;

  @InC("sizeof(struct sockaddr_in6)")
  static final int INET_BYTES = 28;

  @InC("offsetof(struct sockaddr_in, sin_port)")
  static final int INET_PORT = 2;

  @InC("offsetof(struct sockaddr_in, sin_addr)")
  static final int INET_IPV4 = 4;

  @InC("offsetof(struct sockaddr_in6, sin6_addr)")
  static final int INET_IPV6 = 8;

  @InC("sizeof(struct addrinfo)")
  static final int ADDRINFO_BYTES = 48;

  @InC("offsetof(struct addrinfo, ai_socktype)")
  static final int ADDRINFO_TYPE = 8;

  @InC("offsetof(struct addrinfo, ai_addr)")
  static final int ADDRINFO_ADDRESS = 24;

  @InC("offsetof(struct addrinfo, ai_next)")
  static final int ADDRINFO_NEXT = 40;

  @InC("offsetof(struct ifaddrs, ifa_next)")
  static final int IFADDRS_NEXT = 0;

  @InC("offsetof(struct ifaddrs, ifa_name)")
  static final int IFADDRS_NAME = 8;

  @InC("offsetof(struct ifaddrs, ifa_flags)")
  static final int IFADDRS_FLAGS = 16;

  @InC("offsetof(struct ifaddrs, ifa_addr)")
  static final int IFADDRS_ADDRESS = 24;

  @InC("offsetof(struct ifaddrs, ifa_netmask)")
  static final int IFADDRS_MASK = 32;

  static final int PTHREAD_PROCESS_SHARED = 1;
  static final int PTHREAD_MUTEX_ROBUST = 1;
  static final int FUTEX_OWNER_DIED = 0x40000000;
  static final int EOWNERDEAD = 130;

  @InC("offsetof(pthread_mutex_t, __data.__lock)")
  static final int MUTEX_FUTEX = 0;

  private LinuxAbi() {}
}
