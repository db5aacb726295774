/* Finds Java and Muster's jars, and starts a JVM that changes as little of the process as it can. */
#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jvm.h"

#define STACK_BYTES (2 << 20)

static struct jvm *outcome;
static sem_t done;
static atomic_bool creating;

/* The archive's lib folder, which holds this library's folder. */
static char lib[PATH_MAX];

/* The result is never freed: there are few, and they are made once. */
__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...) {
  char *result;
  va_list arguments;
  va_start(arguments, format);
  if (vasprintf(&result, format, arguments) < 0) result = "";
  va_end(arguments);
  return result;
}

#define FAIL(...) (snprintf(outcome->problem, sizeof outcome->problem, __VA_ARGS__), NULL)

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

/* At load time, since the path may be relative to a folder that the program will leave. */
__attribute__((constructor)) static void find_lib(void) {
  Dl_info self;
  if (!dladdr(lib, &self) || !realpath(self.dli_fname, lib)) return;
  for (int level = 0; level < 2 && strrchr(lib, '/'); level++) *strrchr(lib, '/') = 0;
}

static int is_needed(const struct dirent *entry) {
  return fnmatch("muster-@(spec|core|backend-cuda|nccl)-*.jar", entry->d_name, FNM_EXTMATCH) == 0;
}

static int by_name(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

static const char *class_path(void) {
  if (variable("MUSTER_CLASS_PATH")) return variable("MUSTER_CLASS_PATH");
  struct dirent **jars;
  const char *path = NULL;
  for (int i = 0, count = scandir(lib, &jars, is_needed, by_name); i < count; i++)
    path = text("%s%s%s/%s", path ?: "", path ? ":" : "", lib, jars[i]->d_name);
  return path;
}

/* The state of POSIX cksum. */
struct sum {
  uint32_t table[256], crc;
  size_t bytes;
};

static void add_byte(struct sum *sum, int byte) { sum->crc = sum->crc << 8 ^ sum->table[sum->crc >> 24 ^ byte]; }

static void add_file(struct sum *sum, const char *path) {
  FILE *file = fopen(path, "rbe");
  if (!file) return;
  for (int byte; (byte = getc_unlocked(file)) != EOF; sum->bytes++) add_byte(sum, byte);
  fclose(file);
}

/* The cache that ci/assemble made. Its name says which jars it holds, as the JVM does not check. */
static const char *cache_name(const char *home, const char *path) {
  struct sum sum = {0};
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte << 24;
    for (int bit = 0; bit < 8; bit++) crc = crc << 1 ^ (crc >> 31) * 0x04c11db7;
    sum.table[byte] = crc;
  }
  add_file(&sum, text("%s/release", home));
  for (char *jars = text("%s", path); jars;) add_file(&sum, strsep(&jars, ":"));
  for (size_t rest = sum.bytes; rest; rest >>= 8) add_byte(&sum, rest & 0xff);
  return text("%s/nccl/start-%u-%zu.aot", lib, ~sum.crc, sum.bytes);
}

/* A JVM that cannot start would end the process. It gives up its thread instead. */
static void on_abort(void) {
  if (!atomic_exchange(&creating, false)) return;
  sem_post(&done);
  for (;;) pause();
}

static JNIEnv *create(const char *path) {
  const char *home = variable("MUSTER_JAVA_HOME");
  if (!home) {
    home = text("%s/../runtime", lib);
    if (access(home, F_OK) != 0) home = variable("JAVA_HOME") ?: home;
  }
  void *library = dlopen(text("%s/lib/server/libjvm.so", home), RTLD_LAZY);
  if (!library)
    return FAIL("there is no JVM (%s). Use the library in Muster's archive, or set "
                "MUSTER_JAVA_HOME to a JDK 25 or newer.", dlerror());

  JavaVMOption options[64] = {
      {"abort", on_abort},
      {text("-Djava.class.path=%s", path), NULL},
      {"-Dsun.java.launcher=muster", NULL}, /* or the main thread's stack is cut to -Xss */
      {"-Xrs", NULL},                       /* leaves SIGINT, SIGTERM, SIGHUP and SIGQUIT alone */
      {"-XX:+DisableAttachMechanism", NULL}, /* or -Xrs leaves a socket in /tmp */
      {"-XX:-MaxFDLimit", NULL},
      {"-XX:-UsePerfData", NULL},
      {"-XX:+DisplayVMOutputToStderr", NULL},
      {"-Xlog:disable", NULL},
      {"-Xms32m", NULL},
      {"-Xmx1g", NULL},
      {"--enable-native-access=ALL-UNNAMED", NULL}};
  int count = 0;
  while (options[count].optionString) count++;
  char *extra = text("%s", variable("MUSTER_JAVA_OPTS") ?: "");
  if (!strstr(text("%s %s ", extra, variable("JAVA_TOOL_OPTIONS") ?: ""), "GC "))
    options[count++].optionString = "-XX:+UseSerialGC";
  const char *cache = variable("MUSTER_CLASS_PATH") ? "" : cache_name(home, path);
  if (access(cache, R_OK) == 0 && strcmp(variable("MUSTER_AOT") ?: "", "0") != 0)
    options[count++].optionString = text("-XX:AOTCache=%s", cache);
  for (char *word; count < 64 && (word = strsep(&extra, " \t\n"));)
    if (*word) options[count++].optionString = word;

  jint (*create_vm)(JavaVM **, void **, void *) = dlsym(library, "JNI_CreateJavaVM");
  JavaVMInitArgs arguments = {JNI_VERSION_21, count, options, JNI_FALSE};
  JNIEnv *env;
  (void)FAIL("the JVM in %.600s did not start. It must be JDK 25 or newer. Check MUSTER_JAVA_OPTS, "
             "JAVA_TOOL_OPTIONS and ulimit -v.", home);
  creating = true;
  bool started = create_vm(&outcome->vm, (void **)&env, &arguments) == JNI_OK;
  creating = false;
  return started ? env : NULL;
}

