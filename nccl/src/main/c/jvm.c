/* Takes a call from any thread of the program into the JVM. */
#include "jvm.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "abi.h"

/* The JVM reserves about 100 KiB of a stack for itself. */
#define LEAST_STACK (120 * 1024)
#define EXIT_SECONDS 3

atomic_bool jvm_exiting;

static struct jvm jvm;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t attached;
static atomic_bool wanted;
static bool forked;

static _Thread_local struct {
  uintptr_t low, high;
} stack;

/* Why this thread's last call never reached Java, if it did not. */
static _Thread_local const char *refusal;

static void detach(void *unused) {
  (void)unused;
  if (!forked && !jvm_exiting) (*jvm.vm)->DetachCurrentThread(jvm.vm);
}

static void note_fork(void) { forked = true; }

static void *leave(void *unused) {
  static struct method method = {"leave", "()I", NULL};
  jvm_call(&method);
  return unused;
}

/*
 * Leaves on a new thread, since exit() may come from a signal handler that has interrupted the JVM.
 * The program's own JVM has stopped by now, and has left in a shutdown hook.
 */
static void at_exit(void) {
  jvm_exiting = true;
  pthread_t thread;
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += EXIT_SECONDS;
  if (jvm.own && !forked && pthread_create(&thread, NULL, leave, NULL) == 0)
    pthread_timedjoin_np(thread, NULL, &deadline);
}

static void start(void) {
  pthread_atfork(NULL, NULL, note_fork);
  pthread_key_create(&attached, detach);
  wanted = true;
  if (!jvm.exports) launch(&jvm);
  /* Registered after the JVM's own handlers, so that it runs before them. */
  if (jvm.exports) atexit(at_exit);
}

/* For a Java program that loads the library with System.load: its class loader has Muster. */
JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *unused) {
  (void)unused;
  JNIEnv *env;
  if (wanted || (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK) return JNI_VERSION_10;
  jclass exports = (*env)->FindClass(env, EXPORTS_CLASS);
  (*env)->ExceptionClear(env);
  if (exports) jvm = (struct jvm){.vm = vm, .exports = (*env)->NewGlobalRef(env, exports)};
  return JNI_VERSION_10;
}

static bool has_stack(void) {
  pthread_attr_t attributes;
  if (!stack.high && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void *low;
    size_t size;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    stack.low = (uintptr_t)low;
    stack.high = stack.low + size;
  }
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  return here >= stack.low + LEAST_STACK && here <= stack.high;
}

static JNIEnv *refuse(const char *why) {
  if (refusal != why) fprintf(stderr, "muster: %s\n", why);
  refusal = why;
  return NULL;
}

static JNIEnv *enter(void) {
  if (forked)
    return refuse("this process was forked after its parent had called NCCL, and a JVM does not "
                  "survive that. Fork before the first call, or start a new program.");
  pthread_once(&once, start);
  if (!jvm.exports) return refuse(jvm.problem);
  if (!has_stack())
    return refuse("the caller has under 120 KiB of its thread's stack left, or runs on another "
                  "stack. Call NCCL from a thread with 256 KiB or more.");
  JNIEnv *env;
  if ((*jvm.vm)->GetEnv(jvm.vm, (void **)&env, JNI_VERSION_10) != JNI_OK) {
    if ((*jvm.vm)->AttachCurrentThreadAsDaemon(jvm.vm, (void **)&env, NULL) != JNI_OK)
      return jvm_exiting ? NULL : refuse("the JVM has ended, or has no room for another thread.");
    pthread_setspecific(attached, env);
  }
  refusal = NULL;
  return env;
}

static jmethodID find(JNIEnv *env, struct method *method) {
  if (!method->id)
    method->id = (*env)->GetStaticMethodID(env, jvm.exports, method->name, method->signature);
  return method->id;
}

/* Java turns its own exception into a result, and keeps the message. */
static int result_of_exception(JNIEnv *env, const char *call) {
  static struct method failed = {"failed", "(JLjava/lang/Throwable;)I", NULL};
  jthrowable thrown = (*env)->ExceptionOccurred(env);
  (*env)->ExceptionClear(env);
  int result = ncclInternalError;
  if (find(env, &failed)) result = (*env)->CallStaticIntMethod(env, jvm.exports, failed.id, call, thrown);
  if ((*env)->ExceptionCheck(env)) {
    (*env)->ExceptionDescribe(env);
    result = ncclInternalError;
  }
  (*env)->DeleteLocalRef(env, thrown);
  return result;
}

int jvm_call(struct method *method, ...) {
  JNIEnv *env = enter();
  if (!env) return ncclSystemError;
  va_list arguments;
  va_start(arguments, method);
  int result = ncclInternalError;
  if (find(env, method)) result = (*env)->CallStaticIntMethodV(env, jvm.exports, method->id, arguments);
  va_end(arguments);
  return (*env)->ExceptionCheck(env) ? result_of_exception(env, method->name) : result;
}

const char *jvm_last_error(void *comm) {
  static struct method method = {"lastError", "(JJ)I", NULL};
  const char *text = "";
  if (jvm_exiting) return "the process is exiting, and Muster has closed its communicators.";
  if (wanted && !refusal) jvm_call(&method, comm, &text);
  return refusal ? refusal : text;
}
