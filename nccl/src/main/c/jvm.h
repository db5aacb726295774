/* What the files of the library know of each other. */
#pragma once
#include <jni.h>
#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

#define EXPORTS_CLASS "dev/muster/nccl/Exports"

/* A static method of the class above. */
struct method {
  const char *name, *signature;
  _Atomic(jmethodID) id;
};

/* Set once the process has begun to exit. The JVM must then be left alone. */
extern atomic_bool jvm_exiting;

/* Calls a method, first starting the JVM if need be, and gives an NCCL result. */
int jvm_call(struct method *method, ...);

/* The text of the last error. It starts no JVM. */
const char *jvm_last_error(void *comm);

/* The outcome of launch(): a JVM and Muster's class in it, or else a problem. */
struct jvm {
  JavaVM *vm;
  jclass exports;
  bool own; /* whether this library started it */
  char problem[1024];
};

/* Finds the process's JVM or starts one, on a thread of its own. */
void launch(struct jvm *jvm);

/* Called round the creation of a JVM, to keep the program's signal handlers in force. */
void signals_before_jvm(void);
void signals_after_jvm(bool started);

#pragma GCC visibility pop