/* Calls a constructor, or with an object its method, unless an exception is pending. */
static jobject invoke(JNIEnv *env, const char *type, jobject object, const char *name,
                      const char *signature, ...) {
  jclass class = (*env)->ExceptionCheck(env) ? NULL : (*env)->FindClass(env, type);
  jmethodID method = class ? (*env)->GetMethodID(env, class, name, signature) : NULL;
  if (!method) return NULL;
  va_list arguments;
  va_start(arguments, signature);
  jobject result = object ? (*env)->CallObjectMethodV(env, object, method, arguments)
                          : (*env)->NewObjectV(env, class, method, arguments);
  va_end(arguments);
  return result;
}

/* The program's own JVM gets Muster from a class loader that sees none of the program's classes. */
static jclass load_apart(JNIEnv *env, const char *path) {
  int count = 1;
  for (const char *c = path; *c; c++) count += *c == ':';
  jobjectArray urls = (*env)->NewObjectArray(env, count, (*env)->FindClass(env, "java/net/URL"), NULL);
  char *rest = text("%s", path);
  for (int i = 0; i < count; i++) {
    jstring name = (*env)->NewStringUTF(env, strsep(&rest, ":"));
    jobject file = invoke(env, "java/io/File", NULL, "<init>", "(Ljava/lang/String;)V", name);
    jobject uri = invoke(env, "java/io/File", file, "toURI", "()Ljava/net/URI;");
    jobject url = invoke(env, "java/net/URI", uri, "toURL", "()Ljava/net/URL;");
    if (!url) return NULL;
    (*env)->SetObjectArrayElement(env, urls, i, url);
  }
  jobject loader = invoke(env, "java/net/URLClassLoader", NULL, "<init>",
                          "([Ljava/net/URL;Ljava/lang/ClassLoader;)V", urls, NULL);
  return invoke(env, "java/lang/ClassLoader", loader, "loadClass",
                "(Ljava/lang/String;)Ljava/lang/Class;",
                (*env)->NewStringUTF(env, "dev.muster.nccl.Exports"));
}

static JavaVM *running_vm(void) {
  void *library = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
  jint (*created)(JavaVM **, jsize, jsize *) = library ? dlsym(library, "JNI_GetCreatedJavaVMs") : NULL;
  JavaVM *vm;
  jsize count = 0;
  return created && created(&vm, 1, &count) == JNI_OK && count ? vm : NULL;
}

static void *load(void) {
  bool own = outcome->own;
  const char *path = class_path();
  if (!path)
    return FAIL("Muster's jars are not in %.800s. Leave libnccl.so.2 in the archive, and link to "
                "it if you need it elsewhere.", lib);
  JNIEnv *env = NULL;
  if (own) env = create(path);
  else if ((*outcome->vm)->AttachCurrentThreadAsDaemon(outcome->vm, (void **)&env, NULL) != JNI_OK)
    return FAIL("the program's JVM has ended.");
  if (!env) return NULL;
  jclass exports = own ? (*env)->FindClass(env, EXPORTS_CLASS) : load_apart(env, path);
  if (exports) outcome->exports = (*env)->NewGlobalRef(env, exports);
  else (*env)->ExceptionDescribe(env);
  (*outcome->vm)->DetachCurrentThread(outcome->vm);
  return exports ?: FAIL("the JVM cannot load Muster, which needs Java 25 or newer.");
}

static void *run(void *unused) {
  load();
  sem_post(&done);
  return unused;
}

void launch(struct jvm *jvm) {
  outcome = jvm;
  jvm->vm = running_vm();
  bool own = jvm->own = !jvm->vm;
  const char *locale = text("%s", setlocale(LC_ALL, NULL));
  if (own) signals_before_jvm();

  /* The JVM's threads inherit this mask, so the program's signals go to the program's threads. */
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  sem_init(&done, 0, 0);
  pthread_t thread;
  int error = pthread_create(&thread, &attributes, run, NULL);
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error) (void)FAIL("no thread could be started (%s). Raise ulimit -u.", strerror(error));
  else while (sem_wait(&done) != 0) continue;

  if (own) {
    signals_after_jvm(jvm->exports);
    setlocale(LC_ALL, locale); /* Java sets it from the environment. */
  }
}
