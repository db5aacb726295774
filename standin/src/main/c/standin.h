/* What libmuster-standin.so offers to the stand-in libraries. */
#ifndef MUSTER_STANDIN_H
#define MUSTER_STANDIN_H

/* The structs that NVIDIA's functions take by value. */
typedef struct { unsigned x, y, z; } dim3;
typedef struct { char bytes[64]; } ipc_handle;

/* Has the simulator make a call. Returns its result, or `unreachable` if there is no simulator. */
long muster_call(long function, const void *words, int count, long unreachable);

/* A kernel or a variable that nvcc's code has registered. The simulator reads these four words. */
struct muster_symbol {
  const void *on_host;
  const char *name;
  void *fatbin;
  long bytes;
  struct muster_symbol *next;
};

void **muster_add_fatbin(void *fatbin);
void muster_remove_fatbin(void **handle);
void muster_add_symbol(void **handle, const void *on_host, const char *name, long bytes);
struct muster_symbol *muster_find_symbol(const void *on_host);

#endif
