/* What passes between a program and the simulator. wire-numbers.h is generated from the Java. */
#ifndef MUSTER_WIRE_H
#define MUSTER_WIRE_H

#define _GNU_SOURCE
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "wire-numbers.h"

/* From the program: a function's number and arguments, or a notice. Frames end with the packet. */
struct message {
  long kind;
  long words[MESSAGE_WORDS];
  void *frames[MESSAGE_FRAMES];
};

/* From the simulator: the result of a call, or something to do first. */
struct order {
  long kind;
  long words[ORDER_WORDS];
};

union control {
  struct cmsghdr header;
  char room[CMSG_SPACE(sizeof(int))];
};

/* Fills in an abstract address, and returns its size. */
static inline socklen_t wire_address(const char *name, struct sockaddr_un *address) {
  size_t length = strnlen(name, sizeof address->sun_path - 1);
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  memcpy(address->sun_path + 1, name, length);
  return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

/* These use syscall() because, unlike libc's wrappers, it is no point of thread cancellation. */

static inline int wire_connect(const char *name) {
  struct sockaddr_un address;
  socklen_t size = wire_address(name, &address);
  int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  while (fd >= 0 && syscall(SYS_connect, fd, &address, size) != 0) {
    if (errno != EINTR) {
      syscall(SYS_close, fd);
      fd = -1;
    }
  }
  return fd;
}

/* Sends a message, and a descriptor unless that is -1. Returns whether it could. */
static inline int wire_send(int fd, struct message *message, int frames, int descriptor) {
  struct iovec data = {message, offsetof(struct message, frames) + frames * sizeof(void *)};
  struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
  union control control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
  if (descriptor >= 0) {
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
    header.msg_control = &control;
    header.msg_controllen = sizeof control;
  }
  long sent;
  while ((sent = syscall(SYS_sendmsg, fd, &header, MSG_NOSIGNAL)) < 0 && errno == EINTR) {
  }
  return sent > 0;
}

/* Receives an order, and the descriptor that came with it or -1. Returns whether it could. */
static inline int wire_receive(int fd, struct order *order, int *descriptor) {
  struct iovec data = {order, sizeof *order};
  union control control;
  struct msghdr header = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  long got;
  while ((got = syscall(SYS_recvmsg, fd, &header, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR) {
  }
  *descriptor = -1;
  if (got > 0 && header.msg_controllen > 0) {
    memcpy(descriptor, CMSG_DATA(&control.header), sizeof *descriptor);
  }
  return got > 0;
}

#endif
