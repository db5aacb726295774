/*
 * Carries a process's calls to the simulator. The process has one connection that lasts as long as
 * it does, and each of its threads has another.
 */
#include "wire.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "standin.h"

#define SAMPLE_SIGNAL (SIGRTMAX - 3)
#define UNUSED_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static char server[sizeof(struct sockaddr_un)];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_end;
static int process_fd = -1;
/* The process that made process_fd. After a fork it is the parent. */
static pid_t owner;
/* The simulator's pid for it, which differs in a pid namespace. */
static long outer_pid;
static __thread int thread_fd = -1;

static long obey(const struct order *order, int descriptor);

/* Sends a message, and obeys orders until one is the result. Returns whether the result came. */
static int converse(int fd, struct message *message, int frames, int descriptor, long *result) {
  struct order order;
  int ok = wire_send(fd, message, frames, descriptor);
  while (ok && (ok = wire_receive(fd, &order, &descriptor)) && order.kind != ORDER_RETURN) {
    *message = (struct message){.kind = NOTICE_DONE, .words = {obey(&order, descriptor)}};
    ok = wire_send(fd, message, 0, -1);
  }
  *result = ok ? order.words[0] : 0;
  return ok;
}

/* Tells the simulator something, with the stack. A signal handler may call it. */
static void notify(long kind, long first, long second) {
  int saved = errno;
  int fd = owner == getpid() ? wire_connect(server) : -1;
  if (fd >= 0) {
    struct message message = {.kind = kind, .words = {syscall(SYS_gettid), first, second}};
    long ignored;
    converse(fd, &message, kind == NOTICE_EXIT ? 0 : backtrace(message.frames, MESSAGE_FRAMES), -1,
             &ignored);
    syscall(SYS_close, fd);
  }
  errno = saved;
}

/* The process is about to be killed. To return would end the very wait that was asked about. */
static void on_sample(int number) {
  notify(NOTICE_SAMPLE, number, 0);
  for (;;) {
    pause();
  }
}

static void on_crash(int number, siginfo_t *info, void *context) {
  (void) context;
  notify(NOTICE_CRASH, number, (long) info->si_addr);
  signal(number, SIG_DFL);
  raise(number);
}

static void watch_for_crashes(void) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGPIPE};
  struct sigaction ours = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK}, theirs;
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
    if (sigaction(signals[i], NULL, &theirs) == 0 && theirs.sa_handler == SIG_DFL) {
      sigaction(signals[i], &ours, NULL);
    }
  }
}

static long start_thread(void *(*body)(void *), long argument) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&thread, NULL, body, (void *) argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error ? -error : pthread_detach(thread);
}

/* A process does not outlive its machine. */
static void *serve_process(void *fd) {
  struct message message = {.kind = NOTICE_DONE};
  long ignored;
  converse((long) fd, &message, 0, -1, &ignored);
  fputs("muster: the simulated machine has gone, or the program closed its socket.\n", stderr);
  kill(getpid(), SIGKILL);
  return NULL;
}

static void *serve_callback(void *ticket) {
  struct message message = {.kind = NOTICE_CALLBACK, .words = {syscall(SYS_gettid), (long) ticket}};
  long ignored;
  thread_fd = wire_connect(server);
  converse(thread_fd, &message, 0, -1, &ignored);
  close(thread_fd);
  return NULL;
}

static long mapped(void *address) { return address == MAP_FAILED ? -errno : (long) address; }

static long obey(const struct order *order, int descriptor) {
  const long *word = order->words;
  void *address = (void *) word[0];
  switch (order->kind) {
    case ORDER_RESERVE:
      return mapped(mmap(address, word[1], PROT_NONE, UNUSED_MEMORY, -1, 0));
    case ORDER_UNPROTECT:
      return mprotect(address, word[1], PROT_READ | PROT_WRITE) ? -errno : 0;
    case ORDER_MAP: {
      long result = mapped(
          mmap(address, word[1], PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0));
      syscall(SYS_close, descriptor);
      return result;
    }
    case ORDER_UNMAP:
      return mapped(mmap(address, word[1], PROT_NONE, UNUSED_MEMORY | MAP_FIXED, -1, 0));
    case ORDER_KEEP_DESCRIPTOR:
      return descriptor;
    case ORDER_FIND_FUNCTION: {
      void *library = dlopen(address, RTLD_NOW);
      return library ? (long) dlsym(library, (const char *) word[1]) : 0;
    }
    case ORDER_FIND_SYMBOL:
      return (long) muster_find_symbol(address);
    case ORDER_START_THREAD:
      return start_thread(serve_callback, word[0]);
    case ORDER_CALL:
      ((void (*)(long, long, long)) word[0])(word[1], word[2], word[3]);
      return 0;
    case ORDER_SAMPLE:
      signal(SAMPLE_SIGNAL, on_sample);
      return syscall(SYS_tgkill, getpid(), word[0], SAMPLE_SIGNAL);
    default:
      return -EINVAL;
  }
}

