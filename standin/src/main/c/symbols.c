/* Keeps what nvcc's code registers. PyTorch registers 36,000 kernels, and launches few of them. */
#include <stdlib.h>

#include "standin.h"

struct fatbin {
  void *wrapper;
  struct muster_symbol *_Atomic symbols;
  struct fatbin *next;
};

static struct fatbin *_Atomic fatbins;

static void *allocate(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) {
    abort();
  }
  return memory;
}

void **muster_add_fatbin(void *wrapper) {
  struct fatbin *fatbin = allocate(sizeof *fatbin);
  fatbin->wrapper = wrapper;
  /* The loader runs one library's constructors at a time. */
  fatbin->next = fatbins;
  fatbins = fatbin;
  return &fatbin->wrapper;
}

/* Nothing is freed, since another thread may be searching. */
void muster_remove_fatbin(void **handle) { *handle = NULL; }

void muster_add_symbol(void **handle, const void *on_host, const char *name, long bytes) {
  struct fatbin *fatbin = (struct fatbin *) handle;
  struct muster_symbol *symbol = allocate(sizeof *symbol);
  *symbol = (struct muster_symbol){on_host, name, fatbin->wrapper, bytes, fatbin->symbols};
  fatbin->symbols = symbol;
}

struct muster_symbol *muster_find_symbol(const void *on_host) {
  for (struct fatbin *fatbin = fatbins; fatbin; fatbin = fatbin->next) {
    for (struct muster_symbol *each = fatbin->symbols; each && fatbin->wrapper; each = each->next) {
      if (each->on_host == on_host) {
        return each;
      }
    }
  }
  return NULL;
}
