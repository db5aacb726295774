/*
 * Keeps the program's signal handling in force beside a JVM that the library has started.
 *
 * The JVM runs on faults: a null check or a safepoint is a SIGSEGV. So its handler must stay first.
 * It passes on what is not its own to the handler that it found, which is relay(). Where this
 * library comes before libc, it also catches the program's later changes. The JDK's libjsig does
 * only that last part, and prints a warning in every program that calls signal().
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#include "jvm.h"

/* glibc's own, whatever the order of libraries. */
extern int __sigaction(int, const struct sigaction *, struct sigaction *);

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};

/* The JVM takes these too, but only to ignore two of them, and for its profiler. */
static const int borrowed[] = {SIGPIPE, SIGXFSZ, SIGUSR2};

#define EACH(list) for (const int *each = list; each < list + sizeof list / sizeof *list; each++)

/* What the program believes to be installed. */
static struct sigaction actions[NSIG];
static atomic_bool relaying;

static bool is_relayed(int number) {
  EACH(faults) if (*each == number) return relaying;
  return false;
}

static void relay(int number, siginfo_t *info, void *context) {
  struct sigaction action = actions[number];
  if (action.sa_handler == SIG_IGN && info->si_code <= 0) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
    return;
  }
  if (action.sa_flags & SA_RESETHAND) actions[number].sa_handler = SIG_DFL;
  sigset_t mask = ((ucontext_t *)context)->uc_sigmask;
  sigorset(&mask, &mask, &action.sa_mask);
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, number);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  if (action.sa_flags & SA_SIGINFO) action.sa_sigaction(number, info, context);
  else action.sa_handler(number);
}

static void stop_relaying(void) {
  if (atomic_exchange(&relaying, false)) EACH(faults) __sigaction(*each, &actions[*each], NULL);
}

void signals_before_jvm(void) {
  struct sigaction first = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO};
  EACH(faults) __sigaction(*each, &first, &actions[*each]);
  EACH(borrowed) __sigaction(*each, NULL, &actions[*each]);
}

void signals_after_jvm(bool started) {
  EACH(borrowed) __sigaction(*each, &actions[*each], NULL);
  EACH(faults) {
    /* A program's handler for stack overflows needs the alternate stack. */
    struct sigaction jvm;
    __sigaction(*each, NULL, &jvm);
    jvm.sa_flags |= SA_ONSTACK;
    __sigaction(*each, &jvm, NULL);
  }
  relaying = true;
  pthread_atfork(NULL, NULL, stop_relaying);
  if (!started) stop_relaying();
}

#define NEXT(name) ({ static _Atomic(__typeof__(name) *) next; next ?: (next = dlsym(RTLD_NEXT, #name)); })

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (!is_relayed(number)) return NEXT(sigaction)(number, action, old);
  struct sigaction before = actions[number];
  if (action) actions[number] = *action;
  if (old) *old = before;
  return 0;
}

static sighandler_t replace(int number, sighandler_t handler, int flags) {
  sighandler_t before = actions[number].sa_handler;
  actions[number] = (struct sigaction){.sa_handler = handler, .sa_flags = flags};
  return before;
}

sighandler_t signal(int number, sighandler_t handler) {
  return is_relayed(number) ? replace(number, handler, SA_RESTART) : NEXT(signal)(number, handler);
}

/* What signal() means in a program that is compiled as strict ISO C. */
sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return is_relayed(number) ? replace(number, handler, SA_RESETHAND | SA_NODEFER)
                            : NEXT(__sysv_signal)(number, handler);
}
