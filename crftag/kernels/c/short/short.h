// One sentence, from its tokens to its labels and spans. reference/short.py is the specification,
// and the structs mirror kernels/sentence_model.py. The work is done by the kernels that tag
// batches.
#pragma once

#include "../context/scan.h"
#include "../crf/interface.h"
#include "../hashing/hashing.h"

// These two reuse names of those above.
#define Lattice PathLattice
#define total_length slices_length
#include "../paths/paths.h"
#include "../text/slices.h"
#undef Lattice
#undef total_length

enum { MAX_TOKENS = 1000, MAX_TOKEN_BYTES = 1000 };

// A hash table of fixed size, from keys to numbers that are not negative.
typedef struct {
    struct Pair {
        uint64_t key;
        int64_t successor; // of the number, so that zeros are an empty table
    } *pairs;
    int64_t count;
} Map;

typedef struct {
    int32_t end, source, shift, width;
} Part;

typedef struct {
    int32_t source, field;
} Mark;

typedef struct {
    int64_t pieces, cells, bytes;
} Sizes;

typedef struct {
    // The features.
    int64_t sources, part_count, hash_bits, max_values, max_bytes;
    const int32_t *heads, *bounds;
    const Slot *slots;
    const Part *parts;
    Table index;
    const Kernels *kernels;
    Shape shape;
    LabelParts label_parts;
    const float *weights;

    // The decoding.
    Lattice chain;
    int64_t beam, join_count;
    const int32_t *learnt, *types, *joins;
    const float *mask, *bias; // `bias` may be NULL
    const uint8_t *continues;
} Model;

typedef struct {
    int64_t count, *starts, *ends;
    int32_t *types;
    double *probabilities;
} Spans;

typedef struct {
    Model model;
    int64_t max_tokens, max_rows;
    Workspace *workspace;
    char *memory; // holds all the arrays below

    // The fields of each value that has been met. `firsts` leads from a value to its first cell.
    Map firsts;
    Sizes used, constant;
    Hash *hashes;
    Span *spans;
    Cell *cells;
    uint8_t *data;

    // The score of each part for each window that has been met. `rows` leads to them.
    Map rows;
    float *sums;

    // The sentence.
    int64_t tokens;
    uint64_t *values;     // (T) the keys of one source
    int64_t *numbers;     // (T) what a scan has found
    int32_t *fresh;       // the tokens with the first of each value that is not cached
    int32_t *token_cells; // (sources, T)
    int32_t *part_rows;   // (T, P)
    uint64_t *windows;    // (P, T) the keys of those rows
    uint64_t *keys;
    int32_t *found, *path;
    int64_t *key_offsets, *row_offsets;
    Spans spans_found;
    float *scores, *states, *biased, *marginals, *pair_marginals;
} Tagger;

// What a step returns. A sentence that is declined is left to the batch path.
enum { NO_MEMORY = -1, DECLINED, DONE };

// Allocates the arrays of a tagger that is all zeros but for its model.
int open_tagger(Tagger *tagger, Sizes constant, const Hash *hashes, const Cell *cells);
void close_tagger(Tagger *tagger);
void start_sentence(Tagger *tagger, int64_t tokens);

void key_text(Tagger *tagger, int64_t token, const uint8_t *text, int64_t length);
// Sets the keys of a scan. For NEAREST each token's number is the piece that it finds, or -1.
void key_scan(Tagger *tagger, Scan rule, const Mark *marks, int64_t count);
// Sets a source's cells from the keys, and returns how many values it has listed as fresh instead.
int64_t find_cells(Tagger *tagger, int64_t source);
// Returns where to write some new cells, or NULL if there is no room.
Cell *new_cells(Tagger *tagger, int64_t count);
// Adds a piece, from a value's text or from what is already `encoded` as in a feature's name.
int add_piece(Tagger *tagger, const uint8_t *text, int64_t length, bool encoded);
// Caches the fresh values, whose new cells have been written.
void store_values(Tagger *tagger, int64_t source, int64_t fresh, int64_t fields);

int score_sentence(Tagger *tagger);
int choose_path(Tagger *tagger);
// Sets the spans of that path.
int find_spans(Tagger *tagger);
