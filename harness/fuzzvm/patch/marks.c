/* Linked into a marked build: see marking.py. The memory is shared, so that a fork server can read
   the marks of a child that has crashed. */

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

__attribute__((constructor(101))) static void
map_marks(void)
{
    void *wanted = (void *)MARKS_ADDRESS;
    int flags = MAP_SHARED | MAP_ANONYMOUS;
    if (mmap(wanted, MARKS_COUNT, PROT_READ | PROT_WRITE, flags, -1, 0) != wanted) {
        fputs("the address for the marks is taken\n", stderr);
        exit(1);
    }
}
