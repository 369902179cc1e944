// Checks that end the program with the line that failed, and the library's last error.
#include <ndweave/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(...)                                                                               \
  do {                                                                                           \
    if (!(__VA_ARGS__)) {                                                                        \
      fprintf(stderr, "%s:%d: %s\n%s\n", __FILE__, __LINE__, #__VA_ARGS__, MXGetLastError());    \
      exit(1);                                                                                   \
    }                                                                                            \
  } while (0)
#define OK(call) CHECK((call) == 0)
#define FAILS(call, words) CHECK((call) == -1 && strstr(MXGetLastError(), words))
