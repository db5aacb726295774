/* Ends the program, with the line, unless a call gives what it should. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GIVES(expected, call)                                                              \
  do {                                                                                     \
    long got = (long) (call);                                                              \
    if (got != (long) (expected)) {                                                        \
      printf("line %d: %s gave %ld, not %ld\n", __LINE__, #call, got, (long) (expected));  \
      exit(1);                                                                             \
    }                                                                                      \
  } while (0)
#define OK(call) GIVES(0, call)
#define HOLDS(condition) GIVES(1, !!(condition))
#define CASE(name) if (!strcmp(words[1], #name)) name()
