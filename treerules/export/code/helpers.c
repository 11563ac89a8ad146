// The functions that a generated C file may need. They are copied from here, and named after it.

#include <math.h>
#include <stdbool.h>
#include <string.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Missing values are NAN: compile without -ffast-math and -ffinite-math-only."
#endif

static bool predict_is_exactly(const char *text, const char *value) {
    return text != NULL && strcmp(text, value) == 0;
}

// Spaces around the text do not count, nor does the case of A to Z.
static bool predict_text_is(const char *text, const char *value) {
    if (text == NULL) return false;
    for (text += strspn(text, " "); *value != '\0'; text++, value++) {
        bool is_letter = (*value | 32) >= 'a' && (*value | 32) <= 'z';
        if (is_letter ? (*text | 32) != (*value | 32) : *text != *value) return false;
    }
    return text[strspn(text, " ")] == '\0';
}

static bool predict_is_blank(const char *text) {
    return text == NULL || text[strspn(text, " ")] == '\0';
}