static int connect_process(void) {
  struct message message = {.kind = NOTICE_PROCESS, .words = {(long) &environ, outer_pid}};
  int fd = wire_connect(server);
  int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
  if (fd >= 0 && memory >= 0 && converse(fd, &message, 0, memory, &outer_pid) &&
      !start_thread(serve_process, fd)) {
    process_fd = fd;
    owner = getpid();
    watch_for_crashes();
  } else {
    close(fd);
  }
  close(memory);
  return process_fd >= 0;
}

static int connect_thread(void) {
  static int warned;
  pthread_mutex_lock(&lock);
  if (process_fd >= 0 || connect_process()) {
    struct message message = {.kind = NOTICE_THREAD, .words = {syscall(SYS_gettid)}};
    thread_fd = wire_connect(server);
    wire_send(thread_fd, &message, 0, -1);
    pthread_setspecific(thread_end, &thread_fd);
  } else if (!warned++) {
    fputs("muster: this process cannot reach a simulated machine. Start it with muster exec, as"
          " the same user and with /proc mounted. It may change its network namespace only with"
          " unshare or setns.\n", stderr);
  }
  pthread_mutex_unlock(&lock);
  return thread_fd >= 0;
}

long muster_call(long function, const void *words, int count, long unreachable) {
  int saved = errno;
  struct message message = {.kind = function};
  memcpy(message.words, words, count * sizeof(long));
  int frames = backtrace(message.frames, MESSAGE_FRAMES);
  long result;
  if ((thread_fd < 0 && !connect_thread()) || !converse(thread_fd, &message, frames, -1, &result)) {
    result = unreachable;
  }
  errno = saved;
  return result;
}

/*
 * Makes a system call that may move the thread to another network namespace. An abstract name holds
 * in only one, so the simulator is handed a socket with its name in the new one.
 */
static int change_namespaces(int network, long call, long first, long second) {
  int fd = network ? wire_connect(server) : -1;
  int result = syscall(call, first, second);
  int saved = errno;
  if (fd >= 0) {
    struct sockaddr_un address;
    socklen_t size = wire_address(server, &address);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (!bind(listener, (struct sockaddr *) &address, size) && !listen(listener, SOMAXCONN)) {
      wire_send(fd, &(struct message){.kind = NOTICE_NAMESPACE}, 0, listener);
    }
    close(listener);
    close(fd);
  }
  errno = saved;
  return result;
}

int unshare(int kinds) { return change_namespaces(kinds & CLONE_NEWNET, SYS_unshare, kinds, 0); }

int setns(int fd, int kinds) {
  return change_namespaces(!kinds || kinds & CLONE_NEWNET, SYS_setns, fd, kinds);
}

static void close_thread(void *unused) {
  (void) unused;
  close(thread_fd);
  thread_fd = -1;
}

static void in_forked_child(void) {
  lock = (pthread_mutex_t) PTHREAD_MUTEX_INITIALIZER;
  close_thread(NULL);
  close(process_fd);
  process_fd = -1;
}

__attribute__((constructor)) static void load(void) {
  const char *name = getenv(SERVER_VARIABLE);
  strncpy(server, name ? name : "", sizeof server - 1);
  pthread_key_create(&thread_end, close_thread);
  pthread_atfork(NULL, NULL, in_forked_child);
}

/* A process that is killed gives no such notice, and what it held is then no leak. */
__attribute__((destructor)) static void unload(void) { notify(NOTICE_EXIT, 0, 0); }

void _exit(int status) {
  unload();
  for (;;) {
    syscall(SYS_exit_group, status);
  }
}

void _Exit(int status) { _exit(status); }
