/* Checks that the JVM inside the library leaves a program as it was:   process CASE */
#include <jni.h>
#include <locale.h>
#include <setjmp.h>
#include <sys/resource.h>

#include "support.h"

static ncclComm_t comm;
static volatile sig_atomic_t caught;

static void join(void) { OK(ncclCommInitAll(&comm, 1, NULL)); }

static void work(void) {
  int in = 7, out = 0;
  ncclComm_t own;
  OK(ncclCommInitAll(&own, 1, NULL));
  OK(ncclAllReduce(&in, &out, 1, ncclInt32, ncclSum, own, NULL));
  CHECK(out == 7);
  OK(ncclCommDestroy(own));
}

static void note(int number) { caught = number; }

static void earlier_handlers(void) {
  const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  for (int i = 0; i < LENGTH(numbers); i++) signal(numbers[i], note);
  join();
  for (int i = 0; i < LENGTH(numbers); i++) {
    raise(numbers[i]);
    CHECK(caught == numbers[i]);
    CHECK(signal(numbers[i], note) == note);
  }
}

static sigjmp_buf recovery;
static _Thread_local bool expecting;

static void recover(int number) {
  CHECK(expecting);
  siglongjmp(recovery, number);
}

static void fault(void) {
  if (sigsetjmp(recovery, 1) == 0) {
    expecting = true;
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    CHECK(!"reached");
  }
  expecting = false;
}

/* Has Java read the length of a null array, which the JVM learns of by a SIGSEGV. */
static void fault_in_java(void) {
  jint (*created)(JavaVM **, jsize, jsize *) = dlsym(dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD), "JNI_GetCreatedJavaVMs");
  JavaVM *vm;
  JNIEnv *env;
  CHECK(created(&vm, 1, NULL) == JNI_OK && (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) == JNI_OK);
  jclass arrays = (*env)->FindClass(env, "java/util/Arrays");
  (*env)->CallStaticVoidMethod(env, arrays, (*env)->GetStaticMethodID(env, arrays, "fill", "([II)V"), NULL, 0);
  CHECK((*env)->ExceptionCheck(env));
  (*env)->ExceptionClear(env);
}

static void later_handler(void) {
  join();
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover}, NULL);
  fault();
  fault_in_java();
  CHECK(signal(SIGSEGV, recover) == recover);
  fault();
  fault_in_java();
  work();
}

static int descend(size_t bytes) {
  volatile char frame[4096];
  frame[0] = 1;
  return bytes < sizeof frame ? 0 : descend(bytes - sizeof frame) + frame[0];
}

static void deep_stack(void) {
  join();
  CHECK(descend(6 << 20) > 0);
  work();
}

static void overflow_handler(void) {
  static char room[1 << 16];
  join();
  sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = _exit, .sa_flags = SA_ONSTACK}, NULL);
  descend(SIZE_MAX);
}

static void *on_small_stack(void *unused) {
  CHECK(ncclGroupStart() == ncclSystemError);
  SAYS(NULL, "256 KiB");
  return unused;
}

static void *on_enough_stack(void *unused) {
  work();
  return unused;
}

static void run_thread(size_t stack, void *(*body)(void *)) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack);
  CHECK(pthread_create(&thread, &attributes, body, NULL) == 0);
  pthread_join(thread, NULL);
}

static void small_stacks(void) {
  run_thread(64 << 10, on_small_stack);
  run_thread(132 << 10, on_enough_stack);
  for (int i = 0; i < 5; i++) run_thread(256 << 10, on_enough_stack);
}

static int child_status(void (*body)(void)) {
  int status;
  if (fork() == 0) {
    body();
    exit(0);
  }
  wait(&status);
  return status;
}

static void after_fork(void) {
  int count;
  CHECK(ncclCommCount(comm, &count) == ncclSystemError);
  SAYS(comm, "forked");
}

static void forks(void) {
  int version;
  OK(ncclGetVersion(&version));
  CHECK(version == 22809 && *ncclGetErrorString(ncclRemoteError) && !*ncclGetLastError(NULL));
  CHECK(!dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD));
  CHECK(child_status(work) == 0);
  join();
  CHECK(child_status(after_fork) == 0);
  work();
}

static void limits_and_locale(void) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 200;
  setrlimit(RLIMIT_NOFILE, &limit);
  setenv("LC_ALL", "C.UTF-8", 1);
  join();
  getrlimit(RLIMIT_NOFILE, &limit);
  CHECK(limit.rlim_cur == 200);
  CHECK(strcmp(setlocale(LC_ALL, NULL), "C") == 0);
}

/* It would go to any thread that does not block it, and end the process. */
static void blocked_signal(void) {
  ncclGroupStart();
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGTERM);
  usleep(50000);
  CHECK(sigwaitinfo(&set, NULL) == SIGTERM);
}

static void late_calls(void) {
  ncclResult_t state = ncclInternalError;
  int value;
  OK(ncclCommGetAsyncError(comm, &state));
  OK(state);
  CHECK(ncclBcast(&value, 1, ncclInt32, 0, comm, NULL) == ncclInvalidUsage);
  SAYS(comm, "exiting");
  OK(ncclCommDestroy(comm));
}

static void *poll_for_ever(void *unused) {
  for (ncclResult_t state;; usleep(100)) CHECK(ncclCommGetAsyncError(comm, &state) == ncclSuccess && state == ncclSuccess);
  return unused;
}

static void exit_handlers(void) {
  pthread_t watchdog;
  atexit(late_calls);
  join();
  atexit(work);
  pthread_create(&watchdog, NULL, poll_for_ever, NULL);
  usleep(20000);
  exit(42);
}

static void exit_from_handler(void) {
  ncclUniqueId id;
  OK(ncclGetUniqueId(&id));
  signal(SIGALRM, exit);
  ualarm(300000, 0);
  ncclCommInitRank(&comm, 2, id, 0);
}

static void crash(void) {
  join();
  *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void broken_pipe(void) {
  int ends[2];
  signal(SIGPIPE, SIG_DFL);
  join();
  CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "", 1) == 1);
}

static void without_jvm(void) {
  ncclUniqueId id;
  for (int i = 0; i < 2; i++) CHECK(ncclGetUniqueId(&id) == ncclSystemError);
  puts(ncclGetLastError(NULL));
}

#define CASE(name) if (strcmp(arguments[count - 1], #name) == 0) return name(), 0

int main(int count, char **arguments) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  CASE(work); CASE(earlier_handlers); CASE(later_handler); CASE(deep_stack); CASE(overflow_handler);
  CASE(small_stacks); CASE(forks); CASE(limits_and_locale); CASE(blocked_signal); CASE(exit_handlers);
  CASE(exit_from_handler); CASE(crash); CASE(broken_pipe); CASE(without_jvm);
  return 2;
}
