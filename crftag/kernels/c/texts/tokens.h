// Tokens from the classes of characters. reference/texts.py is the specification.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// As in kernels/characters.py.
enum { SPACE, NO_BREAK_SPACE, MARK, JOINER, LETTER, DIGIT, KATAKANA, IDEOGRAPH, FLAG, SYMBOL };
enum { MID_LETTER = SYMBOL + 1, MID_NUMBER, MID_BOTH, OPENS = 0x80 };
enum { WORDS, SPACES, CHARACTERS };

typedef struct {
    const uint8_t *classes;
    int64_t length;
    int way;
} Text;

static inline int class_at(Text text, int64_t at) {
    const int class = at < text.length ? text.classes[at] & ~OPENS : SPACE;
    return class != NO_BREAK_SPACE ? class : text.way == SPACES ? SYMBOL : SPACE;
}

// Returns the end of the character that starts here, with all that belongs to it.
static inline int64_t character_end(Text text, int64_t at) {
    int before = class_at(text, at++);
    if (before == SPACE)
        return at;
    if (before == FLAG && class_at(text, at) == FLAG)
        at++;
    for (;; at++) {
        const int class = class_at(text, at);
        if (class != MARK && class != JOINER && !(before == JOINER && class == SYMBOL))
            return at;
        before = class;
    }
}

static inline bool is_in_word(int before, int class, int after) {
    const int around = before == after ? before : SPACE;
    return class == LETTER || class == DIGIT ||
           (around == LETTER && (class == MID_LETTER || class == MID_BOTH)) ||
           (around == DIGIT && (class == MID_NUMBER || class == MID_BOTH));
}

// Returns the number of tokens. There must be room for one at each character.
static int64_t split_text(Text text, int64_t *starts, int64_t *ends) {
    int64_t count = 0;
    int before = SPACE;
    bool was_in_word = false;
    for (int64_t at = 0, end; at < text.length; at = end) {
        const int class = class_at(text, at);
        end = text.way == SPACES ? at + 1 : character_end(text, at);
        bool joined = text.way == SPACES && before != SPACE;
        if (text.way == WORDS) {
            const bool in_word = is_in_word(before, class, class_at(text, end));
            joined = (was_in_word && in_word) || (before == KATAKANA && class == KATAKANA);
            was_in_word = in_word;
        }
        if (class != SPACE) {
            if (!joined || text.classes[at] & OPENS)
                starts[count++] = at;
            ends[count - 1] = end;
        }
        before = class;
    }
    return count;
}
