/* core.h: assertions, allocation and the few macros that every file uses. */
#ifndef CROCKET_COMMON_BASE_CORE_H
#define CROCKET_COMMON_BASE_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

/* For our own invariants, never for input. Stays on in release builds. */
#define CRK_ASSERT(condition) ((condition) ? (void)0 : core_abort(#condition, __FILE__, __LINE__))

#define CRK_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define CRK_INLINE inline __attribute__((always_inline)) /* Where a profile asks for it. */
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

enum { KIB = 1024, MIB = 1024 * KIB, GIB = 1024 * MIB };

_Noreturn void core_abort(const char *what, const char *file, int line);

/* These end the process when memory runs out: the log makes a restart safe, and no caller could do
 * better. A size that a peer chose must therefore pass a limit first. Release with free(). */
void *mem_alloc(size_t size) __attribute__((returns_nonnull)); /* Zeroed. */
void *mem_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *mem_strdup(const char *text) __attribute__((returns_nonnull));
char *mem_printf(const char *format, ...) CRK_PRINTF(1, 2) __attribute__((returns_nonnull));

/* Grows `array`, a pointer with room for `capacity` items, until `count` fit. */
#define ARRAY_RESERVE(array, capacity, count)                                                      \
    do {                                                                                           \
        if ((count) > (capacity)) {                                                                \
            (capacity) = MAX((count), (capacity)*2);                                               \
            (array) = mem_resize((array), (capacity), sizeof *(array));                            \
        }                                                                                          \
    } while (0)

#endif
