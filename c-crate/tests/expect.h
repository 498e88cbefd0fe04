// Checks that end the test, and say where.
#ifndef EXPECT_H
#define EXPECT_H

#include <selp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect_at(int holds, const char *text, const char *file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\nthe last message: %s\n", file, line, text, selp_message());
    exit(EXIT_FAILURE);
}

#define EXPECT(...) expect_at((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == SELP_OK && !*selp_message())
// The call fails with this status, and its message has these words.
#define REFUSED(call, status, words) \
    EXPECT((call) == SELP_ERROR_##status && strstr(selp_message(), words))

#endif
